package airgap

import (
	"cmp"
	"context"
	"crypto"
	"path/filepath"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// importJob is the work on one file.
type importJob struct {
	*report.Collector
	archives *mirror.Archives
	store    *store.Store
	opts     ImportOptions
	sink     *sink
	fileSink bundle.Sink // sink, or in a review one that keeps less
	moved    []MovedTag
	contents []Content

	// These are set once the file is read. bundle is "" for any other kind of file.
	bundle digest.Digest
	signer Signer
}

func newImportJob(a *mirror.Archives, opts ImportOptions) *importJob {
	s := newSink(a.Store())
	return &importJob{
		Collector: report.NewCollector(opts.Progress),
		archives:  a,
		store:     a.Store(),
		opts:      opts,
		sink:      s,
		fileSink:  s,
	}
}

// finish runs the job to its end.
func (j *importJob) finish(ctx context.Context) (*Imported, error) {
	if err := j.run(ctx); err != nil {
		return nil, bundle.ReadError(ctx, j.opts.File, err)
	}
	return j.imported(), nil
}

func (j *importJob) imported() *Imported {
	result := &Imported{
		Report: *j.Report(),
		Bundle: j.bundle,
		Signer: j.signer,
		Stored: j.sink.stored.Load(),
		Moved:  append([]MovedTag{}, j.moved...),
	}
	slices.SortFunc(result.Moved, func(a, b MovedTag) int { return cmp.Compare(a.Name, b.Name) })
	return result
}

func (j *importJob) run(ctx context.Context) error {
	unfinished, err := selection.LoadUnfinished(ctx, j.store)
	if err != nil {
		return err
	}
	file := filepath.Base(j.opts.File)
	if whole, isPart := bundle.WholeName(file); isPart {
		file = whole
	}
	before := unfinished[file]
	note := func(progress selection.Progress) error {
		unfinished[file] = progress
		return unfinished.Save(ctx, j.store)
	}
	if err := note(selection.Progress{Reading: true, Names: before.Names}); err != nil {
		return err
	}
	source, err := j.read(ctx)
	if err != nil && ctx.Err() == nil {
		return cmp.Or(err, note(before)) // a file that was refused has changed nothing
	} else if err != nil {
		return err
	}
	names := slices.Clone(before.Names)
	for _, it := range source.items {
		if it.isFile() {
			it.file = j.manifest(ctx, it.Digest).FileIn(it.Repo)
		}
		names = append(names, it.names()...)
	}
	slices.Sort(names)
	if err := note(selection.Progress{Names: slices.Compact(names)}); err != nil {
		return err
	}
	served, err := j.commit(j.withCause(ctx, file), source)
	if err != nil {
		return err
	}
	for other, progress := range unfinished {
		progress.Names = slices.DeleteFunc(progress.Names, func(name string) bool { return served[name] })
		unfinished[other] = progress
	}
	if err := unfinished.Save(ctx, j.store); err != nil {
		j.Fail("store", err)
	}
	return nil
}

// read verifies the file and stores its bytes, which no repository serves yet.
func (j *importJob) read(ctx context.Context) (*fileSource, error) {
	subject := filepath.Base(j.opts.File)
	reader := bundle.Reader{
		Sink:       j.fileSink,
		Concurrent: j.fileSink == bundle.Sink(j.sink),
		Progress:   func(done, total int64) { j.Fetching(subject, done, total) },
	}
	for _, keys := range [][]crypto.PublicKey{j.archives.Config().TrustedKeys.Keys(), j.opts.TrustedKeys} {
		if len(keys) > 0 {
			reader.Trusted = append(reader.Trusted, keys)
		}
	}
	found, err := reader.Read(ctx, j.opts.File)
	j.EndProgress(subject)
	if err != nil {
		return nil, err
	}
	j.bundle = found.Digest
	j.signer = signerOf(found.Identity, j.archives.Config())
	if j.opts.Name != "" && found.Listing == nil && found.Charts == nil {
		j.Warn("--name", errNameUnused)
	}
	j.store.Reread() // an import is how lost files come back
	if found.Record != nil {
		return j.bundleSource(ctx, found.Record), nil
	}
	source := &fileSource{store: j.store, uploads: found.Charts != nil}
	switch {
	case found.Chart:
		source.items, err = j.chartItem(ctx)
	case found.Charts != nil:
		source.items, err = j.folderItems(ctx, subject, found.Charts)
	default:
		source.items, err = j.archiveItems(subject, found.Listing)
	}
	return source, err
}

// withCause has the audit log name the file that was read, and the key that verified it.
func (j *importJob) withCause(ctx context.Context, file string) context.Context {
	cause := audit.CauseOf(ctx)
	cause.Action = audit.Import
	cause.Bundle = audit.Bundle{Name: file, Digest: j.bundle, Signer: j.signer.Key}
	if j.signer.KeyFile != "" {
		cause.Bundle.KeyFile = filepath.Base(j.signer.KeyFile)
	}
	return audit.WithCause(ctx, cause)
}
