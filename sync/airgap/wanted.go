package airgap

import (
	"cmp"
	"context"
	"path"
	"slices"
	"sync"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/pullthrough"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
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
		isAllowed := func(chart inventory.Miss) bool { return refusalReason(cfg, chart) == "" }
		if cfg.OnDemand.AllowsFile(name) || slices.ContainsFunc(chartMisses(miss), isAllowed) {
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
