package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// carry moves the files that match a pattern from one side to the other, and returns their size.
func carry(t *testing.T, from, to *Atoll, pattern string) (size int) {
	t.Helper()
	files, _ := filepath.Glob(filepath.Join(from.Dir, pattern))
	for _, file := range files {
		name := filepath.Base(file)
		if err := os.Rename(file, filepath.Join(to.Dir, name)); err != nil {
			t.Fatal(err)
		}
		size += len(to.Read(name))
	}
	return size
}

// shareKey gives one side export.key, and the other export.pub.
func shareKey(t *testing.T, signer, truster *Atoll) {
	t.Helper()
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	private, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		t.Fatal(err)
	}
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		t.Fatal(err)
	}
	signer.Write("export.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	truster.Write("export.pub", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))
}

func TestTheRoundTripTwiceGivesHelmAndCraneEverythingOnTheFarSide(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	storefront := shop(up)
	storefront.Images = []string{"registry.example/shop:1"}
	up.AddChart("stable", storefront.Archive())
	app := up.Push("shop", "1", upstream.Image{Seed: "shop", LayerSize: 400_000}.Index("linux/amd64", "linux/arm64"))
	signature := up.Push("shop", app.ReferrersTag()+".sig", seeded("signature"))
	sbom := up.Push("shop", "", upstream.Referrer(app, "application/spdx+json", "sbom"))
	up.AddChart("stable", upstream.Chart{Name: "blog", Version: "2.0.0", Images: []string{"registry.example/blog:2"},
		Dependencies: []upstream.Dependency{{Name: "cache", Version: "3.x", Repository: "oci://registry.example/library"}}}.Archive())
	up.PushChart("library", upstream.Chart{Name: "cache", Version: "3.1.0"}.Archive())
	blog := up.Push("blog", "2", seeded("blog"))
	tool := up.Push("library/tool", "1", upstream.Image{Seed: "tool", LayerSize: 1_000_000}.Build())

	near := New(t, shopConfig, "onDemand: [docker.io, registry.example, charts.example]", standIns(up)).Synced()
	far := New(t, "offline: true", "trustedKeys: [export.pub]")
	shareKey(t, near, far)
	far.Start()
	crane := NewClient(t, "crane")
	resolves := func(chart, version, image string, want upstream.Artifact) {
		EachHelm(t, func(t *testing.T, helm *Client) {
			helm.Run("pull", "--untar", "oci://"+far.Host+"/charts.example/stable/"+chart, "--version", version, "--plain-http")
			Contains(t, string(helm.Read(chart+"/Chart.yaml")), "oci://"+far.Host+"/")
			rebuild(t, helm, chart, "--plain-http")
			Contains(t, helm.Run("template", chart), image)
			helm.Run("pull", chart, "--repo", far.URL("/charts.example/stable"))
		})
		Contains(t, crane.Run("digest", far.Host+"/"+image), want.Digest().String())
		crane.Run("validate", "--remote", far.Host+"/"+image)
	}

	far.Run(Args("inventory -o first.txt")...)
	carry(t, far, near, "first.txt")
	near.Exit(0, Args("export whole.tar --for first.txt --sign export.key --part-size 300kB"), "whole.tar.001 to .003")
	carry(t, near, far, "whole.tar.0*")
	far.Run("import", "whole.tar.001")
	far.Exit(0, Args("verify"), "0 failures")
	resolves("shop", "1.0.0", "registry.example/shop:1", app)
	expectServedComplete(t, far, signature, "registry.example/shop")
	expectTagAt(t, far, "registry.example/shop", app.ReferrersTag()+".sig", signature)
	Contains(t, far.Get("/v2/registry.example/shop/referrers/"+app.Digest().String()), sbom.Digest().String())

	crane.Exit(1, []string{"digest", far.Host + "/docker.io/library/tool:1"})
	crane.Exit(1, []string{"digest", far.Host + "/elsewhere.example/tool:1"})
	NewClient(t, "helm4").Exit(1, []string{"pull", "oci://" + far.Host + "/charts.example/stable/blog", "--plain-http"})
	far.Exit(0, Args("inventory -o second.txt"), "3 names wanted")
	carry(t, far, near, "second.txt")
	near.Exit(0, Args("export delta.tar --for second.txt --wanted --sign export.key"),
		"docker.io/library/tool:1: fetched", "charts.example/stable/blog: fetched", "elsewhere.example/tool:1: refused",
		"2 charts and 2 images; the receiver has 6 more")
	up.Stop()
	near.Stop()
	if size := carry(t, near, far, "delta.tar"); size > 1_200_000 {
		t.Errorf("the delta with one image of 1 MB has %d bytes", size)
	}
	far.Run("import", "delta.tar")
	far.Exit(0, Args("verify"), "0 failures")
	resolves("blog", "2.0.0", "registry.example/blog:2", blog)
	crane.Run("validate", "--remote", far.Host+"/docker.io/library/tool:1")
	expectTagAt(t, far, "docker.io/library/tool", "1", tool)
	expectServedComplete(t, far, app, "registry.example/shop")
	far.Exit(0, Args("inventory -o third.txt"), "1 name wanted")
}
