package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/cargo"
	"github.com/atoll/atoll/sync/internal/inventory"
)

// parallelWishes bounds the wishes that are fetched at once.
const parallelWishes = 8

// WishResult is what became of one of the receiver's wishes.
type WishResult struct {
	inventory.Wish
	Outcome WishOutcome `json:"outcome"`
	Reason  string      `json:"reason,omitempty"` // why it was refused, or failed
}

// WishOutcome says whether a wish is in the bundle.
type WishOutcome string

// The outcomes of a wish. Only the first two put it in the bundle.
const (
	WishFetched  WishOutcome = "fetched"
	WishSelected WishOutcome = "selected" // the bundle has it anyway
	WishAllowed  WishOutcome = "allowed"  // a dry run would have fetched it
	WishRefused  WishOutcome = "refused"
	WishFailed   WishOutcome = "failed"
)

// granter fetches wishes. They come from anyone who could reach the other side, so all
// goes through pull-through, with its bounds on names and credentials.
type granter struct {
	mirror *mirror.Mirror
	demand *mirror.Demand
	shown  *collector
}

// grant fetches each wish that onDemand allows. The reports list those that are whole.
func grant(ctx context.Context, m *mirror.Mirror, wishes []inventory.Wish, opts ExportOptions) ([]WishResult, []*Report, error) {
	if m.Config().Offline {
		return nil, nil, ErrOffline
	}
	downloads, stop := context.WithCancel(ctx)
	g := granter{mirror: m, demand: m.Demand(downloads, opts.Held), shown: newCollector(opts.Progress)}
	defer g.demand.Wait()
	defer stop()

	results, reports := make([]WishResult, len(wishes)), make([]*Report, len(wishes))
	inParallel(parallelWishes, wishes, func(i int, wish inventory.Wish) {
		result := WishResult{Wish: wish, Outcome: WishAllowed, Reason: refusal(m.Config(), wish)}
		if result.Reason != "" {
			result.Outcome = WishRefused
		} else if !opts.DryRun {
			var err error
			result.Outcome = WishFetched
			if reports[i], err = g.fetch(ctx, wish); err != nil {
				result.Outcome, result.Reason = WishFailed, err.Error()
			}
		}
		results[i] = result
	})
	return results, slices.DeleteFunc(reports, func(r *Report) bool { return r == nil }), context.Cause(ctx)
}

// refusal says why a wish is not to be fetched, if it is not.
func refusal(cfg *config.Config, wish inventory.Wish) string {
	switch repo, _, _ := wish.Split(); {
	case wish.Kind == inventory.Index:
		return "an index does not say which chart is wanted; add that chart to charts"
	case cfg.ConfiguresChart(repo):
		return "the config chooses this chart's versions; widen its entry under charts"
	case !cfg.OnDemand.Allows(repo):
		return "it is outside onDemand; add it to charts, images or onDemand"
	default:
		return ""
	}
}

// markSelected corrects the outcome of wishes that the cargo meets without their being fetched.
func markSelected(ctx context.Context, s *store.Store, load *cargo.Cargo, results []WishResult) {
	for i, r := range results {
		if r.Outcome != WishRefused {
			continue
		}
		met := r.Kind != inventory.Manifest && load.HasRepository(func(repo string) bool {
			return r.Kind == inventory.Tags && repo == r.Name || r.Kind == inventory.Index && path.Dir(repo) == r.Name
		})
		if r.Kind == inventory.Manifest {
			repo, _, _ := r.Split()
			d, err := resolveWish(ctx, s, r.Wish)
			met = err == nil && load.Has(repo, d)
		}
		if met {
			results[i].Outcome, results[i].Reason = WishSelected, ""
		}
	}
}

func (g granter) fetch(ctx context.Context, wish inventory.Wish) (*Report, error) {
	repo, tag, d := wish.Split()
	if wish.Kind == inventory.Tags {
		newest := config.Versions{}.Select(g.versions(ctx, repo))
		if len(newest) == 0 {
			return nil, errors.New("the upstream lists no version of it")
		}
		tag = naming.Tag(newest[0])
	}
	found, err := g.demand.Manifest(ctx, repo, cmp.Or(tag, d.String()))
	if err != nil {
		return nil, upstreamLacks(err)
	}
	w := newWalk(g.mirror, mirror.Local, nil, g.show)
	w.getImage = g.demand.Image
	chart, err := g.mirror.Store().Chart(ctx, repo, found)
	if err == nil && tag != "" {
		err = g.chart(ctx, w, chart)
	} else {
		host, _ := w.cfg.UpstreamOf(repo)
		_, rest, _ := strings.Cut(repo, "/")
		_, err = w.takeImage(ctx, naming.Image{Host: host, Path: rest, Tag: tag, Digest: d}, "", "a wish")
	}
	report, finishErr := w.finish(ctx)
	if err = cmp.Or(err, finishErr); err != nil {
		return nil, err
	}
	return report, nil
}

// show passes on the events of all wishes, one at a time.
func (g granter) show(e Event) {
	g.shown.mu.Lock()
	defer g.shown.mu.Unlock()
	g.shown.progress(e)
}

func upstreamLacks(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errors.New("not found upstream")
	}
	return err
}

// versions returns what the upstream's tags stand for, and none if it does not list them.
func (g granter) versions(ctx context.Context, repo string) (versions []string) {
	tags, _ := g.demand.Tags(ctx, repo)
	for _, tag := range tags {
		versions = append(versions, naming.Version(tag))
	}
	return versions
}

// chart gives a stored chart its dependencies, and the images that its own values render.
func (g granter) chart(ctx context.Context, w *walk, stored *store.Chart) error {
	if err := g.dependencies(ctx, stored); err != nil {
		return err
	}
	root, err := w.session.Chart(ctx, mirror.ChartRef{ChartName: mirror.StoredChart(stored.Repo), Version: stored.Metadata.Version})
	if err != nil {
		return err
	}
	f, errs := w.family(ctx, root, allNeeds)
	if len(errs) > 0 {
		return errs[0]
	}
	e := &entry{Chart: config.Chart{KubeVersion: w.cfg.KubeVersion, Images: config.ImagesNeeded}}
	images, errs := w.chartImages(ctx, root, e, f.unvendored(root), nil)
	if len(errs) > 0 {
		return errs[0]
	}
	for _, c := range f.under(root) {
		w.chart(c, "a wish")
	}
	if stored.Record.Origin != store.Demanded || stored.Record.Chart == nil {
		return nil // a sync's record stands
	}
	return g.mirror.Store().UpdateChartRecord(ctx, stored.Repo, stored.Manifest, func(r *store.ChartRecord) { r.Images = images })
}

// dependencies fetches what root declares, at every depth, as Helm would ask for it.
func (g granter) dependencies(ctx context.Context, root *store.Chart) error {
	seen := map[store.Dependency]bool{}
	for queue := []*store.Chart{root}; len(queue) > 0 && len(seen) <= maxFamily; queue = queue[1:] {
		if queue[0].Record.Chart == nil {
			continue
		}
		for _, d := range queue[0].Record.Chart.Dependencies {
			if seen[d] {
				continue
			}
			seen[d] = true
			chart, err := g.dependency(ctx, d)
			if err != nil {
				return fmt.Errorf("dependency %s %s: %w", d.Name, cmp.Or(d.Version, "*"), upstreamLacks(err))
			}
			queue = append(queue, chart)
		}
	}
	return nil
}

func (g granter) dependency(ctx context.Context, d store.Dependency) (*store.Chart, error) {
	s := g.mirror.Store()
	contents, err := s.Contents(ctx, d.Stored)
	if err != nil {
		return nil, err
	}
	tag := naming.Tag(cargo.Meeting(d, contents, append(g.versions(ctx, d.Stored), contents.Versions()...)))
	if !naming.ValidTag(tag) {
		return nil, store.ErrNotFound // a range that nothing meets
	}
	found, err := g.demand.Manifest(ctx, d.Stored, tag)
	if err != nil {
		return nil, err
	}
	return s.Chart(ctx, d.Stored, found)
}
