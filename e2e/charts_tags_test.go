package e2e

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// withReadme returns a chart that helm show readme tells from others of its name and version.
func withReadme(c upstream.Chart, readme string) []byte {
	c.Files = map[string]string{"README.md": readme}
	return c.Archive()
}

// acrossTheGap returns a running offline Atoll with no entries, which has imported what near exports.
func acrossTheGap(t *testing.T, near *Atoll) *Atoll {
	t.Helper()
	far := New(t, "offline: true")
	near.Run("export", "all.tar")
	carry(t, near, far, "all.tar")
	far.Run("import", "all.tar")
	far.Run("verify")
	return far.Start()
}

func TestATagDecidesAChartsVersionWhateverTheChartSays(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.PushChart("oci", bareChart("db", "1.0.0"))
	app := upstream.Chart{Name: "other-name", Version: "1.5.0", Dependencies: []upstream.Dependency{
		{Name: "db", Version: "1.0.0", Repository: "oci://registry.example/oci"},
	}}
	readmes := map[string]string{"1.5.0": "first", "2.8.0": "second", "2.9.0": "second", "2.10.0_b7": "third", "2.7": "short"}
	for tag, readme := range readmes {
		up.Push("oci/app", tag, upstream.ChartArtifact(withReadme(app, readme), nil))
	}
	near := New(t, standIns(up), "lock: atoll.lock", "gc: {grace: 0s, maxSize: 1B}",
		chartEntries("oci://registry.example/oci app *", "oci://registry.example/oci app 2.7"))
	near.Exit(0, Args("lock"), "pins 6 charts")
	reportHas(t, syncAndReport(t, near, 0), nil, nil)
	near.Run("gc")
	expectReported(t, Decode[Report](t, near.Run("verify", "--strict", "--json")), "app:1.5.0 app:2.10.0+b7 app:2.7 app:2.8.0 app:2.9.0 db:1.0.0", "")
	far := acrossTheGap(t, near)
	pulling := New(t, standIns(up), "onDemand: [registry.example]").Start()

	for _, a := range []*Atoll{far, pulling} {
		for tag, readme := range readmes {
			Contains(t, a.Get("/v2/original/registry.example/oci/app/manifests/"+tag), upstream.ChartArtifact(withReadme(app, readme), nil).Layers[0].Digest().String())
		}
	}
	EachHelm(t, func(t *testing.T, helm *Client) {
		for _, a := range []*Atoll{far, pulling} {
			Contains(t, helm.Run("show", "readme", "--plain-http", "oci://"+a.Host+"/registry.example/oci/app", "--version", "~2.8"), "second")
			Contains(t, helm.Run("show", "readme", "app", "--repo", a.URL("/registry.example/oci")), "third")
		}
		Contains(t, helm.Run("show", "chart", "app", "--repo", far.URL("/registry.example/oci"), "--version", "2.9.0"), "oci://"+far.Host)
	})
	far.Exit(2, Args("remove registry.example/oci/app:2.8.0"), "2.9.0", "name both")
}

func TestAChartsConfigAndLayersNeedOnlySatisfyHelm(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	config := func(text string) upstream.Blob { return upstream.NewBlob(upstream.HelmConfig, []byte(text)) }
	archive := upstream.NewBlob(upstream.HelmChart, withReadme(upstream.Chart{Name: "web", Version: "1.0.0"}, "installs"))
	only := []upstream.Blob{archive}
	charts := map[string]upstream.Manifest{
		"empty":     {Config: config(`{}`), Layers: only},
		"nothing":   {Config: config(`null`), Layers: only},
		"disagrees": {Config: config(`{"name": "shop", "version": "9.9.9"}`), Layers: only},
		"invalid":   {Config: config(`{"name": "../a", "version": "latest", "type": "odd", "dependencies": [null]}`), Layers: only},
		"legacy":    {Config: config(`{}`), Layers: []upstream.Blob{upstream.NewBlob("application/tar+gzip", archive.Bytes())}},
		"layered":   {Layers: []upstream.Blob{upstream.NewBlob("text/plain", []byte("notes")), archive, config(`{}`)}},
		"annotated": {Config: config(`{}`), Layers: only, Annotations: map[string]string{"org.opencontainers.image.version": "0", "org.opencontainers.image.created": "never"}},
	}
	var entries []string
	for name, m := range charts {
		up.Push("oci/"+name, "1.0.0", m.Build())
		entries = append(entries, "oci://registry.example/oci "+name)
	}
	near := New(t, standIns(up), chartEntries(entries...))
	reportHas(t, syncAndReport(t, near, 0), nil, nil)
	far := acrossTheGap(t, near)
	pulling := New(t, standIns(up), "onDemand: [registry.example]").Start()

	for name, m := range charts {
		for _, a := range []*Atoll{far, pulling} {
			servesArtifact(t, a, "registry.example/oci/"+name, "1.0.0", m.Build())
			servesBytes(t, a, "/registry.example/oci/"+name+"-1.0.0.tgz", archive.Bytes())
		}
	}
	far.Expect(http.StatusNotFound, "/v2/registry.example/oci/disagrees/manifests/9.9.9")
	EachHelm(t, func(t *testing.T, helm *Client) {
		helm.Run("repo", "add", "far", far.URL("/registry.example/oci"))
		if found := helm.Run("search", "repo", "far"); strings.Count(found, "1.0.0") != len(charts) {
			t.Errorf("Helm lists:\n%s", found)
		}
		for _, name := range Args("invalid layered") {
			Contains(t, helm.Run("show", "readme", "--plain-http", "oci://"+far.Host+"/registry.example/oci/"+name), "installs")
		}
	})
}
