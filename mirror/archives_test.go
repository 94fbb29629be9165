package mirror_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

func archiveOf(name, version string) []byte {
	return upstream.Chart{Name: name, Version: version}.Archive()
}

func metadata(name, version string) string {
	return fmt.Sprintf(`{"apiVersion": "v2", "name": %q, "version": %q}`, name, version)
}

// claiming returns a chart whose config need not agree with its archive.
func claiming(config string, archive []byte) upstream.Artifact {
	return upstream.Manifest{
		Config: upstream.NewBlob(upstream.HelmConfig, []byte(config)),
		Layers: []upstream.Blob{upstream.NewBlob(upstream.HelmChart, archive)},
	}.Build()
}

func TestABadChartGetsOneVerdictWhetherItIsPushedOrSynced(t *testing.T) {
	web := metadata("web", "1.0.0")
	sound := archiveOf("web", "1.0.0")
	site := mirrortest.New(t, "")
	for name, tt := range map[string]struct {
		chart upstream.Artifact
		want  string
	}{
		"no JSON":            {claiming("name: web", sound), "invalid character"},
		"no archive":         {claiming(web, []byte("<html>")), "not a valid Helm chart"},
		"a cut archive":      {claiming(web, sound[:len(sound)/2]), "not a valid Helm chart"},
		"no Chart.yaml":      {claiming(web, upstream.Tarball(map[string]string{"web/values.yaml": "{}"})), "Chart.yaml"},
		"a path that leaves": {claiming(web, upstream.Tarball(map[string]string{"web/Chart.yaml": web, "web/../../out": "x"})), "not a valid Helm chart"},
		"too much metadata":  {claiming(web+strings.Repeat(" ", store.MaxChartConfigSize), sound), "its metadata is larger than the limit of 1 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			m := push(t, site, "pushed", "any", tt.chart)
			_, pushed := site.Validate(t.Context(), graph.StoredRepository{Store: site.Store(), Name: "pushed"}, m)
			expectError(t, pushed, tt.want)

			site.Up.Push("charts/web", "1.0.0", tt.chart)
			_, synced := syncChart(t, site, webRef(t, registryRepo))
			if !errors.Is(pushed, store.ErrNotChart) || !errors.Is(synced, store.ErrNotChart) || pushed.Error() != synced.Error() {
				t.Errorf("pushed: %v\nsynced: %v", pushed, synced)
			}
			site.ExpectTag("up.example/charts/web", "1.0.0", "")
		})
	}
}

func TestAConfigNeedNotDescribeItsArchive(t *testing.T) {
	site := mirrortest.New(t, "")
	for config, want := range map[string]string{metadata("blog", "1.0.0"): "1.0.0", metadata("web", "latest"): "2.0.0", "{}": "2.0.0"} {
		m := push(t, site, "pushed", "any", claiming(config, archiveOf("shop", "2.0.0")))
		version, err := site.Validate(t.Context(), graph.StoredRepository{Store: site.Store(), Name: "pushed"}, m)
		if err != nil || version != want {
			t.Errorf("%s gives %q, %v", config, version, err)
		}
	}
}

func TestALeadingVDoesNotMakeAnotherVersion(t *testing.T) {
	site := mirrortest.New(t, "")
	for claimed, held := range map[string]string{"v1.0.0": "1.0.0", "1.0.0": "v1.0.0"} {
		m := push(t, site, "pushed", "any", claiming(metadata("web", claimed), archiveOf("web", held)))
		version, err := site.Validate(t.Context(), graph.StoredRepository{Store: site.Store(), Name: "pushed"}, m)
		if err != nil || version != claimed {
			t.Errorf("%s around %s gives %q, %v", claimed, held, version, err)
		}
	}
	if mirror.SameVersion("1.0.0", "1.0.0-rc.1") || mirror.SameVersion("latest", "latest") {
		t.Error("a pre-release or a word counts as the same version")
	}
}

func TestAnArchiveThatCannotBeHadIsNoVerdictOnTheChart(t *testing.T) {
	site := mirrortest.New(t, "")
	chart := site.Up.PushChart("charts", archiveOf("web", "1.0.0"))
	site.Up.Script("/v2/*/blobs/"+chart.Layers[0].Digest().String(), upstream.Always, mirrortest.Outage())
	if _, err := syncChart(t, site, webRef(t, registryRepo)); !mirror.Temporary(err) || errors.Is(err, store.ErrNotChart) {
		t.Errorf("got %v", err)
	}
}
