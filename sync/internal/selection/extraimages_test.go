package selection

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/atoll/atoll/config"
)

func TestACustomResourceWarnsUntilItOrItsOperatorsChartIsAnsweredFor(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	write("es.yaml", "{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {name: e}, spec: {}}")
	write("seen.yaml", "recording: 1\nrehearsed: [{repo: 'https://helm.elastic.co', name: eck-operator, versions: 3.0.0}]")
	write("other.yaml", "recording: 1\nrehearsed: [{repo: 'https://helm.elastic.co', name: other, versions: 3.0.0}]")
	for text, want := range map[string]int{
		"sources: [es.yaml]":                                             1,
		"sources: [es.yaml, other.yaml]":                                 1,
		"sources: [es.yaml, seen.yaml]":                                  0,
		"sources: [{path: es.yaml, extraImages: {Elasticsearch/e: []}}]": 0,
		"{sources: [es.yaml], charts: [{repo: 'https://helm.elastic.co', name: eck-operator, extraImages: []}]}": 0,
	} {
		cfg, err := config.Load(write("atoll.yaml", text))
		if err != nil {
			t.Fatal(err)
		}
		sel, err := Of(cfg, "")
		if err != nil {
			t.Fatal(err)
		}
		for range sel.Follow(t.Context(), cfg, nil) {
			continue
		}
		if got := sel.Operators(); len(got) != want || len(sel.unusedExtraImages()) > 0 {
			t.Errorf("%s: got %v and %v", text, got, sel.unusedExtraImages())
		}
	}
}
