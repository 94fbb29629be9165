package airgap

import (
	"cmp"
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

// fileSource is a file whose bytes are in the store, as the source of the graph.
type fileSource struct {
	store  *store.Store
	items  []*importItem
	byRepo map[string][]*importItem
	byRef  map[store.Ref]*importItem
	byTag  map[repoTag]*importItem // the first that has it
	// referrers holds those of each repository, by their subjects.
	referrers parallel.Once[string, map[digest.Digest][]graph.Found]
	// uploads means that it is a folder of charts, which are kept as if each were pushed. Such a
	// folder has years of versions and no images, so verify would otherwise never pass again.
	uploads bool

	// These are set for a bundle. listed has the manifests that it tells of, and carried the blobs in it.
	record  *bundle.Record
	listed  map[store.Ref]*bundle.Manifest
	carried map[digest.Digest]bool
}

// bundleSource returns the source for a bundle. A manifest that is only an index's child is no item of its own.
func (j *importJob) bundleSource(ctx context.Context, record *bundle.Record) *fileSource {
	source := &fileSource{
		store:   j.store,
		record:  record,
		listed:  map[store.Ref]*bundle.Manifest{},
		carried: map[digest.Digest]bool{},
	}
	for _, blob := range record.Blobs {
		source.carried[blob.Digest] = true
	}
	children := map[store.Ref]bool{}
	for i, m := range record.Manifests {
		source.listed[m.Ref()] = &record.Manifests[i]
		for _, child := range j.manifest(ctx, m.Digest).Children {
			children[store.Ref{Repo: m.Repo, Digest: child.Digest}] = true
		}
	}
	items := map[store.Ref]*importItem{}
	for _, m := range record.Manifests {
		it := &importItem{Manifest: m}
		if len(m.Tags) > 0 || m.Root || m.Chart != nil || !children[it.Ref()] {
			items[it.Ref()] = it
			source.items = append(source.items, it)
		}
	}
	for _, a := range record.Assumes {
		ref := store.Ref{Repo: a.Repo, Digest: a.Digest}
		if items[ref] == nil {
			items[ref] = &importItem{Manifest: bundle.Manifest{Repo: a.Repo, Digest: a.Digest}}
			source.items = append(source.items, items[ref])
		}
		items[ref].assumed = true
		if a.Tag != "" && !slices.Contains(items[ref].tags(), a.Tag) {
			items[ref].Tags = append(items[ref].Tags, bundle.Tag{Name: a.Tag})
		}
	}
	if record.Format == 1 {
		source.deriveEdges(ctx)
	}
	return source
}

// manifest returns a manifest whose bytes are stored but not yet named, or an empty one if that fails. The walk
// reports the error.
func (j *importJob) manifest(ctx context.Context, d digest.Digest) *store.Manifest {
	m, err := j.store.Manifests.Unnamed(ctx, d)
	if err != nil {
		return &store.Manifest{}
	}
	return m
}

// deriveEdges adds what a bundle of format 1 does not say, as the store's migration does.
func (f *fileSource) deriveEdges(ctx context.Context) {
	has := func(ref store.Ref) bool { return f.listed[ref] != nil || f.store.Manifests.Served(ctx, ref) == nil }
	charts := map[store.Ref]*store.ChartRecord{}
	var names []store.Import
	for _, it := range f.items {
		if record, _ := (fileRepository{f, it.Repo}).Record(ctx, it.Digest); record.Chart != nil {
			charts[it.Ref()] = record.Chart
		}
		if it.Chart != nil {
			it.Chart.Needs = it.Chart.FindLocal(has)
		}
		names = append(names, store.Import{Repo: it.Repo, Tag: it.tags()[0], Digest: it.Digest})
	}
	for i, name := range store.DeriveRoots(names, charts) {
		f.items[i].Root = name.Root && !f.items[i].assumed
	}
}

// index prepares for [fileSource.Resolve], once the items have all their tags.
func (f *fileSource) index() {
	f.byRepo = map[string][]*importItem{}
	f.byRef = map[store.Ref]*importItem{}
	f.byTag = map[repoTag]*importItem{}
	for _, it := range f.items {
		f.byRepo[it.Repo] = append(f.byRepo[it.Repo], it)
		f.byRef[it.Ref()] = it
		for _, tag := range it.tags() {
			at := repoTag{it.Repo, tag}
			f.byTag[at] = cmp.Or(f.byTag[at], it)
		}
	}
}

// Resolve finds only what the file names. What a chart needs beyond that is left for verify to report.
func (f *fileSource) Resolve(_ context.Context, e *graph.Edge) (graph.Found, error) {
	it := f.find(e)
	if it == nil {
		return graph.Found{}, nil
	}
	return graph.Found{Repository: fileRepository{f, e.Repo}, Digest: it.Digest, Version: it.version}, it.invalid
}

func (f *fileSource) find(e *graph.Edge) *importItem {
	named := f.byRef[store.Ref{Repo: e.Repo, Digest: e.Digest}]
	if e.Digest == "" {
		named = f.byTag[repoTag{e.Repo, cmp.Or(e.Tag, naming.Tag(e.Version))}]
	}
	if named != nil || e.Version == "" {
		return named
	}
	for _, it := range f.byRepo[e.Repo] {
		if mirror.SameVersion(e.Version, it.version) {
			return it
		}
	}
	return nil
}

// checkBlob looks for a blob that no repository need serve yet.
func (f *fileSource) checkBlob(ctx context.Context, n *graph.Node, blob *graph.Blob) (int64, error) {
	size, err := f.store.Blobs.Check(ctx, store.AnyRepo, blob.Descriptor)
	switch {
	case store.Lost(err) && mirror.Inlined(blob.Descriptor):
		return int64(len(blob.Data)), nil
	case err == nil && size != blob.Size && (f.record == nil || n.File != nil): // a bundle only repeats what its upstream served
		return 0, problem.New("", "its manifest gives it a size of %d, but it has %d bytes", blob.Size, size).Fix("build or save it again")
	default:
		return size, err
	}
}
