package repoindex

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"
	"helm.sh/helm/v3/pkg/chart"
	helmyaml "sigs.k8s.io/yaml"
)

// helmIndex is an index as Helm decodes it, in one go.
type helmIndex struct {
	Entries map[string][]helmEntry `json:"entries"`
}

type helmEntry struct {
	*chart.Metadata
	URLs    []string  `json:"urls"`
	Digest  string    `json:"digest"`
	Created time.Time `json:"created"`
}

// prose returns text that looks like YAML's own syntax.
func prose(r *rand.Rand) string {
	words := []string{"word", "é", " ", "\n", "\n\n", "\n  ", "- ", "key: ", "entries:", "# ", "&id1 ", "*id1 ", `"`, "'", "[", "}", "|", "---", "\t", `\`}
	text := "a"
	for range r.IntN(40) {
		text += words[r.IntN(len(words))]
	}
	return text + "z"
}

// randomIndex lists each chart's versions oldest first.
func randomIndex(r *rand.Rand) helmIndex {
	index := helmIndex{Entries: map[string][]helmEntry{}}
	for _, name := range []string{"nginx", "0123", "a: b", "true"}[r.IntN(4):] {
		for i := range 1 + r.IntN(5) {
			index.Entries[name] = append(index.Entries[name], helmEntry{
				Metadata: &chart.Metadata{
					APIVersion: "v2", Name: name, Version: fmt.Sprintf("%d.%d.0", i*5, r.IntN(20)),
					Description:  prose(r),
					Annotations:  map[string]string{"notes": prose(r)},
					Maintainers:  []*chart.Maintainer{{Name: fmt.Sprint("m", r.IntN(3))}},
					Dependencies: []*chart.Dependency{{Name: "common", Version: "*"}},
				},
				URLs:    []string{fmt.Sprintf("https://h/%d.tgz?a&id1", r.IntN(4))},
				Digest:  fmt.Sprintf("%064x", r.Uint64()),
				Created: time.Unix(r.Int64N(3), 0).UTC(),
			})
		}
	}
	return index
}

// restyle gives an entry's values random styles, and if share is set, aliases for those seen before.
func restyle(r *rand.Rand, node *yaml.Node, depth int, share bool, seen map[string]*yaml.Node) {
	for i, child := range node.Content {
		child.Style = 0
		if depth >= 4 && (node.Kind != yaml.MappingNode || i%2 == 1) {
			text, _ := yaml.Marshal(child)
			if first := seen[string(text)]; share && first != nil && r.IntN(2) == 0 {
				node.Content[i] = &yaml.Node{Kind: yaml.AliasNode, Value: first.Anchor, Alias: first}
				continue
			} else if first == nil && r.IntN(2) == 0 {
				child.Anchor, seen[string(text)] = fmt.Sprint("id", len(seen)), child
			}
			child.Style = []yaml.Style{0, 0, yaml.FlowStyle, yaml.SingleQuotedStyle, yaml.DoubleQuotedStyle, yaml.LiteralStyle}[r.IntN(6)]
		}
		restyle(r, child, depth+1, share, seen)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func restyled(t *testing.T, r *rand.Rand, text []byte, share bool) []byte {
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		t.Fatal(err)
	}
	restyle(r, &document, 0, share, map[string]*yaml.Node{})
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2 + r.IntN(6))
	if err := encoder.Encode(&document); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func FuzzPiecesReadAsTheWholeDocumentDoes(f *testing.F) {
	for seed := range uint64(20) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, seed uint64) {
		t.Parallel()
		r := rand.New(rand.NewPCG(seed, 0))
		index := randomIndex(r)
		asJSON, asHelm := must(json.Marshal(index)), must(helmyaml.Marshal(index))
		agree(t, asJSON, splitJSON)
		agree(t, asJSON, readWhole)
		agree(t, asHelm, splitLines)
		agree(t, restyled(t, r, asJSON, false), splitLines)
		agree(t, restyled(t, r, asJSON, true), readWhole)
		agree(t, bytes.ReplaceAll(asHelm, []byte("\n"), []byte("\r\n")), splitLines)
	})
}

func agree(t *testing.T, text []byte, split func(io.Reader) (*Index, error)) {
	t.Helper()
	var whole helmIndex
	if err := helmyaml.Unmarshal(text, &whole); err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	index, err := split(bytes.NewReader(text))
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	got := map[string][]helmEntry{}
	for _, name := range index.Names() {
		entries, _ := index.Versions(name)
		got[name] = nil
		for _, e := range slices.Backward(entries) {
			got[name] = append(got[name], helmEntry{must(index.Metadata(name, e.Version)), e.URLs, e.Digest, e.Created})
		}
		for _, e := range whole.Entries[name] {
			if err := e.Validate(); err != nil {
				t.Fatal(err)
			}
		}
	}
	if diff := cmp.Diff(whole.Entries, got); diff != "" {
		t.Fatalf("%s\nin\n%s", diff, text)
	}
}

func FuzzEveryListedVersionIsUsable(f *testing.F) {
	for _, c := range lenientCases() {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, read := range []func(io.Reader) (*Index, error){parseScaled, splitLines, splitJSON} {
			if index, err := read(strings.NewReader(text)); err == nil {
				checkUsable(t, index)
			}
		}
	})
}

func checkUsable(t *testing.T, index *Index) {
	for _, name := range index.Names() {
		entries, _ := index.Versions(name)
		seen := map[string]bool{}
		for _, entry := range entries {
			if len(entry.URLs) == 0 || seen[entry.Version] {
				t.Errorf("chart %q: bad entry %v", name, entry)
			}
			seen[entry.Version] = true
			_, err := index.Metadata(name, entry.Version)
			if validName := (&chart.Metadata{APIVersion: "v1", Name: name, Version: "1"}).Validate() == nil; validName != (err == nil) {
				t.Errorf("chart %q %s: %v", name, entry.Version, err)
			}
		}
	}
}

func readWhole(r io.Reader) (*Index, error) { return newIndex().readOutline(must(io.ReadAll(r)), nil) }
