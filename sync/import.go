package sync

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/bundle"
)

// ImportOptions say what to import. Only File is needed.
type ImportOptions struct {
	// File is a bundle or one of its parts, another tool's archive or layout, or a chart.
	File string `json:"file"`

	// Name is the repository, with a tag or without, of images that the file does not name.
	Name string `json:"name,omitempty"`

	// Force moves tags even where the file may be older than what they point at.
	Force bool `json:"force,omitempty"`

	// TrustedKeys must have signed the file too, if there are any, beside those of the config.
	TrustedKeys []crypto.PublicKey `json:"-"`
	Progress    func(Event)        `json:"-"`
}

// Imported is the outcome of an import. Its lists are sorted, and never nil.
type Imported struct {
	// Report has the file's charts and images that are now served. Their Fetched is not set.
	Report

	// Stored counts the bytes that the store lacked.
	Stored int64 `json:"storedBytes"`

	Moved []MovedTag `json:"moved"`
}

// MovedTag is a tag that pointed elsewhere before an import.
type MovedTag struct {
	Name string        `json:"name"`
	From digest.Digest `json:"from"`
	To   digest.Digest `json:"to"`
}

// Import verifies a file and serves what it holds. An error means that nothing was named.
// What is not whole is withheld and among the result's failures, and stops nothing else.
//
// Run one at a time on a store, as [Scheduler.Import] does.
func Import(ctx context.Context, m *mirror.Mirror, opts ImportOptions) (*Imported, error) {
	job := &importJob{collector: newCollector(opts.Progress), mirror: m, store: m.Store(), opts: opts, sink: &sink{store: m.Store()}}
	defer job.sink.release()
	if err := job.run(ctx); err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == opts.File {
			err = pathErr.Err
		}
		return nil, fmt.Errorf("%s: %w", opts.File, cmp.Or(context.Cause(ctx), err))
	}
	result := &Imported{Report: *job.report(), Stored: job.sink.stored, Moved: append([]MovedTag{}, job.moved...)}
	slices.SortFunc(result.Moved, func(a, b MovedTag) int { return cmp.Compare(a.Name, b.Name) })
	return result, nil
}

// importJob is the work on one file.
type importJob struct {
	*collector
	mirror *mirror.Mirror
	store  *store.Store
	opts   ImportOptions
	sink   *sink

	// record is nil unless the file is a bundle.
	record *bundle.Record

	moved []MovedTag // under the collector's lock
}

func (j *importJob) run(ctx context.Context) error {
	subject := filepath.Base(j.opts.File)
	reader := bundle.Reader{Sink: j.sink, Progress: func(done, total int64) { j.fetching(subject, done, total) }}
	for _, keys := range [][]crypto.PublicKey{j.mirror.Config().TrustedKeys, j.opts.TrustedKeys} {
		if len(keys) > 0 {
			reader.Trusted = append(reader.Trusted, keys)
		}
	}
	found, err := reader.Read(ctx, j.opts.File)
	j.gaveUp(subject) // which ends its bar
	if err != nil {
		return err
	}
	if j.opts.Name != "" && !slices.ContainsFunc(found.Images, func(l bundle.Listed) bool { return !l.Whole() }) {
		j.warn("--name", "it was not used, since the file names all that it holds")
	}
	j.store.Reread() // an import is how lost files come back
	var parcels []*parcel
	switch {
	case found.Chart:
		parcels, err = j.chartParcel(ctx)
	case found.Record != nil:
		j.record = found.Record
		parcels = j.bundleParcels(ctx)
	default:
		parcels, err = j.archiveParcels(ctx, found.Images)
	}
	if err != nil {
		return err
	}
	j.unload(ctx, parcels)
	return context.Cause(ctx)
}

// readAtMost returns all of content, or an error if that is more than limit.
func readAtMost(content io.Reader, limit int64) ([]byte, error) {
	read, err := io.ReadAll(io.LimitReader(content, limit+1))
	if int64(len(read)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return read, err
}
