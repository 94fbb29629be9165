package helmindex

import (
	"fmt"
	"strings"
	"testing"

	"helm.sh/helm/v3/pkg/chart"
)

// ordinaryMetadata has the fields that a large public repository's entries have.
func ordinaryMetadata(name, version string) *chart.Metadata {
	return &chart.Metadata{
		APIVersion:  chart.APIVersionV2,
		Name:        name,
		Version:     version,
		AppVersion:  "1.10",
		Description: strings.Repeat("A server that does what servers do. ", 4) + "🚀",
		Home:        "https://example.com",
		Keywords:    []string{"web", "on"},
		Maintainers: []*chart.Maintainer{{Name: "Zoë", URL: "https://example.com/?a&b"}},
		Annotations: map[string]string{"images": "- name: web\n  image: example.com/web:1\n", "step10": "a\tb", "step9": "true"},
		Dependencies: []*chart.Dependency{{
			Name:         "common",
			Version:      "2.x.x",
			Repository:   "oci://example.com/charts",
			ImportValues: []any{"data", map[string]any{"child": "a.b", "parent": 1e6}},
		}},
	}
}

func BenchmarkOfferedIndex(b *testing.B) {
	offered := offeredMetadata{}
	for i := range 5000 {
		name := fmt.Sprint("web", i/100)
		offered[name] = append(offered[name], ordinaryMetadata(name, fmt.Sprintf("1.%d.0", i)))
	}
	b.ReportAllocs()
	for b.Loop() {
		b.SetBytes(int64(len(indexText(b, "up.example", Source{Offered: offered}))))
	}
}
