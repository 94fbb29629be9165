package airgap

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"sync"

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

// parallelMisses bounds the misses that are fetched at once.
const parallelMisses = 8

const byMiss = "a miss on the other side"

// MissResult is what became of one of the receiver's misses.
type MissResult struct {
	inventory.Miss
	Outcome MissOutcome `json:"outcome"`
	Reason  string      `json:"reason,omitempty"` // why it was refused, or failed
}

// MissOutcome says whether a miss is in the bundle.
type MissOutcome string

// The outcomes of a miss. Only the first two put it in the bundle.
const (
	MissFetched  MissOutcome = "fetched"
	MissSelected MissOutcome = "selected" // the bundle has it anyway
	MissAllowed  MissOutcome = "allowed"  // a dry run would have fetched it
	MissRefused  MissOutcome = "refused"
	MissFailed   MissOutcome = "failed"
)

// missFetcher fetches misses. They come from anyone who could reach the other side, so all
// goes through pull-through, with its bounds on names and credentials.
type missFetcher struct {
	archives *mirror.Archives
	cache    *pullthrough.Cache
	progress *report.Collector
}

// fetchMisses fetches each miss that onDemand allows, and returns a root for each that is complete.
func fetchMisses(ctx context.Context, m *mirror.Mirror, misses []inventory.Miss, opts ExportOptions, progress *report.Collector) ([]MissResult, []*graph.Root, error) {
	upstreams, err := m.Online()
	if err != nil {
		return nil, nil, err
	}
	downloads, stop := context.WithCancel(ctx)
	f := missFetcher{archives: m.Archives, cache: pullthrough.New(downloads, upstreams, opts.Held), progress: progress}
	f.cache.IgnoreReserve = true
	defer f.cache.Wait()
	defer stop()
	var mu sync.Mutex
	var roots []*graph.Root
	results := parallel.Map(parallelMisses, misses, func(miss inventory.Miss) MissResult {
		if reason := refusalReason(m.Config(), miss); reason != "" {
			return MissResult{miss, MissRefused, reason}
		} else if opts.DryRun {
			return MissResult{miss, MissAllowed, ""}
		}
		root, err := f.fetch(ctx, miss)
		if err != nil {
			return MissResult{miss, MissFailed, err.Error()}
		}
		mu.Lock()
		defer mu.Unlock()
		roots = append(roots, root)
		return MissResult{miss, MissFetched, ""}
	})
	return results, roots, context.Cause(ctx)
}

// refusalReason says why a miss is not to be fetched, if it is not.
func refusalReason(cfg *config.Config, miss inventory.Miss) string {
	if name, ok := miss.File(); ok {
		if cfg.OnDemand.AllowsFile(name) || slices.ContainsFunc(chartMisses(miss), func(chart inventory.Miss) bool { return refusalReason(cfg, chart) == "" }) {
			return ""
		}
		return "it is outside onDemand; add it to files or onDemand"
	}
	switch repo, _, _ := miss.Split(); {
	case miss.Kind == inventory.Index:
		return "an index does not say which chart is wanted; add that chart to charts"
	case cfg.ConfiguresChart(repo):
		return "the config chooses this chart's versions; widen its entry under charts"
	case !cfg.OnDemand.Allows(repo):
		return "it is outside onDemand; add it to charts, images or onDemand"
	default:
		return ""
	}
}

// markSelected corrects the outcome of misses that the plan meets without their being fetched.
func markSelected(ctx context.Context, s *store.Store, plan *exportPlan, results []MissResult) {
	has := map[inventory.Miss]bool{}
	for n := range plan.nodes {
		has[inventory.Miss{Kind: inventory.Tags, Name: n.Repo}] = true
		has[inventory.Miss{Kind: inventory.Index, Name: path.Dir(n.Repo)}] = true
	}
	planned := func(manifest inventory.Miss) bool {
		repo, tag, d := manifest.Split()
		d, err := s.Catalog.Resolve(ctx, repo, cmp.Or(tag, d.String()))
		return err == nil && plan.nodes[plan.graph.Node(store.Ref{Repo: repo, Digest: d})]
	}
	for i, r := range results {
		var met bool
		switch r.Kind {
		case inventory.Manifest:
			met = planned(r.Miss)
		case inventory.File:
			met = slices.ContainsFunc(manifestMisses(r.Miss), planned)
		default:
			met = has[r.Miss]
		}
		if met && r.Outcome == MissRefused {
			results[i] = MissResult{Miss: r.Miss, Outcome: MissSelected}
		}
	}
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
	defer f.progress.EndProgress(subject) // which ends its bar
	image, err := f.cache.Image(ctx, mirror.ImageRequest{Ref: ref, Progress: func(done, total int64) { f.progress.Fetching(subject, done, total) }})
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(image.Warnings, func(w *problem.Error) bool { return w.Kind == problem.ForeignLayer }); i >= 0 {
		return nil, image.Warnings[i]
	}
	return image, nil
}

// images fetches those that a chart or a file names, and returns what became of each.
func (f missFetcher) images(ctx context.Context, needed []store.NeededImage) []store.NeededImage {
	return parallel.Map(parallelMisses, needed, func(image store.NeededImage) store.NeededImage {
		return selection.FetchImage(image, func(ref naming.Image) (*mirror.Image, error) { return f.image(ctx, ref) })
	})
}

// versions returns what the upstream's tags stand for, and none if it does not list them.
func (f missFetcher) versions(ctx context.Context, repo string) (versions []string) {
	tags, _ := f.cache.Tags(ctx, repo)
	for _, tag := range tags {
		versions = append(versions, naming.Version(tag))
	}
	return versions
}

// chart gives a stored chart its dependencies, and the images that its own values render.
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
		return &root, nil // a sync's record stands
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
			version = cmp.Or(append(want.Select(append(f.versions(ctx, e.Repo), contents.Versions()...)), version)...)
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
