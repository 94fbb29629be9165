package e2e

import (
	"encoding/json"
	"encoding/xml"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestCranePushesListsCopiesAndDeletes(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("app", "1", upstream.Image{Seed: "app", Layers: 2}.Index("linux/amd64", "linux/arm64"))
	a, crane := New(t).Start(), NewClient(t, "crane")

	crane.Run("copy", up.Host()+"/app:1", a.Host+"/team/app:1")
	crane.Run("copy", a.Host+"/team/app:1", a.Host+"/other:2")
	crane.Run("tag", a.Host+"/team/app:1", "stable")
	if !servesComplete(a, "other", "2", image) {
		t.Error("the copy is not complete")
	}
	if catalog, tags := crane.Run("catalog", a.Host), crane.Run("ls", a.Host+"/team/app"); catalog != "other\nteam/app\n" || tags != "1\nstable\n" {
		t.Errorf("the catalog is %q, and the tags are %q", catalog, tags)
	}
	page := a.Expect(http.StatusOK, "/v2/_catalog?n=1")
	Contains(t, page.Body+page.Header.Get("Link"), `["other"]`, `</v2/_catalog?last=other&n=1>; rel="next"`)

	crane.Run("delete", a.Host+"/team/app:stable")
	a.Expect(http.StatusNotFound, "/v2/team/app/manifests/stable")
	a.Expect(http.StatusOK, "/v2/team/app/manifests/1")
	crane.Run("delete", a.Host+"/team/app@"+image.Digest().String())
	a.Expect(http.StatusNotFound, "/v2/team/app/manifests/1")
	if !servesComplete(a, "other", "2", image) {
		t.Error("a delete reached another repository")
	}
}

func TestNamesLeadWhereTheNamingRuleSays(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	mirrored := up.Push("library/nginx", "1", upstream.Image{Seed: "hub"}.Build())
	config := []string{`images: ["nginx:1"]`, "onDemand: []", `addresses: ["http://$HOST", "https://atoll.example"]`, standIns(up)}
	a := New(t, config...).Synced()
	local := pushArtifact(t, a, "team/app", "1", upstream.Image{Seed: "local"}.Build())
	expect := func(want upstream.Artifact, paths ...string) {
		t.Helper()
		for _, path := range paths {
			if got := a.Expect(http.StatusOK, path).Header.Get("Docker-Content-Digest"); got != want.Digest().String() {
				t.Errorf("%s leads to %s", path, got)
			}
		}
	}

	expect(mirrored, "/v2/docker.io/library/nginx/manifests/1", "/v2/docker.io/nginx/manifests/1", "/v2/index.docker.io/library/nginx/manifests/1",
		"/v2/library/nginx/manifests/1?ns=docker.io", "/v2/library/nginx/manifests/1?ns=registry-1.docker.io",
		"/v2/docker.io/library/nginx/manifests/1?ns=docker.io", "/v2/docker.io/library/nginx/manifests/1?ns=localhost:5001")
	expect(local, "/v2/team/app/manifests/1?ns=localhost:5001", "/v2/team/app/manifests/1?ns=atoll.example", "/v2/team/app/manifests/1?ns=127.0.0.1")
	a.Expect(http.StatusNotFound, "/v2/team/app/manifests/1?ns=registry.example")
	a.Expect(http.StatusNotFound, "/v2/library/nginx/manifests/1")
	a.Expect(http.StatusBadRequest, "/v2/Team/manifests/1")

	a.Reload(append(config, "defaultUpstream: docker.io")...)
	expect(mirrored, "/v2/library/nginx/manifests/1", "/v2/nginx/manifests/1")
	// The client finds every blob under the bare name, and so sends the manifest alone.
	NewClient(t, "crane").Run("copy", up.Host()+"/library/nginx:1", a.Host+"/nginx:mine")
	if !servesComplete(a, "nginx", "mine", mirrored) {
		t.Error("a push to a bare name that the upstream has too is not complete")
	}
	a.Expect(http.StatusNotFound, "/v2/nginx/manifests/1")

	// A pushed blob is there before the repository's first manifest, and hides nothing.
	pushed := digest.FromString("layer").String()
	a.Do(http.MethodPost, "/v2/team/new/blobs/uploads/?digest="+pushed, "layer")
	Contains(t, a.Get("/v2/team/new/blobs/"+pushed), "layer")
	Contains(t, a.Expect(http.StatusNotFound, "/v2/team/new/manifests/1").Body, "docker.io/team/new")
}

func TestNobodyCanPlantContentUnderAnUpstreamsName(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true", "defaultUpstream: docker.io", "upstreams: {corp: {}, open.example: {allowPush: true}}").Start()
	image := upstream.Image{Seed: "planted"}.Build()
	for repo, want := range map[string]string{
		"docker.io/library/nginx": "allowPush", "never.seen.example/app": "allowPush", "corp/app": "allowPush",
		"library/nginx": "defaultUpstream", "original/app": "reserved", "api/app": "reserved", "ui/app": "reserved", "v2/app": "reserved",
	} {
		for _, response := range []Response{
			tryPushArtifact(t, a, repo, "1", image),
			a.Do(http.MethodPut, "/v2/"+repo+"/manifests/1", string(image.Bytes())),
			a.Do(http.MethodDelete, "/v2/"+repo+"/manifests/1", ""),
			a.Do(http.MethodDelete, "/v2/"+repo+"/blobs/"+image.Digest().String(), ""),
		} {
			if response.Status != http.StatusForbidden {
				t.Errorf("%s: status %d", repo, response.Status)
			}
			Contains(t, response.Body, "DENIED", want)
		}
	}
	if response := a.Do(http.MethodPost, "/v2/library/nginx/blobs/uploads/?ns=docker.io", ""); response.Status != http.StatusForbidden {
		t.Errorf("a push by ns: status %d", response.Status)
	}
	pushArtifact(t, a, "open.example/app", "1", image)
}

func TestTheRegistryConformsToTheSpec(t *testing.T) {
	t.Parallel()
	// A sha512 blob is filed under its sha256, so a mount that names no repository falls back to an
	// upload, as it does for a user who may not pull everything. The spec allows that, and the suite counts it as skipped.
	const rules = `auth: {htpasswd: users, anonymous: none, push: [], rules: [{match: "secret/**"}, {match: "conformance/**", push: [ci]}]}`
	for name, c := range map[string]struct {
		config  string
		sha512  bool
		skipped int
	}{"sha512": {"", true, 1}, "plain": {"", false, 0}, "with rules": {rules, false, 1}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a, suite := New(t, c.config).WriteUsers("ci").Start(), NewClient(t, "conformance")
			suite.Env = []string{
				"OCI_REGISTRY=" + a.Host, "OCI_TLS=disabled", "OCI_VERSION=1.1", "OCI_DATA_SHA512=" + strconv.FormatBool(c.sha512),
				"OCI_USERNAME=ci", "OCI_PASSWORD=" + Password("ci"),
			}
			for _, api := range Args("BLOBS_DIGEST_HEADER BLOBS_UPLOAD_CANCEL MANIFESTS_DIGEST_HEADER MANIFESTS_TAG_PARAM") {
				suite.Env = append(suite.Env, "OCI_API_"+api+"=true")
			}
			output := suite.Try().Output()
			var results struct {
				Tests    int `xml:"tests,attr"`
				Failures int `xml:"failures,attr"`
				Errors   int `xml:"errors,attr"`
				Skipped  int `xml:"skipped,attr"`
			}
			if err := xml.Unmarshal(suite.Read("results/junit.xml"), &results); err != nil {
				t.Fatal(err)
			}
			t.Logf("%+v", results)
			if results.Tests < 500 || results.Failures+results.Errors > 0 || results.Skipped != c.skipped {
				t.Errorf("%+v\n%s", results, output)
			}
			a.Run("check")
		})
	}
}

func TestAFolderPassesBetweenTheStockRegistryAndAtoll(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	shop(up)
	old := up.Push("old", "1", upstream.Image{Seed: "old", Docker: true}.Index("linux/amd64", "linux/arm64"))
	deleted := up.Push("old", "deleted", upstream.Image{Seed: "deleted"}.Build())
	signature := up.Push("old", "signature", upstream.Referrer(old, "application/example", "signed"))
	mirrored := up.Push("library/nginx", "1", upstream.Image{Seed: "hub"}.Build())
	a := New(t, shopConfig, `images: ["nginx:1"]`, "gc: {grace: 0s, unusedFor: 1s}", standIns(up))
	helm, crane := NewClient(t, "helm4"), NewClient(t, "crane")

	stock := StartRegistry(t, a.Data())
	for _, tag := range []string{"1", "deleted", "signature"} {
		crane.Run("copy", up.Host()+"/old:"+tag, stock.Host+"/team.example/old:"+tag)
	}
	crane.Run("delete", stock.Host+"/team.example/old@"+deleted.Digest().String())
	helmPush(helm, stock.Host, "/charts", upstream.Chart{Name: "web", Version: "1.0.0"})
	stock.Signal(syscall.SIGKILL)
	a.Write("atoll-data/docker/registry/v2/repositories/.DS_Store", nil)

	a.Synced()
	Contains(t, a.Run("gc"), "removed 3 blobs")
	a.Run("check")
	if !servesComplete(a, "team.example/old", "1", old) {
		t.Error("the stock registry's image is not complete")
	}
	Contains(t, a.Get("/v2/team.example/old/referrers/"+old.Digest().String()), signature.Digest().String())
	helm.Run("pull", "web", "--repo", a.URL("/charts"))
	pushArtifact(t, a, "new", "1", upstream.Image{Seed: "new"}.Build())
	a.Stop()

	stock = StartRegistry(t, a.Data())
	crane.Run("validate", "--remote", stock.Host+"/new:1")
	crane.Run("validate", "--remote", stock.Host+"/docker.io/library/nginx@"+mirrored.Digest().String())
	helm.Run("pull", "oci://"+stock.Host+"/charts.example/stable/shop", "--plain-http")
}

func TestANewerFolderIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	a := New(t)
	a.Write("atoll-data/atoll/format.json", []byte(`{"format": 3, "more": true}`))
	for _, command := range Args("serve sync status gc check") {
		a.Exit(1, Args(command), "format 3", "upgrade Atoll")
	}
	var files []string
	err := filepath.WalkDir(a.Data(), func(path string, _ os.DirEntry, err error) error {
		files = append(files, strings.TrimPrefix(path, a.Data()))
		return err
	})
	if got := strings.Join(files, " "); err != nil || got != " /atoll /atoll/format.json" {
		t.Errorf("the folder now holds %s (%v)", got, err)
	}
}

func TestAnIndexOfLayersIsKeptWithThem(t *testing.T) {
	t.Parallel()
	layers := []upstream.Blob{
		upstream.NewBlob(ocispec.MediaTypeImageLayerGzip, []byte("layer")),
		upstream.NewBlob("application/vnd.buildkit.cacheconfig.v0", []byte("{}")),
	}
	index := ocispec.Index{MediaType: ocispec.MediaTypeImageIndex, Manifests: []ocispec.Descriptor{layers[0].Descriptor(), layers[1].Descriptor()}}
	index.SchemaVersion = 2
	raw, err := json.Marshal(index)
	if err != nil {
		t.Fatal(err)
	}
	cache := upstream.Raw(index.MediaType, raw)
	cache.Layers = layers
	up := upstream.Start(t)
	up.Push("synced", "1", cache)
	up.Push("demanded", "1", cache)

	a := New(t, `images: ["registry.example/synced:1"]`, "onDemand: [registry.example/demanded]", "platforms: [linux/amd64]", "gc: {grace: 0s}", standIns(up)).Synced()
	a.Get("/v2/registry.example/demanded/manifests/1")
	up.Stop()
	a.Exit(0, Args("gc"), "removed 0 blobs")
	pushArtifact(t, a, "pushed", "1", cache)
	for _, repo := range Args("registry.example/synced registry.example/demanded pushed") {
		if !servesComplete(a, repo, "1", cache) {
			t.Errorf("%s is not complete", repo)
		}
	}
	a.Run("export", "site.tar")
	readExported(t, a.Read("site.tar")).expectComplete(t, cache, "synced")
	a.Run("check")
}
