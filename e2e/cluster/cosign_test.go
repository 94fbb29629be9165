//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	. "github.com/atoll/atoll/e2e/harness"
)

// pushRandomIndex returns the reference, by digest, of a new index that it tags as 1.
func pushRandomIndex(t *testing.T, repo string) string {
	t.Helper()
	index, err := random.Index(512, 1, 2)
	if err != nil {
		t.Fatal(err)
	}
	tag, err := name.NewTag(repo + ":1")
	if err != nil {
		t.Fatal(err)
	}
	if err := remote.WriteIndex(tag, index); err != nil {
		t.Fatal(err)
	}
	d, err := index.Digest()
	if err != nil {
		t.Fatal(err)
	}
	return repo + "@" + d.String()
}

func TestCosignVerifiesAgainstAtollWithTheUpstreamStopped(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		stock, cosign := StartRegistry(t, t.TempDir()), newCosign(t)
		cosign.Write("scan.json", []byte(`{"verdict": "clean"}`))
		signing := withKey("cosign")
		pinned := map[string]string{}
		for repo, format := range cosignForms {
			pinned[repo] = pushRandomIndex(t, stock.Host+"/"+repo)
			cosign.Run(Args("sign" + signing + format + pinned[repo])...)
		}
		pushRandomIndex(t, stock.Host+"/unsigned")

		a := New(t, fmt.Sprintf(`
images: [registry.example/bundle:1, registry.example/tag:1, registry.example/unsigned:1]
upstreams: {registry.example: {url: "http://%s"}}`, stock.Host)).Synced()
		for repo, format := range cosignForms {
			cosign.Run(Args("attest --predicate scan.json" + signing + format + pinned[repo])...)
		}
		a.Run("sync")
		stock.Signal(syscall.SIGKILL)

		verifying := " --key cosign.pub --insecure-ignore-tlog " + a.Host + "/registry.example/"
		for repo := range cosignForms {
			_, signed, _ := strings.Cut(pinned[repo], "@")
			cosign.Exit(0, Args("verify"+verifying+repo+":1"), signed)
			cosign.Exit(0, Args("verify-attestation"+verifying+repo+":1"), "payloadType")
		}
		if result := cosign.Try(Args("verify" + verifying + "unsigned:1")...); result.Code == 0 || !strings.Contains(result.Stderr, "no signatures found") {
			t.Errorf("for an unsigned image, cosign ended with code %d:\n%s", result.Code, result.Output())
		}
	})
}
