package helmindex

import (
	"iter"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/registry/store"
)

// countedOffer offers versions of web, and counts how often they are read.
type countedOffer struct {
	versions string
	reads    *int
}

func (o countedOffer) Revision() string { return o.versions }
func (countedOffer) Names() []string    { return []string{"../web", "web"} }

func (o countedOffer) Versions(name string) iter.Seq[*chart.Metadata] {
	*o.reads++
	var versions []*chart.Metadata
	for version := range strings.FieldsSeq(o.versions) {
		versions = append(versions, &chart.Metadata{Name: name, Version: version})
	}
	return slices.Values(versions)
}

func TestAnUpstreamsEntriesAreEncodedOnceForEachRevision(t *testing.T) {
	var reads int
	cache := NewCache()
	stored := []*store.Chart{{Repo: "up.example/web", Archive: digest.FromString("web"), Metadata: &chart.Metadata{Name: "web", Version: "1.0.0"}}}
	for _, step := range []struct {
		name, target string
		source       Source
		want         string
		reads        int
	}{
		{"cold", "a", Source{Charts: nil, Offered: countedOffer{"2.0.0 1.0.0 0.1.0", &reads}}, "2.0.0 1.0.0 0.1.0", 1},
		{"one is fetched", "a", Source{Charts: stored, Offered: countedOffer{"2.0.0 1.0.0 0.1.0", &reads}}, "1.0.0 2.0.0 0.1.0", 1},
		{"another address", "b", Source{Charts: stored, Offered: countedOffer{"2.0.0 1.0.0 0.1.0", &reads}}, "1.0.0 2.0.0 0.1.0", 1},
		{"the upstream is down", "a", Source{Charts: stored, Offered: nil}, "1.0.0", 1},
		{"it is back", "a", Source{Charts: stored, Offered: countedOffer{"2.0.0 1.0.0 0.1.0", &reads}}, "1.0.0 2.0.0 0.1.0", 1},
		{"it has changed", "b", Source{Charts: stored, Offered: countedOffer{"3.0.0", &reads}}, "1.0.0 3.0.0", 2},
	} {
		index, err := cache.Get("up.example", step.target, step.source, func(c *store.Chart) (*store.Chart, error) { return c, nil })
		if err != nil {
			t.Fatal(err)
		}
		response := httptest.NewRecorder()
		index.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		var parsed struct{ Entries map[string][]Entry }
		if err := yaml.Unmarshal(response.Body.Bytes(), &parsed); err != nil {
			t.Fatal(err)
		}
		var listed []string
		for _, e := range parsed.Entries["web"] {
			listed = append(listed, e.Version)
		}
		if got := strings.Join(listed, " "); got != step.want || reads != step.reads || len(parsed.Entries) != 1 {
			t.Errorf("%s: want %s after %d reads, got %d reads and:\n%s", step.name, step.want, step.reads, reads, response.Body)
		}
	}
}
