package maintain

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
)

// parallelTimes is how many manifests' times are read at once.
const parallelTimes = 16

// times are those of a manifest's link and of its tags.
type times struct {
	served time.Time
	tagged map[string]time.Time
}

func (k *keepRun) readTimes(ctx context.Context) (err error) {
	k.timesSince, err = k.turn.TimesSince(ctx)
	if err != nil {
		return err
	}
	var mu sync.Mutex
	k.times = map[*graph.Node]times{}
	return parallel.Try(ctx, parallelTimes, k.nodes, func(ctx context.Context, n *graph.Node) error {
		t, err := k.timesOf(ctx, n)
		mu.Lock()
		defer mu.Unlock()
		k.times[n] = t
		return err
	})
}

func (p *plan) timesOf(ctx context.Context, n *graph.Node) (times, error) {
	served, err := p.turn.ServedAt(ctx, n.Repo, n.Digest)
	if err != nil {
		return times{}, err
	}
	t := times{served: served, tagged: map[string]time.Time{}}
	for _, tag := range n.Tags {
		t.tagged[tag.Name], err = p.turn.TaggedAt(ctx, n.Repo, tag.Name)
		if err != nil {
			return t, err
		}
	}
	return t, nil
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// lastUsed returns when n itself was last stored, tagged, untagged or pulled.
func (k *keepRun) lastUsed(n *graph.Node) time.Time {
	used := latest(k.times[n].served, k.pulled[n.Repo][n.Digest])
	for _, t := range k.times[n].tagged {
		used = latest(used, t)
	}
	return used
}

// inUse reports whether n is within the grace period.
func (k *keepRun) inUse(n *graph.Node) bool {
	free, _ := k.turn.UnlessUsed([]digest.Digest{n.Digest}, k.policy.Before, func() error { return nil })
	return !free || !k.lastUsed(n).Before(k.policy.Before)
}

func (k *keepRun) expireUntagged() {
	stored := map[digest.Digest]bool{}
	for _, n := range k.nodes {
		stored[n.Digest] = true
	}
	for _, n := range k.nodes {
		rule := k.rules[n.Repo]
		// A signature may be kept in another repository than what it signs.
		if rule == nil || rule.Untagged == 0 || len(n.Tags) > 0 || stored[n.Subject] || !k.standsAlone(n) {
			continue
		}
		if k.inLastBundle(n) {
			continue // the exporter's config names it by its digest
		}
		since := latest(k.lastUsed(n), k.timesSince)
		for _, part := range n.Parts() { // a pull of one platform is a pull of its index
			since = latest(since, k.pulled[n.Repo][part.Digest])
		}
		if time.Since(since) > rule.Untagged {
			k.expired[n] = verdict{byUntagged, fmt.Sprintf("untagged and last used %s, which is past gc.keep for %s", humanize.Time(since), rule.Match())}
		}
	}
}
