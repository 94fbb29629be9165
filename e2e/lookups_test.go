package e2e

import (
	"fmt"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestASyncAsksLessOftenForWhatAHostHasNeverHadButAllWhenTold(t *testing.T) {
	t.Parallel()
	const tags = 8
	up := upstream.Start(t)
	for i := range tags {
		up.Push("app", fmt.Sprint("v", i), seeded(fmt.Sprint(i)))
	}
	chart := up.PushChart("charts", bareChart("web", "1.0.0"))
	a := New(t, standIns(up), "images: [{repo: registry.example/app, tags: ^v}]", chartEntries("oci://registry.example/charts web *"))
	expectLookups := func(byTag, byAPI int, flags ...string) {
		t.Helper()
		up.ResetTraffic()
		a.Run(append([]string{"sync"}, flags...)...)
		wantUpstreamCount(t, up, "/v2/*/manifests/sha256-*", byTag)
		wantUpstreamCount(t, up, "/v2/*/referrers/*", byAPI)
		wantUpstreamCount(t, up, "/v2/*/tags/list", 2) // which choose the tags and the versions
	}
	expectLookups(3*(tags+1), tags+1)
	expectLookups(0, 2)
	expectLookups(3*(tags+1), tags+1, "--all-signatures")
	a.Synced()
	expectLookups(0, 2)
	expectLookups(3*(tags+1), tags+1, "--all-signatures")

	signature := up.Push("charts/web", chart.SignatureTag(), seeded("signature"))
	a.Run("sync")
	servesArtifact(t, a, "registry.example/charts/web", chart.SignatureTag(), signature)
}

func TestNoLookupIsSkippedUnderASignaturesRule(t *testing.T) {
	t.Parallel()
	const tags = 4
	up, key := upstream.Start(t), upstream.NewKey()
	for i := range tags {
		up.PushSigned("app", fmt.Sprint("v", i), seeded(fmt.Sprint(i)), key)
	}
	a := New(t, standIns(up), "images: [{repo: registry.example/app, tags: ^v}]", `signatures: [{match: "registry.example/**", key: cosign.pub}]`)
	a.Write("cosign.pub", key.PublicPEM())
	for range 2 {
		up.ResetTraffic()
		a.Run("sync")
		wantUpstreamCount(t, up, "/v2/app/referrers/*", 2*tags) // of each image, and of its signature
	}
}
