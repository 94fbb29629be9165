package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// storedSource is the store as a source, with the dependencies that its records lack.
type storedSource struct {
	graph.Source
	archives *Archives
}

// Stored returns the store as the source of one walk. Where a chart's record does not name
// its dependencies, as for one that was pushed or that another registry stored, they are read
// from its archive.
func (a *Archives) Stored() graph.Source { return storedSource{graph.Stored(a.store), a} }

func (s storedSource) Resolve(ctx context.Context, e *graph.Edge) (graph.Found, error) {
	found, err := s.Source.Resolve(ctx, e)
	optional := e.Kind == graph.Dependency && e.Dependency.Missing
	if optional && (errors.Is(err, store.ErrNotFound) || err == nil && s.archives.gate.Withholds(ctx, e.Repo, found.Digest)) {
		return graph.Found{}, nil // DependencyWarnings tells of it
	}
	if err == nil {
		found.Repository = withDeclared{Repository: found.Repository, archives: s.archives}
	}
	return found, err
}

// Own returns the user's own chart as a repository, with the dependencies that it declares.
func (a *Archives) Own(chart *Artifact) graph.Repository {
	return withDeclared{Repository: chart, archives: a, rebuilt: true}
}

// withDeclared is a repository whose charts' records get the dependencies that their archives declare.
type withDeclared struct {
	graph.Repository
	archives *Archives
	// rebuilt means that helm dependency build fetches even what is vendored.
	rebuilt bool
}

func (r withDeclared) Record(ctx context.Context, d digest.Digest) (store.Record, error) {
	record, err := r.Repository.Record(ctx, d)
	if err == nil && record.Rewritten() && record.Origin.Mirrored() && r.archives.cfg.Lock == "" {
		return r.withRanges(ctx, d, record), nil
	}
	if err != nil || record.FromUpstream() || record.Chart != nil && record.Chart.Dependencies != nil {
		return record, err
	}
	chart := store.ChartRecord{Needs: record.Needs()}
	for _, declared := range r.declared(ctx, d) {
		// It is served byte for byte, so Helm installs it with what is in its charts/ folder.
		if (declared.Vendored || declared.Optional) && !r.rebuilt && r.archives.served(ctx, r.dependency(declared)) == nil {
			continue
		}
		chart.Dependencies = append(chart.Dependencies, r.dependency(declared))
	}
	if len(chart.Dependencies) > 0 {
		record.Chart = &chart
	}
	return record, nil
}

// declared returns the dependencies in the archive of the chart d, and none if it is no chart.
func (r withDeclared) declared(ctx context.Context, d digest.Digest) []chartfile.Need {
	m, err := r.Manifest(ctx, d)
	if err != nil || !m.IsChart() {
		return nil // the walk meets that error itself
	}
	f, err := r.archives.factsOf(ctx, r.Repository, m.ChartArchive())
	if err != nil {
		return nil // an archive that cannot be read fails its check and its render
	}
	return f.Needs
}

// Declared returns the dependencies that the archive of a chart names in other repositories, vendored or not.
func (a *Archives) Declared(ctx context.Context, n *graph.Node) (dependencies []store.Dependency) {
	if n.Archive == nil {
		return nil
	}
	r := withDeclared{Repository: n.Source, archives: a}
	for _, declared := range r.declared(ctx, n.Digest) {
		dependencies = append(dependencies, r.dependency(declared))
	}
	return dependencies
}

// withRanges puts back the range of each dependency that a chart does not pin. Helm takes the
// newest that is served, which may have come since the chart's sync and may need other images.
func (r withDeclared) withRanges(ctx context.Context, d digest.Digest, record store.Record) store.Record {
	needs := r.declared(ctx, d)
	record.Chart = new(*record.Chart)
	record.Chart.Dependencies = slices.Clone(record.Chart.Dependencies)
	for i, recorded := range record.Chart.Dependencies {
		declared := slices.DeleteFunc(slices.Clone(needs), func(need chartfile.Need) bool { return need.Name != recorded.Name })
		if len(declared) == 1 && declared[0].Version == "" {
			record.Chart.Dependencies[i].Version = declared[0].Constraint
		}
	}
	return record
}

// dependency returns the record of a need. One whose repository makes no sense is stored nowhere.
func (r withDeclared) dependency(declared chartfile.Need) store.Dependency {
	resolver := needResolver{cfg: r.archives.cfg, askHelm: true}
	needs, _ := resolver.resolve([]chartfile.Need{declared}, "")
	if len(needs) == 0 {
		return store.Dependency{
			Name:    declared.Name,
			Version: cmp.Or(declared.Version, declared.Constraint),
			Stored:  naming.Segment(declared.Name),
		}
	}
	return needs[0].Declared()
}

// served returns the stored chart that Helm would take for d, or nil.
func (a *Archives) served(ctx context.Context, d store.Dependency) *store.Chart {
	contents, err := a.store.Contents(ctx, d.Stored)
	if err != nil {
		return nil
	}
	return contents.Within(d.Version)
}

// RecordNeeds adds the images that a stored chart needs to its record.
func (a *Archives) RecordNeeds(ctx context.Context, chart store.Ref, needs store.Needs) error {
	m, err := a.store.Manifests.Get(ctx, chart.Repo, chart.Digest)
	if err != nil {
		return err
	}
	_, err = a.store.Commit(ctx, store.Publication{Repo: chart.Repo, Manifest: m, Chart: &store.ChartRecord{Needs: needs}})
	return err
}

// CheckBlob is the check of a verification. Beside every blob's size it checks the bytes of a
// chart's blobs, which are small, and without which it is not served.
func (a *Archives) CheckBlob(ctx context.Context, n *graph.Node, blob *graph.Blob) (int64, error) {
	if n.Own() {
		return blob.Size, nil
	}
	size, err := a.store.Blobs.Check(ctx, n.Repo, blob.Descriptor)
	if err == nil && n.Archive != nil {
		err = a.store.Blobs.Verify(ctx, n.Repo, blob.Digest)
	}
	if err == nil && blob == n.Archive {
		err = a.checkRewritable(ctx, n)
	}
	return size, err
}
