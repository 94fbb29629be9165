package record

import (
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

const (
	parallelCharts = 8

	// lookupTimeout is how long upstreams get to say that the images of one chart do not exist.
	lookupTimeout = 15 * time.Second
)

// tryCharts renders each recorded chart as a sync would, with its default values. The client
// had others, so where these cannot work, the entry gets the keys with which it syncs all the same.
func (g *gathering) tryCharts(ctx context.Context) []install {
	var entries []*Entry
	for i := range g.Charts {
		entries = append(entries, &g.Charts[i])
	}
	return slices.Concat(parallel.Map(parallelCharts, entries, func(e *Entry) []install { return g.tryChart(ctx, e) })...)
}

func (g *gathering) tryChart(ctx context.Context, e *Entry) []install {
	chart := selection.Defaults(g.mirror.Config()).Chart
	repo, repoErr := naming.ParseChartRepo(e.Repo)
	versions, versionsErr := config.ParseVersions(e.Versions)
	if repoErr != nil || versionsErr != nil {
		return nil // it was pulled by digest, and has no version in the store
	}
	chart.Repo = repo
	chart.Versions = versions
	sel := &selection.Selection{Charts: []*selection.Entry{selection.Matched(g.mirror.Config(), chart, e.Name)}}
	roots := g.planner.Selected(ctx, sel)
	if roots[0].Unknown != nil || len(sel.Found().Unresolved) > 0 {
		e.Images = string(config.ImagesNone)
		e.Comment = "its default values do not render"
		return nil
	}
	e.SkipImages = g.absentImages(ctx, roots[0].Needs.Images, repo.Host())
	if len(e.SkipImages) > 0 {
		e.Comment = "its default values name images that are not to be had"
	}
	return installsOf(sel, roots)
}

// absentImages returns the images whose absence upstream would fail a sync.
func (g *gathering) absentImages(ctx context.Context, images []store.NeededImage, namedBy string) (absent []string) {
	upstreams, err := g.mirror.Online()
	if err != nil {
		return nil
	}
	session := upstreams.Session(mirror.Preview)
	defer session.Close(ctx)
	asking, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	for _, image := range images {
		repo, ref, err := image.Place()
		if err != nil || !image.Essential() {
			continue
		}
		if _, err := g.mirror.Store().Catalog.Resolve(ctx, repo, ref.Reference()); err == nil {
			continue
		}
		if err := session.Exists(asking, ref, namedBy); graph.Absent(err) || mirror.UnknownHost(err) {
			absent = append(absent, image.Image)
		}
	}
	slices.Sort(absent)
	return absent
}
