package helmindex

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/registry/store"
)

func nested(levels int) (value any) {
	for range levels {
		value = map[string]any{"a": value}
	}
	return value
}

func importing(items ...any) *chart.Metadata {
	return &chart.Metadata{APIVersion: "v2", Name: "web", Version: "1.0.0", Dependencies: []*chart.Dependency{{Name: "db", ImportValues: items}}}
}

func TestAnOrdinaryEntryIsWrittenAsHelmWritesIt(t *testing.T) {
	e := Entry{Metadata: ordinaryMetadata("web", "1.10"), URLs: []string{"web-1.10.tgz"}, Created: time.Unix(1, 5).UTC(), Digest: "1234e5"}
	want, err := yaml.Marshal(map[string]map[string][]Entry{"entries": {"web": {e}}})
	if err != nil {
		t.Fatal(err)
	}
	text, err := e.encode()
	if got := "entries:\n  web:" + string(text) + "\n"; err != nil || got != string(want) {
		t.Errorf("got %v and\n%s\nwant\n%s", err, got, want)
	}
}

func TestOnlyWhatHelmWouldRefuseIsLeftOut(t *testing.T) {
	c := &store.Chart{
		Repo:     "charts/web",
		Archive:  digest.NewDigestFromEncoded(digest.SHA512, strings.Repeat("a", 128)),
		Metadata: importing("first", nested(maxImportDepth+1), math.Inf(1), nested(maxImportDepth)),
		Record:   store.Record{Chart: &store.ChartRecord{Created: time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC)}},
	}
	text := indexText(t, "charts", Source{Charts: []*store.Chart{c}})
	got := loadAsHelm(t, text).Entries["web"]
	if len(got) != 1 || !reflect.DeepEqual(got[0].Metadata, importing("first", nested(maxImportDepth))) {
		t.Fatalf("the index is\n%.1000s", text)
	}
	if got[0].Digest != "" || !got[0].Created.IsZero() {
		t.Errorf("the entry has the digest %q and the time %v", got[0].Digest, got[0].Created)
	}
	if len(c.Metadata.Dependencies[0].ImportValues) != 4 || c.Metadata.Dependencies[0].ImportValues[3] == nil {
		t.Error("the store's own metadata was changed")
	}
}

func TestNestingDoesNotMultiplyAnEntrysSize(t *testing.T) {
	const levels = 1000
	text, err := Entry{Metadata: importing(nested(levels))}.encode()
	if err != nil || len(text) > 10*levels {
		t.Errorf("got %v and %d bytes", err, len(text))
	}
}
