package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"

	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/yaml"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// indexEntries returns the entries of the index under folder, by chart name.
func indexEntries(t *testing.T, a *Atoll, folder string, headers ...string) map[string][]upstream.Entry {
	t.Helper()
	var index struct{ Entries map[string][]upstream.Entry }
	if err := yaml.Unmarshal([]byte(a.Get(folder+"/index.yaml", headers...)), &index); err != nil {
		t.Fatal(err)
	}
	return index.Entries
}

// indexedVersions returns the versions of a chart that the index under folder lists, joined by spaces.
func indexedVersions(t *testing.T, a *Atoll, folder, name string) string {
	t.Helper()
	var versions []string
	for _, entry := range indexEntries(t, a, folder)[name] {
		versions = append(versions, entry.Version)
	}
	return strings.Join(versions, " ")
}

func helmPush(helm *Client, host, folder string, chart upstream.Chart) {
	helm.Run("push", helm.Write("pushed.tgz", chart.Archive()), "oci://"+host+folder, "--plain-http")
}

func TestAPushedChartIsInEveryIndexAtOnce(t *testing.T) {
	t.Parallel()
	a := New(t).Start()
	Contains(t, a.Get("/index.yaml"), "entries: {}")
	Contains(t, a.Get("/team/index.yaml"), "entries: {}")

	EachHelm(t, func(t *testing.T, helm *Client) {
		chart := upstream.Chart{Name: "for-" + filepath.Base(t.Name()), Version: "1.0.0-rc.1", Dependencies: []upstream.Dependency{
			{Name: "db", Version: "1.0.0", Repository: "https://charts.example", Vendored: &upstream.Chart{Name: "db", Version: "1.0.0"}},
		}}
		helmPush(helm, a.Host, "/team/charts", chart)
		for _, folder := range []string{"", "/team/charts", "/original/team/charts"} {
			helm.Run("pull", chart.Name, "--repo", a.URL(folder), "--devel")
			if !bytes.Equal(helm.Read(chart.Name+"-1.0.0-rc.1.tgz"), chart.Archive()) {
				t.Errorf("the chart from %s is not byte for byte what was pushed", folder)
			}
		}
	})
	Contains(t, a.Get("/team/index.yaml"), "entries: {}")

	NewClient(t, "crane").Run("delete", a.Host+"/team/charts/for-helm3:1.0.0-rc.1")
	if entries := indexEntries(t, a, ""); len(entries) != 1 || entries["for-helm4"] == nil {
		t.Errorf("after a delete, the index lists %v", entries)
	}
	a.Expect(http.StatusNotFound, "/team/charts/for-helm3-1.0.0-rc.1.tgz")
}

func TestTheIndexIsTheSameBytesWhileNoChartChanges(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	shop(up)
	a := New(t, shopConfig, standIns(up)).Synced()
	first := a.Expect(http.StatusOK, "/index.yaml")
	etag := "If-None-Match: " + first.Header.Get("Etag")

	a.Run("sync")
	pushArtifact(t, a, "app", "1", upstream.Image{Seed: "app"}.Build())
	a.Stop()
	if again := a.Synced().Get("/index.yaml"); again != first.Body {
		t.Errorf("the index changed from\n%s\nto\n%s", first.Body, again)
	}
	a.Expect(http.StatusNotModified, "/index.yaml", etag)

	zipped := a.Expect(http.StatusOK, "/index.yaml", "Accept-Encoding: br, gzip")
	unzipped, err := gzip.NewReader(strings.NewReader(zipped.Body))
	if err != nil {
		t.Fatal(err)
	}
	if text, _ := io.ReadAll(unzipped); string(text) != first.Body || zipped.Header.Get("Content-Encoding") != "gzip" {
		t.Errorf("the gzipped index is\n%s", text)
	}
	a.Expect(http.StatusNotModified, "/index.yaml", "Accept-Encoding: gzip", "If-None-Match: "+zipped.Header.Get("Etag"))
	Contains(t, a.Get("/index.yaml", "Accept-Encoding: gzip;q=0"), "apiVersion: v1")

	pushArtifact(t, a, "charts/new", "1.0.0", upstream.ChartArtifact(upstream.Chart{Name: "new", Version: "1.0.0"}.Archive(), nil))
	Contains(t, a.Get("/index.yaml", etag), "charts/new-1.0.0.tgz")
}

func TestOddVersionsResolveBothWays(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	for _, version := range []string{"v1.2.3", "2.0.0+build.5"} {
		up.AddChart("stable", upstream.Chart{Name: "odd", Version: version}.Archive())
	}
	a := New(t, `charts: [{repo: "https://charts.example/stable", name: odd, versions: "*", images: none}]`, standIns(up)).Synced()
	up.Stop()

	EachHelm(t, func(t *testing.T, helm *Client) {
		for asked, want := range map[string]string{
			"v1.2.3": "v1.2.3", "1.2.3": "v1.2.3", "^1": "v1.2.3", "1.2": "v1.2.3",
			"2.0.0+build.5": "2.0.0+build.5", "2.0.0": "2.0.0+build.5", ">=2": "2.0.0+build.5", "": "2.0.0+build.5",
		} {
			Contains(t, helm.Run("show", "chart", "oci://"+a.Host+"/charts.example/stable/odd", "--version", asked, "--plain-http"), "version: "+want)
			Contains(t, helm.Run("show", "chart", "odd", "--repo", a.URL("/charts.example/stable"), "--version", asked), "version: "+want)
		}
	})
	a.Expect(http.StatusNotFound, "/v2/charts.example/stable/odd/manifests/1.2.4")
	a.Expect(http.StatusNotFound, "/v2/charts.example/stable/odd/manifests/2.0.0_build.6")
}

func TestTheManifestOfAClassicChartIsAlwaysTheSame(t *testing.T) {
	t.Parallel()
	archive := upstream.Chart{Name: "plain", Version: "1.0.0"}.Archive()
	up := upstream.Start(t)
	up.AddChart("", archive)
	a := New(t, `charts: [{repo: "https://charts.example", name: plain, images: none}]`, standIns(up)).Synced()

	config := `{"name":"plain","version":"1.0.0","apiVersion":"v2"}`
	want := fmt.Sprintf(`{"schemaVersion":2,"mediaType":"application/vnd.oci.image.manifest.v1+json",`+
		`"config":{"mediaType":"application/vnd.cncf.helm.config.v1+json","digest":"%s","size":%d},`+
		`"layers":[{"mediaType":"application/vnd.cncf.helm.chart.content.v1.tar+gzip","digest":"%s","size":%d}],`+
		`"annotations":{"org.opencontainers.image.title":"plain","org.opencontainers.image.version":"1.0.0"}}`,
		digest.FromString(config), len(config), digest.FromBytes(archive), len(archive))
	if got := a.Get("/v2/charts.example/plain/manifests/1.0.0"); got != want {
		t.Errorf("the manifest is\n%s\nwant\n%s", got, want)
	}
}

func TestTheFirstStoredKeepsANameInTheRootIndex(t *testing.T) {
	t.Parallel()
	a := New(t).Start()
	for _, push := range []struct{ folder, version string }{{"zebra", "1.0.0"}, {"aardvark", "2.0.0"}, {"zebra", "1.1.0"}} {
		pushArtifact(t, a, push.folder+"/web", push.version, upstream.ChartArtifact(upstream.Chart{Name: "web", Version: push.version}.Archive(), nil))
	}
	a.Stop()
	a.Start()
	if root, own := indexedVersions(t, a, "", "web"), indexedVersions(t, a, "/aardvark", "web"); root != "1.1.0 1.0.0" || own != "2.0.0" {
		t.Errorf("the root index lists %q, and the loser's own %q", root, own)
	}
	Contains(t, a.Run("status"), "lists web from zebra/web", "aardvark/web")
}

func TestAMalformedChartBreaksNoIndex(t *testing.T) {
	t.Parallel()
	a := New(t).Start()
	good := upstream.Chart{Name: "good", Version: "1.0.0", Files: map[string]string{"Chart.yaml": `
apiVersion: v2
name: good
version: 1.0.0
description: "  two\nlines: \u2028\u0085 and # more\n\n"
annotations: {"yes": "on", odd: "\n entries:\n  evil: []\n\n"}
`}}
	pushArtifact(t, a, "charts/good", "1.0.0", upstream.ChartArtifact(good.Archive(), nil))

	archive := upstream.Chart{Name: "bad", Version: "1.0.0"}.Archive()
	const sound = `{"name":"bad","version":"1.0.0","apiVersion":"v2"}`
	for want, parts := range map[string]struct {
		config  string
		archive []byte
	}{
		"invalid character": {`not JSON`, archive},
		"cut short":         {sound, archive[:len(archive)/2]},
		"leaves":            {sound, upstream.Tarball(map[string]string{"bad/Chart.yaml": "name: bad\nversion: 1.0.0", "bad/../../x": ""})},
	} {
		response := tryPushArtifact(t, a, "charts/bad", "1.0.0", upstream.Manifest{
			Config: upstream.NewBlob(upstream.HelmConfig, []byte(parts.config)),
			Layers: []upstream.Blob{upstream.NewBlob(upstream.HelmChart, parts.archive)},
		}.Build())
		if response.Status != http.StatusBadRequest {
			t.Errorf("%s: status %d", want, response.Status)
		}
		Contains(t, response.Body, "MANIFEST_INVALID", "charts/bad", want)
	}

	// A chart cannot be listed under another's name by saying so.
	pushArtifact(t, a, "charts/impostor", "9.0.0", upstream.ChartArtifact(upstream.Chart{Name: "good", Version: "9.0.0"}.Archive(), nil))
	if got := indexedVersions(t, a, "/charts", "good"); got != "1.0.0" {
		t.Errorf("good has the versions %q", got)
	}
	if got := indexEntries(t, a, "/charts")["good"][0].Annotations["odd"]; got != "\n entries:\n  evil: []\n\n" {
		t.Errorf("an annotation came back as %q", got)
	}
	EachHelm(t, func(t *testing.T, helm *Client) {
		helm.Run("repo", "add", "atoll", a.URL(""))
		helm.Run("pull", "atoll/good")
		Lacks(t, helm.Run("search", "repo"), "bad", "evil")
	})
}

func TestEachAddressGetsItsOwnCopyAndTheOriginalStays(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	original := shop(up).Archive()
	a := New(t, shopConfig, standIns(up), `addresses: ["http://$HOST", "https://atoll:5000"]`).Synced()
	const folder, file = "/charts.example/stable", "/shop-1.0.0.tgz"
	repositoryFor := func(host string) string {
		t.Helper()
		entry := indexEntries(t, a, folder, "Host: "+host)["shop"][0]
		if got := digest.FromString(a.Get(folder+file, "Host: "+host)); got.Encoded() != entry.Digest {
			t.Errorf("for %s, the index gives the digest %s and the archive has %s", host, entry.Digest, got)
		}
		Contains(t, a.Get("/v2"+folder+"/shop/manifests/1.0.0", "Host: "+host), entry.Digest)
		return entry.Dependencies[0].Repository
	}
	for host, want := range map[string]string{a.Host: a.Host, "ATOLL:5000": "atoll:5000", "stranger": a.Host} {
		if got := repositoryFor(host); got != "oci://"+want+folder {
			t.Errorf("for %s, the dependency is at %s", host, got)
		}
	}

	if a.Get("/original"+folder+file) != string(original) {
		t.Error("original/ does not serve the upstream's bytes")
	}
	manifest := a.Get("/v2/original" + folder + "/shop/manifests/1.0.0")
	for _, text := range []string{
		manifest, a.Get("/original" + folder + "/index.yaml"), a.Get("/v2/stable/shop/manifests/1.0.0?ns=charts.example"),
		a.Get("/v2" + folder + "/shop/manifests/" + digest.FromString(manifest).String()),
	} {
		Contains(t, text, digest.FromBytes(original).Encoded())
	}

	// Copies for a new style or address need no upstream, and old ones stay as they were.
	before := a.Get(folder + file)
	a.Reload(shopConfig, "offline: true", "rewrite: classic", `addresses: ["http://$HOST", "https://new.example"]`)
	if got := repositoryFor("new.example"); got != "https://new.example"+folder {
		t.Errorf("for a new address, the dependency is at %s", got)
	}
	EachHelm(t, func(t *testing.T, helm *Client) {
		helm.Run("repo", "add", "stable", a.URL(folder))
		helm.Run("pull", "stable/shop", "--untar")
		rebuild(t, helm, "shop")
	})
	a.Reload(shopConfig, "offline: true", "rewrite: none")
	if a.Get(folder+file) != string(original) {
		t.Error("style none does not serve the upstream's bytes")
	}
	a.Reload(shopConfig, "offline: true")
	if a.Get(folder+file) != before {
		t.Error("a copy was made again")
	}
}

func TestOldStyleChartsAreRewrittenToo(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	db := upstream.Chart{Name: "db", Version: "1.0.0", APIVersion: "v1"}
	up.AddChart("", db.Archive())
	up.AddChart("", upstream.Chart{Name: "old", Version: "1.0.0", APIVersion: "v1", Lock: true, Dependencies: []upstream.Dependency{
		{Name: "db", Version: "~1.0", Repository: "https://charts.example", Vendored: &db, AsArchive: true},
	}}.Archive())
	a := New(t, `charts: [{repo: "https://charts.example", name: old, images: none}]`, standIns(up)).Synced()
	up.Stop()
	EachHelm(t, func(t *testing.T, helm *Client) {
		helm.Run("pull", "oci://"+a.Host+"/charts.example/old", "--untar", "--plain-http")
		rebuild(t, helm, "old", "--plain-http")
		if _, err := os.Stat(filepath.Join(helm.Dir, "old/charts/db-1.0.0.tgz")); err != nil {
			t.Error(err)
		}
	})
}
