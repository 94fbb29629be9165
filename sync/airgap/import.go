package airgap

import (
	"context"
	"crypto"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// ImportOptions say what to import. Only File is needed.
type ImportOptions struct {
	// File is a bundle or one of its parts, another tool's archive or layout, a chart, or a folder of charts.
	File string `json:"file"`
	// Name is the repository, with a tag or without, of images that the file does not name.
	// For a folder of charts it is the path to serve them under.
	Name string `json:"name,omitempty"`
	// Force moves tags even where the file may be older than what they point at.
	Force bool `json:"force,omitempty"`

	// TrustedKeys must have signed the file too, if there are any, beside those of the config.
	TrustedKeys []crypto.PublicKey `json:"-"`
	Progress    func(report.Event) `json:"-"`
}

// Imported is the outcome of an import. Its lists are sorted, and never nil.
type Imported struct {
	// Report has the bundle's charts, images and files that are now served. Their Fetched is not set.
	report.Report
	// Bundle is the digest of a bundle's record.
	Bundle digest.Digest `json:"bundle,omitempty"`
	Signer Signer        `json:"signer"`
	// Stored counts the bytes that the store lacked.
	Stored int64      `json:"storedBytes"`
	Moved  []MovedTag `json:"moved"`
}

// MovedTag is a tag that pointed elsewhere before an import.
type MovedTag struct {
	Name string        `json:"name"`
	From digest.Digest `json:"from"`
	To   digest.Digest `json:"to"`
}

// Import verifies a file and serves what it holds. An error means that nothing was named.
// What is not complete is withheld and among the result's failures, and stops nothing else.
// Until all of the file is served, verify says that the import is unfinished.
//
// Run one at a time on a store, as an [Importer] does.
func Import(ctx context.Context, a *mirror.Archives, opts ImportOptions) (*Imported, error) {
	j := newImportJob(a, opts)
	defer j.sink.Release()
	return j.finish(ctx)
}

// Abandon gives up the unfinished imports, and returns the names of their files.
func Abandon(ctx context.Context, s *store.Store) ([]string, error) {
	unfinished, err := selection.LoadUnfinished(ctx, s)
	if err != nil && !store.Lost(err) {
		return nil, err
	}
	files := append([]string{}, slices.Sorted(maps.Keys(unfinished))...)
	return files, selection.Unfinished{}.Save(ctx, s)
}
