package helmindex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/repo"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// oddTexts mean something to YAML, to JSON or in a URL.
var oddTexts = []string{
	"<<", "", "null", "~", "y", "No", "1.10", "010", "0x1f", "1e3", "1_0", "1:30", ".inf", "2001-01-01", "=",
	"- ", "? ", ": ", " #", "&a", "*a", "!!", "|", ">", "%", "@", "{", "]", ",", "'", `"`, `\`, "---", "...", "$$", "_-", "-1", "-1.0.0",
	" ", "\t", "\n", "\n\n", "\r", " a\nb", "a\n b \n", "\x00", "\x1b", "\x7f", "\u0080", "\u0085", "\u009c", "\u00a0",
	"\u2028", "\u2029", "\ufeff", "\ufffd", "\ufffe", "\uffff", "\xff", "\xed\xa0\x80", "é", "🚀", "Web",
	strings.Repeat("k", 1025), strings.Repeat("word ", 30),
}

var oddVersions = []string{"1.0.0", "1.10", "1", "v2.0.0+a-1", "1.0.0-1.0.0", "1-1.0.0", "2001-01-01", "01.2.3", "1.0.0-1-1-1-1-1"}

// oddChart has key and text in every place that takes any text.
func oddChart(name, version, key, text string, imported any) *chart.Metadata {
	return &chart.Metadata{
		APIVersion:  cmp.Or(text, chart.APIVersionV2),
		Name:        name,
		Version:     version,
		AppVersion:  key,
		Description: text,
		Keywords:    []string{key, text},
		Maintainers: []*chart.Maintainer{{Name: text}},
		Annotations: map[string]string{key: text, text + "z": key},
		Dependencies: []*chart.Dependency{{
			Name:         key,
			Tags:         []string{text},
			ImportValues: []any{text, map[string]any{text: []any{key, map[string]any{key: text}}}, imported},
		}},
	}
}

// asStored returns a chart as the store reads it, or nil if the store refuses it.
func asStored(t testing.TB, metadata *chart.Metadata) *store.Chart {
	t.Helper()
	config, err := json.Marshal(metadata)
	if err != nil {
		t.Fatal(err)
	}
	c, err := store.ParseChart(&store.Manifest{Digest: digest.FromBytes(config)}, config)
	if err != nil {
		return nil
	}
	c.Repo = "charts/" + cmp.Or(naming.Segment(c.Metadata.Name), "pushed-"+c.Manifest.Encoded())
	if !naming.Valid(c.Repo) {
		return nil
	}
	c.Archive = digest.FromString(string(c.Manifest))
	return c.Under("latest")
}

func loadAsHelm(t testing.TB, text []byte) *repo.IndexFile {
	t.Helper()
	file := filepath.Join(t.TempDir(), "index.yaml")
	if err := os.WriteFile(file, text, 0o600); err != nil {
		t.Fatal(err)
	}
	index, err := repo.LoadIndexFile(file)
	if err != nil {
		t.Fatalf("%v, in:\n%.4000s", err, text)
	}
	return index
}

// chartAt returns the repository and the version that Helm gets by an entry of folder's index.
func chartAt(t testing.TB, folder string, e *repo.ChartVersion) string {
	t.Helper()
	const host = "http://atoll/"
	url, err := repo.ResolveReferenceURL(host+folder, e.URLs[0])
	if err != nil {
		t.Fatal(err)
	}
	dir, file := path.Split(strings.TrimPrefix(url, host))
	readings := Readings(strings.TrimSuffix(file, ".tgz"))
	if len(readings) == 0 || strings.ContainsAny(url, "%?#") {
		t.Fatalf("%s leads to no chart", url)
	}
	return dir + readings[0].Base + ":" + readings[0].Version
}

// checkListed holds that Helm finds each chart that the store takes, unchanged, and no other:
// in the root index, in its folder's, and where an upstream offers it.
func checkListed(t testing.TB, all ...*chart.Metadata) {
	t.Helper()
	var charts []*store.Chart
	for _, metadata := range all {
		c := asStored(t, metadata)
		if c != nil && !slices.ContainsFunc(charts, func(other *store.Chart) bool { return other.Repo == c.Repo }) {
			charts = append(charts, c)
		}
	}
	tooLong := strings.Repeat("k", 1025)
	offered := offeredMetadata{tooLong: {{APIVersion: chart.APIVersionV2, Name: tooLong, Version: "1.0.0"}}}
	var fetchable []*store.Chart
	for _, c := range charts {
		if naming.Segment(c.Metadata.Name) != "" {
			offered[c.Metadata.Name] = []*chart.Metadata{c.Metadata}
			fetchable = append(fetchable, c)
		}
	}
	checkIndex(t, "", Source{Charts: charts}, charts)
	checkIndex(t, "charts", Source{Charts: charts}, charts)
	checkIndex(t, "charts", Source{Offered: offered}, fetchable)
}

func checkIndex(t testing.TB, folder string, source Source, want []*store.Chart) {
	t.Helper()
	text := indexText(t, folder, source)
	index := loadAsHelm(t, text)
	if len(index.Entries) != len(want) {
		t.Fatalf("want %d charts in:\n%.4000s", len(want), text)
	}
	for _, c := range want {
		entries := index.Entries[naming.Listed(c.Metadata.Name, path.Base(c.Repo))]
		if len(entries) != 1 || !reflect.DeepEqual(entries[0].Metadata, c.Metadata) {
			config, _ := json.Marshal(c.Metadata)
			t.Fatalf("Helm does not find %.2000s in:\n%.4000s", config, text)
		}
		if source.Offered == nil && entries[0].Digest != c.Archive.Encoded() {
			t.Errorf("%s has the digest %q", c.Repo, entries[0].Digest)
		}
		if got := chartAt(t, folder, entries[0]); got != c.Repo+":"+c.Metadata.Version {
			t.Errorf("the URL %s of %s %s leads to %s", entries[0].URLs[0], c.Repo, c.Metadata.Version, got)
		}
	}
}

func TestHelmLoadsEveryChartUnchanged(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	text := func() (text string) {
		for range 1 + r.IntN(4) {
			text += oddTexts[r.IntN(len(oddTexts))]
		}
		return text
	}
	values := []any{nil, true, 1e6, 1e19, -1e300, 5e-324, 0.1, []any{}, map[string]any{}, map[string]any{mergeKey: map[string]any{"a": nil}}}
	var charts []*chart.Metadata
	for i, odd := range oddTexts {
		value := values[i%len(values)]
		charts = append(charts,
			&chart.Metadata{Name: odd, Version: "1.0.0"},
			oddChart(fmt.Sprint("block", i), "1.0.0", odd, odd, value),
			oddChart(fmt.Sprint("flow", i), "1.0.0", odd, odd, map[string]any{mergeKey: value}),
			oddChart(fmt.Sprint("a", i, text()), oddVersions[i%len(oddVersions)], text(), text(), nil),
			oddChart(fmt.Sprint(text(), "z", i), oddVersions[r.IntN(len(oddVersions))], text(), text(), nil),
		)
	}
	checkListed(t, charts...)
}

func FuzzHelmLoadsTheIndex(f *testing.F) {
	f.Add("null", "1.10", mergeKey, " a\n\tb\u2028\n\n", `1e19`)
	f.Add("my chart", "v2.0.0+a-1", strings.Repeat("k", 1025), "\u0085\u009c\ufeff\xff", `[{"y":"~"}]`)
	f.Add("a_-1.0.0", "1-1.0.0", "? a\n", strings.Repeat("- 'word': ", 10), `{"<<":[null,-0.5]}`)
	f.Fuzz(func(t *testing.T, name, version, key, text, importedJSON string) {
		var imported any
		if json.Unmarshal([]byte(importedJSON), &imported) != nil || depth(imported) > maxImportDepth {
			imported = importedJSON
		}
		checkListed(t, &chart.Metadata{Name: name, Version: version}, oddChart("odd", "1.0.0", key, text, imported))
	})
}
