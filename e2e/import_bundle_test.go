package e2e

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestImportOfBundlesKeepsTheInvariants(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	first := up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	db := upstream.Chart{Name: "db", Version: "1.0.0"}
	web := upstream.Chart{Name: "web", Version: "1.0.0", Images: []string{"registry.example/app:{{ .Values.tag }}"},
		Files:        map[string]string{"values.yaml": "tag: default"},
		Dependencies: []upstream.Dependency{{Name: "db", Version: "1.0.0", Repository: "https://charts.example/stable", Vendored: &db}}}
	up.AddChart("stable", db.Archive())
	up.AddChart("stable", web.Archive())
	near := New(t, `charts: [{repo: "https://charts.example/stable", name: web, values: [{tag: "1"}]}]`, "platforms: [linux/amd64]", standIns(up))
	far := New(t, "offline: true")
	export := func(name string, flags ...string) string {
		near.Run("sync")
		near.Run(append([]string{"export", name}, flags...)...)
		return filepath.Join(near.Dir, name)
	}

	whole := export("whole.tar")
	far.Exit(0, []string{"import", whole}, "2 charts (2 new), 1 image (1 new)")
	before := importedFiles(t, far)
	far.Exit(0, []string{"import", whole}, "2 charts (0 new), 1 image (0 new), 0 B stored")
	if !slices.Equal(before, importedFiles(t, far)) {
		t.Error("a repeat has written to the store")
	}
	far.Start().Exit(0, Args("verify --strict"), "2 charts and 1 image are complete")
	far.Exit(0, Args("verify web"), "1 image are complete")
	far.Exit(0, []string{"verify", "web", "-f", far.Write("same.yaml", []byte(`tag: "1"`))})
	far.Exit(1, []string{"verify", "web", "-f", far.Write("other.yaml", []byte("tag: other"))}, "registry.example/app:other")
	Contains(t, NewClient(t, "helm3").Run("show", "chart", far.URL("/charts.example/stable/web-1.0.0.tgz")), "oci://"+far.Host+"/charts.example/stable")

	// The next version's image has the first one's layer beneath its own.
	second := up.Push("app", "1", upstream.Image{Seed: "app", Layers: 2}.Index("linux/amd64", "linux/arm64"))
	web.Version = "1.1.0"
	up.AddChart("stable", web.Archive())
	far.Run("inventory", "-o", "inventory")
	delta := export("delta.tar", "--for", filepath.Join(far.Dir, "inventory"))
	base := first.Children[0].Layers[0].Digest()
	loseImported(t, far, base)
	far.Exit(1, Args("verify"), base.String(), "chart web 1.0.0")
	t.Log(far.Exit(1, []string{"import", delta}, base.String(), "chart web 1.1.0: withheld", "import the earlier bundle").Output())
	Lacks(t, far.Get("/charts.example/stable/index.yaml"), "1.1.0")
	far.Expect(http.StatusNotFound, "/v2/registry.example/app/manifests/"+second.Digest().String())
	New(t).Exit(1, []string{"import", delta}, "error: chart db 1.0.0: the bundle counts on it", base.String())

	far.Run("import", whole)
	far.Exit(0, []string{"import", delta}, fmt.Sprintf("moved registry.example/app:1 from %s to %s", first.Digest(), second.Digest()))
	Contains(t, far.Get("/charts.example/stable/index.yaml"), "1.1.0")
	far.Exit(0, []string{"import", whole}, "it stays at", "--force")
	expectImported(t, far, "registry.example/app", "1", second)
	far.Exit(0, []string{"import", "--force", whole}, "moved")
	expectImported(t, far, "registry.example/app", "1", first)
	far.Exit(0, []string{"import", delta}, "moved")
	far.Exit(0, Args("verify"), "3 charts")
	far.Exit(0, Args("check"), "0 faults")

	if err := os.RemoveAll(filepath.Join(far.Data(), "docker/registry/v2/repositories/charts.example/stable/db")); err != nil {
		t.Fatal(err)
	}
	far.Exit(1, Args("verify"), "chart db 1.0.0: not in the store")
}

// exportedParts returns an image, and the three parts of a bundle that holds it as registry.example/app:1.
func exportedParts(t *testing.T, seed string) (image upstream.Artifact, parts [][]byte) {
	t.Helper()
	near, image := New(t), upstream.Image{Seed: seed, LayerSize: 700_000}.Build()
	near.Run("import", near.Write("app.tar", packImage("registry.example/app:1", image)))
	near.Run(Args("export b.tar --part-size 300kB")...)
	return image, [][]byte{near.Read("b.tar.001"), near.Read("b.tar.002"), near.Read("b.tar.003")}
}

func TestImportNamesADamagedMissingOrForeignPart(t *testing.T) {
	t.Parallel()
	image, good := exportedParts(t, "good")
	_, other := exportedParts(t, "other")
	far := New(t, "offline: true").Start()
	for want, parts := range map[string][][]byte{
		"part b.tar.002 is missing":                      {good[0], nil, good[2]},
		"part b.tar.001 is missing":                      {nil, good[1], good[2]},
		"part b.tar.003 is cut short":                    {good[0], good[1], good[2][:100]},
		"part b.tar.002 is damaged or from another":      {good[0], other[1], good[2]},
		"parts b.tar.001 and b.tar.003 are damaged":      {withFlippedByte(good[0], 3000), good[1], withFlippedByte(good[2], 9)},
		"part b.tar.003 is damaged":                      {good[0], good[1], withFlippedByte(good[2], len(good[2])-1100)},
		"unless it is b.tar.001 that does not belong":    {other[0], good[1], good[2]},
		"part b.tar.001 is damaged or from another expo": {good[1], good[1], good[2]},
	} {
		dir := t.TempDir()
		for i, part := range parts {
			if part != nil {
				_ = os.WriteFile(fmt.Sprintf("%s/b.tar.%03d", dir, i+1), part, 0o600)
			}
		}
		t.Log(far.Exit(1, []string{"import", dir + "/b.tar.001"}, want).Output())
		far.Expect(http.StatusNotFound, "/v2/registry.example/app/manifests/"+image.Digest().String())
	}
	for i, part := range append(good, other[1]) {
		far.Write(fmt.Sprintf("b.tar.%03d", i+1), part)
	}
	for _, name := range []string{"b.tar.001", "b.tar", "b.tar.003", far.Write("joined.tar", bytes.Join(good, nil))} {
		far.Exit(0, []string{"import", name}, "1 image")
	}
	expectImported(t, far, "registry.example/app", "1", image)
}

func TestImportWithTrustedKeysStoresNothingUnsigned(t *testing.T) {
	t.Parallel()
	near, image := New(t), upstream.Image{Seed: "app"}.Build()
	far := New(t, "offline: true\ntrustedKeys: [ed.pub, ec.pub, rsa.pub]")
	near.Run("import", near.Write("app.tar", packImage("app:1", image)))
	_, edKey, _ := ed25519.GenerateKey(nil)
	_, stranger, _ := ed25519.GenerateKey(nil)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 2048)
	for name, key := range map[string]crypto.Signer{"ed": edKey, "ec": ecKey, "rsa": rsaKey, "stranger": stranger} {
		private, _ := x509.MarshalPKCS8PrivateKey(key)
		public, _ := x509.MarshalPKIXPublicKey(key.Public())
		far.Write(name+".pub", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}))
		near.Run("export", name+".tar", "--sign", near.Write(name+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})))
	}
	near.Run("export", "unsigned.tar")
	near.Write("web.tgz", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	near.Write("renamed.tar", bytes.Replace(near.Read("ed.tar"), []byte("library/app"), []byte("library/bad"), 1))

	far.Start().Write("lax.yaml", []byte("offline: true"))
	for _, file := range Args("unsigned.tar stranger.tar renamed.tar app.tar web.tgz") {
		far.Exit(1, []string{"import", filepath.Join(near.Dir, file)}, "trustedKeys")
	}
	far.Exit(1, []string{"import", "--config", "lax.yaml", filepath.Join(near.Dir, "unsigned.tar")}, "trustedKeys")
	if files := importedFiles(t, far); len(files) > 0 {
		t.Errorf("the store has %v", files)
	}
	for _, file := range Args("ed.tar ec.tar rsa.tar") {
		far.Exit(0, []string{"import", filepath.Join(near.Dir, file)}, "1 image")
	}
	for keys, want := range map[string]string{"[]": "atoll.yaml:1: trustedKeys: it lists no key", "[ed.key]": "ed.key: the file holds a private key", "[app.tar]": "app.tar: the file is not PEM"} {
		near.Configure("trustedKeys: " + keys)
		near.Exit(2, Args("import ed.tar"), want)
	}
}
