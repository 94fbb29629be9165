package e2e

import (
	"net/http"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	shopArchive    = "/charts.example/stable/shop-1.0.0.tgz"
	shopProvenance = "/original" + shopArchive + ".prov"
)

// signedShopWithBusyProvenance returns an upstream that fails on the .prov file until its script is cleared.
func signedShopWithBusyProvenance(t *testing.T) (up *upstream.Server, provenance string) {
	t.Helper()
	up = upstream.Start(t)
	archive := shop(up).Archive()
	signed, _ := signChart(t, "shop-1.0.0.tgz", archive)
	up.Script(up.AddSignedChart("stable", archive, signed)+".prov", upstream.Always, upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600"))
	return up, string(signed)
}

func TestALaterSyncAddsAProvenanceThatFailedAndABundleCarriesItOn(t *testing.T) {
	t.Parallel()
	up, provenance := signedShopWithBusyProvenance(t)
	outside, inside := New(t, standIns(up), shopConfig), New(t, "offline: true").Start()
	cross := func(file string) {
		outside.Run("export", file)
		carry(t, outside, inside, file)
		inside.Run("import", file)
	}
	for range 2 {
		reportHas(t, syncAndReport(t, outside, 1), problemParts{"chart shop 1.0.0": {"without a provenance file", "503"}}, nil)
	}
	cross("first.tar")
	for _, a := range []*Atoll{outside, inside} {
		a.Exit(0, Args("verify"), "warning: chart shop 1.0.0: it is stored without a provenance file")
	}
	inside.Expect(http.StatusNotFound, shopProvenance)
	rewritten := inside.Get(shopArchive)

	up.ClearScript()
	reportHas(t, syncAndReport(t, outside, 0), nil, nil)
	cross("second.tar")
	if inside.Get(shopProvenance) != provenance || inside.Get(shopArchive) != rewritten {
		t.Error("the provenance is not the upstream's, or the rewritten chart has changed")
	}

	up.ResetTraffic()
	outside.Run("sync")
	wantUpstreamCount(t, up, "/stable/*.tgz*", 0)
	for _, a := range []*Atoll{outside, inside} {
		a.Run("gc")
		a.Run("check")
	}
}

func TestAProvenanceThatFailedInPullThroughIsAskedForAgain(t *testing.T) {
	t.Parallel()
	up, provenance := signedShopWithBusyProvenance(t)
	a := New(t, standIns(up), onDemandBoth, "tagTTL: 1ms").Start()
	rewritten := a.Get(shopArchive)
	a.Expect(http.StatusNotFound, shopProvenance)

	up.ClearScript()
	Eventually(t, "the provenance", func() bool { return a.Has(shopProvenance) })
	if a.Get(shopProvenance) != provenance || a.Get(shopArchive) != rewritten {
		t.Error("the provenance is not the upstream's, or the rewritten chart has changed")
	}
}

func TestAProvenanceThatTurnsOutNotToExistIsNotAskedForAgain(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.Script(up.AddChart("stable", bareChart("shop", "1.0.0"))+".prov", 1, upstream.Status(http.StatusBadGateway, "Retry-After: 3600"))
	a := New(t, standIns(up), shopConfig)
	for _, code := range []int{1, 0, 0} {
		a.Exit(code, Args("sync"))
	}
	wantUpstreamCount(t, up, "/*.prov", 2)
}
