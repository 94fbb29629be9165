package record

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

const (
	// writtenState is where the store keeps a [Written] for each recording, the latest first.
	writtenState = "recordings"

	maxRecordings = 32
	maxWritten    = 2 * (store.MaxServedNames + store.MaxUnservedNames)
)

// Written is the entries that were put in a recording. One that the file then lacks was removed by a person.
type Written struct {
	File    string   `json:"file"`
	Entries []string `json:"entries"`
}

// Remember keeps what a recording was given. It comes after the file is written, or what
// a failed write left out would pass for removed.
func Remember(ctx context.Context, s *store.Store, w Written) error {
	all, err := loadWritten(ctx, s)
	if err != nil {
		return err
	}
	w.File = fileKey(w.File)
	w.Entries = w.Entries[max(0, len(w.Entries)-maxWritten):]
	all = slices.DeleteFunc(all, func(other Written) bool { return other.File == w.File })
	all = slices.Insert(all, 0, w)
	return s.State.Save(ctx, writtenState, all[:min(len(all), maxRecordings)])
}

// fileKey keeps the paths of a machine out of the store.
func fileKey(path string) string { return digest.FromString(path).Encoded() }

func writtenEntries(ctx context.Context, s *store.Store, file string) ([]string, error) {
	all, err := loadWritten(ctx, s)
	for _, w := range all {
		if w.File == fileKey(file) {
			return w.Entries, nil
		}
	}
	return nil, err
}

func loadWritten(ctx context.Context, s *store.Store) (all []Written, err error) {
	err = s.State.Load(ctx, writtenState, &all)
	if store.Lost(err) {
		return nil, nil // what was removed comes back, which loses nothing
	}
	return all, err
}
