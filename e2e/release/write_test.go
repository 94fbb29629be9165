package release

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"flag"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

var release = flag.String("release", "", "write the files of the release `VERSION` to testdata/releases")

// The upstream is reached as a proxy, so that no port of this machine gets into any file.
const configText = `addresses: ["http://` + address + `", "https://` + otherAddress + `"]
data: ./atoll-data
schedule: "30 2 * * *"
platforms: [linux/amd64]
rewrite: oci
kubeVersion: "1.34"
inbox: ./inbox
gc: {schedule: 24h, grace: 1h}
aliases: {extras: "https://charts.example/extras"}
charts:
  - repo: https://charts.example/stable
    name: shop
    versions: ">=1.0"
    latest: 2
    values: [values.yaml, {replicas: 2}]
    images: needed
    skipImages: ["registry.example/debug*"]
images:
  - registry.example/pinned@PIN
  - {repo: registry.example/tool, versions: "~2", latest: 1}
files: [https://charts.example/v1/tool]
onDemand: ["registry.example/open/**", charts.example/open]
tagTTL: 5m
upstreams:
  charts.example: {url: "http://charts.example"}
  registry.example: {url: "http://registry.example"}
`

func image(seed string) upstream.Image { return upstream.Image{Seed: seed, LayerSize: 64} }

// publishShop publishes a chart with each kind of dependency, and a new image under its tag.
func publishShop(up *upstream.Server, version string) {
	up.SetFile("v1/tool", []byte("tool "+version))
	db := upstream.Chart{Name: "db", Version: "1.4.0", Images: []string{"registry.example/db:1"}}
	aliased, dropped := upstream.Chart{Name: "aliased", Version: "1.0.0"}, upstream.Chart{Name: "dropped", Version: "0.9.0"}
	up.PushChart("library", db.Archive())
	up.AddChart("extras", aliased.Archive())
	up.AddSignedChart("stable", upstream.Chart{
		Name: "shop", Version: version, Images: []string{"registry.example/shop:stable"},
		Dependencies: []upstream.Dependency{
			{Name: "db", Version: "^1.0.0", Repository: "oci://registry.example/library"},
			{Name: "aliased", Version: "1.0.0", Repository: "@extras"},
			{Name: "dropped", Version: "0.9.0", Repository: "https://charts.example/stable", Vendored: &dropped, AsArchive: true},
		},
	}.Archive(), []byte("-----BEGIN PGP SIGNED MESSAGE-----\n\nshop "+version+"\n"))
	up.Push("db", "1", image("db").Build())
	shop := up.Push("shop", "stable", image("shop "+version).Index("linux/amd64", "linux/arm64"))
	up.Push("shop", "", upstream.Referrer(shop, "application/spdx+json", `{"name": "shop"}`))
}

// fill gives a running daemon content by each way other than a sync.
func fill(t *testing.T, a *Atoll, up *upstream.Server) {
	t.Helper()
	crane, helm := NewClient(t, "crane"), NewClient(t, "helm3")
	up.Push("open/app", "1", image("demanded").Build())
	up.AddChart("open", upstream.Chart{Name: "demanded", Version: "1.0.0"}.Archive())
	crane.Run("pull", a.Host+"/registry.example/open/app:1", "demanded.tar")
	a.Get("/charts.example/open/demanded-1.0.0.tgz")

	up.Push("pushed", "1", image("pushed").Build())
	crane.Run("copy", up.Host()+"/pushed:1", a.Host+"/team/pushed:1")
	helm.Run("push", helm.Write("pushed.tgz", upstream.Chart{Name: "pushed", Version: "1.0.0"}.Archive()), "oci://"+a.Host+"/team/charts", "--plain-http")

	up.Push("imported", "1", image("imported").Build())
	crane.Run("pull", "--format", "oci", up.Host()+"/imported:1", "layout")
	a.Run("import", filepath.Join(crane.Dir, "layout"), "--name", "vendor.example/imported:1")
	a.Write("inbox/imported-1.0.0.tgz", upstream.Chart{Name: "imported", Version: "1.0.0"}.Archive())
	Eventually(t, "the inbox to be read", func() bool {
		inbox := Decode[struct{ Inbox []struct{ State string } }](t, a.Get("/api/v1/status")).Inbox
		return len(inbox) == 1 && inbox[0].State == "imported"
	})
}

// makeKeys writes export.pub, and export.key, which is not kept.
func makeKeys(t *testing.T, a *Atoll) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	publicDER, publicErr := x509.MarshalPKIXPublicKey(public)
	privateDER, privateErr := x509.MarshalPKCS8PrivateKey(private)
	must(t, publicErr, privateErr)
	a.Write("export.pub", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicDER}))
	a.Write("export.key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: privateDER}))
}

// savedStatus returns the parts of the status that come from the data folder.
func savedStatus(t *testing.T, a *Atoll) []byte {
	t.Helper()
	status, saved := Decode[map[string]json.RawMessage](t, a.Run("status", "--json")), map[string]json.RawMessage{}
	for _, field := range Args("sync gc charts images wanted inbox") {
		saved[field] = status[field]
	}
	text, err := json.MarshalIndent(saved, "", "  ")
	must(t, err)
	return append(text, '\n')
}

// writeRelease has today's binary write a release's files to dir.
func writeRelease(t *testing.T, dir string) {
	t.Helper()
	up, a := upstream.Start(t), New(t)
	a.Env = []string{"ATOLL_LISTEN=" + a.Host, "HTTP_PROXY=" + up.URL(), "TZ=UTC"}
	publishShop(up, "1.0.0")
	up.Push("tool", "2.1.0", upstream.Image{Seed: "tool", LayerSize: 64, Docker: true}.Build())
	config := strings.Replace(configText, "PIN", up.Push("pinned", "", image("pinned").Build()).Digest().String(), 1)
	a.Write("atoll.yaml", []byte(config))
	a.Write("values.yaml", []byte("theme: dark\n"))
	must(t, os.Mkdir(filepath.Join(a.Dir, "inbox"), 0o755))
	fill(t, a.Synced(), up)

	makeKeys(t, a)
	a.Run("export", "bundle.tar")
	a.Run(Args("export signed.tar --sign export.key --part-size 24kB")...)
	far := New(t, farConfig()...).Start()
	far.Run("import", filepath.Join(a.Dir, "bundle.tar"))
	a.Write("bundle.served", served(t, far, "original/"))
	far.Run("inventory", "-o", filepath.Join(a.Dir, "base.inventory"))

	publishShop(up, "1.1.0")
	a.Run("sync")
	a.Run(Args("export delta.tar --for base.inventory")...)
	far.Run("import", filepath.Join(a.Dir, "delta.tar"))
	a.Write("delta.served", served(t, far, "original/"))
	a.Run("lock", "-o", "atoll.lock")
	a.Run("record", "-o", "seen.yaml")
	a.Run("gc")
	a.Stop()

	a.Write("atoll.yaml", []byte(config+"offline: true\n"))
	a.Start()
	for _, miss := range Args("/v2/registry.example/wanted/manifests/1 /v2/registry.example/wanted/tags/list /charts.example/wanted/index.yaml") {
		a.Expect(http.StatusNotFound, miss)
	}
	a.Write("data.served", served(t, a, "", "original/"))
	Contains(t, string(a.Read("data.served")), ".tgz.prov ", "/referrers/", "chart charts.example/stable/dropped:", " synced\n", " demanded\n", " imported\n", " pushed\n")
	a.Stop()
	a.Write("atoll.yaml", []byte(config))
	a.Run("inventory", "-o", "data.inventory")
	a.Write("status.json", savedStatus(t, a))
	a.Write("data.tar.gz", pack(t, a.Data(), "tls", "auth", "run")) // no private key is kept

	for _, pattern := range Args("atoll.yaml values.yaml atoll.lock seen.yaml export.pub status.json *.inventory *.served *.tar *.tar.*") {
		files, _ := filepath.Glob(filepath.Join(a.Dir, pattern))
		for _, file := range files {
			must(t, os.Rename(file, filepath.Join(dir, filepath.Base(file))))
		}
	}
	for _, folder := range []string{dir, filepath.Join(a.Data(), "atoll")} {
		must(t, filepath.WalkDir(folder, func(file string, _ fs.DirEntry, err error) error {
			content, _ := os.ReadFile(file)                                          // a folder has none
			text := strings.ReplaceAll(string(content), `"address":"127.0.0.1"`, "") // of a client in the audit log
			Lacks(t, text, a.Dir, "127.0.0.1", "PRIVATE KEY")
			return err
		}))
	}
}

// Without -release, this keeps the writer working for the day when it is needed.
func TestTodaysBinaryWritesARelease(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeRelease(t, dir)
	if *release == "" || t.Failed() {
		return
	}
	expectOpened(t, dir)
	kept := filepath.Join(releases, strings.TrimPrefix(*release, "v"))
	if _, err := os.Stat(kept); err == nil {
		t.Fatalf("%s exists, and a release's files never change", kept)
	}
	must(t, os.CopyFS(kept, os.DirFS(dir)))
}
