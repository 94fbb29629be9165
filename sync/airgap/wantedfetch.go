package airgap

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/pullthrough"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// missFetcher fetches misses. They come from anyone who could reach the other side, so all
// goes through pull-through, with its bounds on names and credentials.
type missFetcher struct {
	archives *mirror.Archives
	cache    *pullthrough.Cache
	progress *report.Collector
}

func (f missFetcher) fetch(ctx context.Context, miss inventory.Miss) (*graph.Root, error) {
	if miss.Kind == inventory.File {
		return f.file(ctx, miss)
	}
	repo, tag, d := miss.Split()
	if miss.Kind == inventory.Tags {
		tags, _ := f.cache.Tags(ctx, repo) // a failure lists none
		newest := config.Versions{}.OfTags().Select(tags)
		if len(newest) == 0 {
			return nil, errors.New("the upstream lists no version of it")
		}
		tag = newest[0]
	}
	found, err := f.pull(ctx, repo, cmp.Or(tag, d.String()))
	if err != nil {
		return nil, err
	}
	if chart, err := f.archives.Store().Manifests.Chart(ctx, repo, found); err == nil && tag != "" {
		if tagged := chart.Under(tag); tagged != nil {
			return f.chart(ctx, tagged)
		}
	}
	names := f.archives.Config().Names()
	ref := names.Image(repo, tag, d)
	_, err = f.image(ctx, ref)
	return selection.ImageRoot(names, ref, byMiss), err
}

func (f missFetcher) pull(ctx context.Context, repo, reference string) (digest.Digest, error) {
	found, err := f.cache.Manifest(ctx, repo, reference)
	if errors.Is(err, store.ErrNotFound) {
		return "", problem.New(problem.Absent, "not found upstream")
	}
	return found, err
}

func (f missFetcher) image(ctx context.Context, ref naming.Image) (*mirror.Image, error) {
	subject := "image " + ref.String()
	defer f.progress.EndProgress(subject)
	progress := func(done, total int64) { f.progress.Fetching(subject, done, total) }
	image, err := f.cache.Image(ctx, mirror.ImageRequest{Ref: ref, Progress: progress})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(image.Warnings, func(w *problem.Error) bool { return w.Kind == problem.ForeignLayer }); i >= 0 {
		return nil, image.Warnings[i]
	}
	return image, nil
}

// images fetches the images that a chart or a file names, and returns each with its digest or its gap.
func (f missFetcher) images(ctx context.Context, needed []store.NeededImage) []store.NeededImage {
	return parallel.Map(parallelMisses, needed, func(image store.NeededImage) store.NeededImage {
		return selection.FetchImage(image, func(ref naming.Image) (*mirror.Image, error) { return f.image(ctx, ref) })
	})
}

// versions returns the versions that the upstream's tags stand for, or none if it does not list them.
func (f missFetcher) versions(ctx context.Context, repo string) (versions []string) {
	tags, _ := f.cache.Tags(ctx, repo)
	for _, tag := range tags {
		versions = append(versions, naming.Version(tag))
	}
	return versions
}

// chart fetches the dependencies of a stored chart, and the images that its default values render.
func (f missFetcher) chart(ctx context.Context, c *store.Chart) (*graph.Root, error) {
	probe := selection.ChartRoot(naming.LocalChart(c.Repo), c.Metadata.Version, byMiss)
	root := *probe
	if _, err := graph.Walk(ctx, f, []*graph.Root{probe}, graph.Only(graph.Dependency)); err != nil {
		return nil, err
	}
	if err := probe.Failure(); err != nil {
		return nil, err
	}
	needs, err := selection.Defaults(f.archives.Config()).Needs(ctx, f.archives, f.archives.Render, probe.To)
	if err != nil {
		return nil, err
	}
	root.Needs = selection.Union(needs)
	root.Needs.Images = f.images(ctx, root.Needs.Images)
	for _, image := range root.Needs.Images {
		if image.Gap != nil && graph.Judge(image, image.Gap) == graph.Failure {
			return nil, selection.GapOf(image)
		}
	}
	if c.Record.Origin != store.PulledThrough {
		return &root, nil // the record of a sync is kept
	}
	return &root, f.archives.RecordNeeds(ctx, store.Ref{Repo: c.Repo, Digest: c.Manifest}, root.Needs)
}

// Resolve makes the store a source that first pulls each dependency through, as Helm would ask for it.
func (f missFetcher) Resolve(ctx context.Context, e *graph.Edge) (graph.Found, error) {
	contents, err := f.archives.Store().Contents(ctx, e.Repo)
	if err != nil {
		return graph.Found{}, err
	}
	if contents.Chart(e.Version) == nil {
		version := e.Version
		if want, err := config.ParseVersions(e.Version); err == nil {
			offered := append(f.versions(ctx, e.Repo), contents.Versions()...)
			if selected := want.Select(offered); len(selected) > 0 {
				version = selected[0]
			}
		}
		if !naming.ValidTag(naming.Tag(version)) {
			return graph.Found{}, problem.New(problem.Absent, "not found upstream") // a range that nothing meets
		}
		if _, err := f.pull(ctx, e.Repo, naming.Tag(version)); err != nil {
			return graph.Found{}, err
		}
	}
	return f.archives.Stored().Resolve(ctx, e)
}
