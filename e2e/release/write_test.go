package release

import (
	"bytes"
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

// fill gives a running daemon content by each way other than a sync.
func fill(t *testing.T, a *Atoll, up *upstream.Server) {
	t.Helper()
	crane, helm := NewClient(t, "crane"), NewClient(t, "helm3")
	up.Push("open/app", "1", image("demanded").Build())
	up.AddChart("open", upstream.Chart{Name: "demanded", Version: "1.0.0"}.Archive())
	crane.Run("pull", a.Host+"/registry.example/open/app:1", "demanded.tar")
	a.Get("/charts.example/open/demanded-1.0.0.tgz")
	up.SetFile("downloads/demanded.bin", []byte("demanded"))
	a.Get("/charts.example/downloads/demanded.bin")

	up.Push("pushed", "1", image("pushed").Build())
	crane.Run("copy", up.Host()+"/pushed:1", a.Host+"/team/pushed:1")
	helm.Run("push", helm.Write("pushed.tgz", upstream.Chart{Name: "pushed", Version: "1.0.0"}.Archive()), "oci://"+a.Host+"/team/charts", "--plain-http")

	if response := a.Do(http.MethodPost, "/api/charts", string(upstream.Chart{Name: "uploaded", Version: "1.0.0"}.Archive())); response.Status != http.StatusCreated {
		t.Fatalf("ChartMuseum's API answers %+v", response)
	}
	moveTagOften(t, a, up)

	up.Push("imported", "1", image("imported").Build())
	crane.Run("pull", "--format", "oci", up.Host()+"/imported:1", "layout")
	a.Run("import", filepath.Join(crane.Dir, "layout"), "--name", "vendor.example/imported:1")
	a.Write("inbox/imported-1.0.0.tgz", upstream.Chart{Name: "imported", Version: "1.0.0"}.Archive())
	Eventually(t, "the inbox to be read", func() bool {
		inbox := Decode[struct{ Inbox []struct{ State string } }](t, a.Get("/api/v1/status")).Inbox
		return len(inbox) == 1 && inbox[0].State == "imported"
	})
}

// moveTagOften gives a tag a history, and the audit log more lines than its head holds.
func moveTagOften(t *testing.T, a *Atoll, up *upstream.Server) {
	t.Helper()
	images := []upstream.Artifact{up.Push("moving", "0", image("even").Build()), up.Push("moving", "1", image("odd").Build())}
	for _, tag := range Args("0 1") {
		NewClient(t, "crane").Run("copy", up.Host()+"/moving:"+tag, a.Host+"/team/moving:latest")
	}
	for i := 0; ; i++ {
		if segments, _ := filepath.Glob(filepath.Join(a.Data(), "atoll/audit/clients-*.jsonl")); len(segments) > 0 {
			return
		}
		response := a.Do(http.MethodPut, "/v2/team/moving/manifests/latest", string(images[i%2].Bytes()))
		if response.Status != http.StatusCreated || i > 1000 {
			t.Fatalf("move %d of the tag: %+v", i, response)
		}
	}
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

// saved returns these fields of a command's JSON, which are those that come from the data folder.
func saved(t *testing.T, output, fields string) []byte {
	t.Helper()
	all := Decode[map[string]json.RawMessage](t, output)
	kept := map[string]json.RawMessage{}
	for _, field := range Args(fields) {
		if all[field] == nil {
			t.Errorf("there is no %s in %s", field, output)
		}
		kept[field] = all[field]
	}
	text, err := json.Marshal(kept)
	must(t, err)
	return append(text, '\n')
}

// writeRelease has today's binary write a release's files to dir.
func writeRelease(t *testing.T, dir string) {
	t.Helper()
	up := upstream.Start(t)
	a := newWriter(t, up)
	config := publishSite(t, a, up)
	a.Write("atoll.yaml", []byte(config))
	writeCAKeys(t, a)
	must(t, os.Mkdir(filepath.Join(a.Dir, "inbox"), 0o755))
	fill(t, a.Synced(), up)

	writeBundles(t, a, up)
	a.Run("lock", "-o", "atoll.lock")
	a.Run("record", "-o", "seen.yaml")
	a.Run("gc")
	a.Stop()
	a.Run("sync") // which returns only after its push
	writeDataFolder(t, a, config)
	writeTroubledFolder(t, a, up)

	const kept = "atoll.yaml troubled.yaml values.yaml site atoll.lock seen.yaml *.pub *.gpg *.crt *.json *.inventory *.served *.tar *.tar.*"
	for _, pattern := range Args(kept) {
		files, _ := filepath.Glob(filepath.Join(a.Dir, pattern))
		for _, file := range files {
			must(t, os.Rename(file, filepath.Join(dir, filepath.Base(file))))
		}
	}
	expectNothingLocal(t, dir)
}

// newWriter returns an Atoll that reaches the upstream as a proxy, so that no port of this machine gets into any file.
func newWriter(t *testing.T, up *upstream.Server) *Atoll {
	a := New(t)
	a.Env = []string{"ATOLL_LISTEN=" + a.Host, "HTTP_PROXY=" + up.URL(), "TZ=UTC"}
	return a
}

// writeBundles also keeps the data folder that they make on the far side.
func writeBundles(t *testing.T, a *Atoll, up *upstream.Server) {
	t.Helper()
	makeKeys(t, a)
	a.Run("export", "bundle.tar")
	a.Run(Args("export signed.tar --sign export.key --part-size 64kB")...)
	far := New(t, farConfig()...).Start()
	far.Run("import", filepath.Join(a.Dir, "bundle.tar"))
	a.Write("bundle.served", served(t, far, "original/"))
	far.Run("inventory", "-o", filepath.Join(a.Dir, "base.inventory"))

	publishShop(up, "1.1.0")
	a.Run("sync")
	a.Run(Args("export delta.tar --for base.inventory")...)
	far.Run("import", filepath.Join(a.Dir, "delta.tar"))
	a.Write("delta.served", served(t, far, "original/"))
	far.Stop()
	a.Write("inside.verify.json", saved(t, far.Run("verify", "--json"), verifyFields))
	a.Write("inside.tar.gz", pack(t, far.Data(), notKept...))
}

const verifyFields = "charts images files warnings failures"

// notKept has the private keys and the socket, and the audit log's reserve, which is large and holds nothing.
var notKept = Args("tls auth run atoll/audit/reserve")

func writeDataFolder(t *testing.T, a *Atoll, config string) {
	t.Helper()
	a.Write("atoll.yaml", []byte(withoutPushTo(config)+"offline: true\n"))
	a.Start()
	for _, miss := range Args(`/v2/registry.example/wanted/manifests/1 /v2/registry.example/wanted/tags/list
		/charts.example/wanted/index.yaml /charts.example/wanted/tool.bin`) {
		a.Expect(http.StatusNotFound, miss)
	}
	a.Write("data.served", served(t, a, "", "original/"))
	Contains(t, string(a.Read("data.served")), ".tgz.prov ", "/referrers/", "chart charts.example/stable/dropped:", "chart charts.example/stable/nested:",
		"/v1/tool ", "\nneeds ", " synced\n", " demanded\n", " imported\n", " pushed\n")
	a.Write("ca.crt", []byte(a.Get("/ca.crt")))
	a.Write("transparent-ca.crt", []byte(a.Get("/transparent-ca.crt")))
	a.Stop()

	a.Write("atoll.yaml", []byte(config))
	a.Run("inventory", "-o", "data.inventory")
	Contains(t, string(a.Read("data.inventory")), "\nfile ", "\nwanted file ")
	a.Write("status.json", saved(t, a.Run("status", "--json"), "sync gc charts images files signatures wanted inbox push"))
	a.Write("verify.json", saved(t, a.Run("verify", "--json"), verifyFields+" excused"))
	a.Write("audit.json", saved(t, a.Run("audit", "--json"), "lines started"))
	a.Write("record.json", saved(t, a.Run("record", "--json"), "charts images files"))
	const sources = "atoll-data/atoll/state/sources.json" // which names the files that were read by their full paths
	a.Write(sources, bytes.ReplaceAll(a.Read(sources), []byte(a.Dir), []byte("/etc/atoll")))
	a.Write("data.tar.gz", pack(t, a.Data(), notKept...))
	for _, pattern := range Args("audit/head.jsonl cache/images/* imports/* state/push.json state/recordings.json state/sources.json state/pulled-names.json") {
		if found, _ := filepath.Glob(filepath.Join(a.Data(), "atoll", pattern)); len(found) == 0 {
			t.Errorf("the data folder has no atoll/%s", pattern)
		}
	}
}

// writeTroubledFolder keeps one that has a withheld chart and a damaged layer, and so fails verify.
func writeTroubledFolder(t *testing.T, into *Atoll, up *upstream.Server) {
	t.Helper()
	up.AddChart("stable", upstream.Chart{Name: "withheld", Version: "1.0.0", Images: []string{"registry.example/absent:1"}}.Archive())
	layer := up.Push("damaged", "1", image("damaged").Build()).Layers[0]
	a := newWriter(t, up)
	a.Write("atoll.yaml", []byte(troubledConfig))
	a.Exit(1, Args("sync"), "withheld")
	hex := layer.Digest().Encoded()
	a.Write("atoll-data/docker/registry/v2/blobs/sha256/"+hex[:2]+"/"+hex+"/data", make([]byte, len(layer.Bytes())))
	a.Exit(1, Args("check"), "damaged")

	into.Write("troubled.yaml", []byte(troubledConfig))
	into.Write("troubled.status.json", saved(t, a.Run("status", "--json"), "sync damage"))
	into.Write("troubled.verify.json", saved(t, a.Exit(1, Args("verify --json")).Stdout, verifyFields))
	into.Write("troubled.tar.gz", pack(t, a.Data(), notKept...))
}

// expectNothingLocal checks that no file in dir, or in an archive there, has a path, a port or a key of this machine's.
func expectNothingLocal(t *testing.T, dir string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(file)
		if strings.HasSuffix(file, ".tar.gz") {
			content = gunzip(t, content)
		}
		// Each temporary folder has the test's name in it.
		for _, local := range []string{t.Name(), "127.0.0.1:", "PRIVATE KEY"} {
			if at := bytes.Index(content, []byte(local)); at >= 0 {
				t.Errorf("%s has %q", file, content[max(at-200, 0):at+len(local)])
			}
		}
		return err
	}))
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
	if t.Failed() {
		return
	}
	kept := filepath.Join(releases, strings.TrimPrefix(*release, "v"))
	if _, err := os.Stat(kept); err == nil {
		t.Fatalf("%s exists, and a release's files never change", kept)
	}
	must(t, os.CopyFS(kept, os.DirFS(dir)))
}
