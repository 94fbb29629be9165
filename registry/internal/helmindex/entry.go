package helmindex

import (
	"cmp"
	"encoding/json"
	"path"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// maxImportDepth is how deep an item of import-values may nest. Helm reads an index with
// encoding/json, which refuses a document of over 10,000 levels, and seven lie above the item.
const maxImportDepth = 10_000 - 7

// Entry has just the fields that Helm's has: clients refuse any other.
type Entry struct {
	*chart.Metadata
	URLs    []string  `json:"urls"`
	Created time.Time `json:"created,omitzero"`
	Digest  string    `json:"digest,omitempty"`
}

// NameOf returns the name under which a stored chart is listed.
func NameOf(c *store.Chart) string { return naming.Listed(c.Metadata.Name, path.Base(c.Repo)) }

// EntryOf returns that of the stored chart c, which is served as form. Its URL starts at the chart's folder, or at the root.
func EntryOf(c, form *store.Chart, fromRoot bool) Entry {
	url := fileName(NameOf(c), c.Metadata.Version)
	if fromRoot {
		url = path.Join(path.Dir(c.Repo), url)
	}
	metadata := *form.Metadata
	metadata.Version = c.Metadata.Version // which its tag decides
	return Entry{Metadata: &metadata, URLs: []string{url}, Created: created(c), Digest: listedDigest(form.Archive)}.loadable()
}

func created(c *store.Chart) time.Time {
	if c.Record.Chart == nil {
		return c.Record.Stored
	}
	return cmp.Or(c.Record.Chart.Created, c.Record.Stored)
}

// listedDigest returns "" for any algorithm but SHA-256, or Helm 4 would not pull the chart.
func listedDigest(archive digest.Digest) string {
	if archive.Algorithm() != digest.SHA256 {
		return ""
	}
	return archive.Encoded()
}

// loadable returns the entry less what Helm would refuse the whole index for. All else is
// text, or has passed [chart.Metadata.Validate], which is all that Helm asks of an entry.
func (e Entry) loadable() Entry {
	if !fitsJSON(e.Created) {
		e.Created = time.Time{}
	}
	e.Metadata = new(*e.Metadata) // the original is shared
	e.Dependencies = slices.Clone(e.Dependencies)
	for i, shared := range e.Dependencies {
		dependency := *shared
		dependency.ImportValues = slices.DeleteFunc(slices.Clone(shared.ImportValues), func(item any) bool {
			return depth(item) > maxImportDepth || !fitsJSON(item)
		})
		e.Dependencies[i] = &dependency
	}
	return e
}

func fitsJSON(value any) bool {
	_, err := json.Marshal(value)
	return err == nil
}

// depth counts the levels of maps and lists in decoded JSON.
func depth(value any) int {
	below := 0
	switch value := value.(type) {
	case map[string]any:
		for _, child := range value {
			below = max(below, depth(child))
		}
	case []any:
		for _, child := range value {
			below = max(below, depth(child))
		}
	default:
		return 0
	}
	return 1 + below
}
