package maintain

import (
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Evicted is a mirrored image or chart that retention removed, with what only it needed.
type Evicted struct {
	Names    []string  `json:"names"`
	LastUsed time.Time `json:"lastUsed"`
}

// unit is an image or a chart, with all that nothing more recent needs too.
type unit struct {
	nodes    []*graph.Node // each before all that it leads to
	lastUsed time.Time
}

func (c *collection) evict(ctx context.Context) error {
	if !c.policy.Evicts() {
		return nil
	}
	if err := c.checkRecords("collected"); err != nil {
		return err
	}
	pulled, err := c.store.Pulls.Last(ctx)
	if err != nil {
		return err
	}
	var live int64
	for d, file := range c.Blobs {
		if c.users[d] > 0 {
			live += file.Size
		}
	}
	var gone []store.Ref
	spared := map[*graph.Node]bool{}
	for _, u := range c.evictable(pulled) {
		if !u.lastUsed.Before(c.policy.UnusedSince) && (c.policy.MaxSize == 0 || live <= c.policy.MaxSize) {
			break
		}
		removed, err := c.evictUnit(ctx, u, spared)
		if err != nil {
			return err
		}
		if !removed {
			u.nodes[0].Reach(spared, nil)
			continue
		}
		live -= c.release(u.nodes, c.users)
		gone = append(gone, refsOf(u.nodes)...)
		c.result.Evicted = append(c.result.Evicted, u.evicted())
	}
	if !c.policy.DryRun {
		c.store.Pulls.Forget(ctx, gone)
	}
	return nil
}

func (u unit) evicted() Evicted {
	evicted := Evicted{LastUsed: u.lastUsed.UTC()}
	for i, n := range u.nodes {
		if i == 0 || n.HasOwnTag() {
			evicted.Names = append(evicted.Names, n.Names()...)
		}
	}
	return evicted
}

func (c *collection) evictUnit(ctx context.Context, u unit, spared map[*graph.Node]bool) (removed bool, err error) {
	for _, n := range u.nodes {
		if spared[n] || c.store.Pulls.Since(n.Ref, c.policy.Before) {
			return false, nil
		}
	}
	return c.unlessUsed(digestsOf(u.nodes), func() error {
		for _, doomed := range doom(u.nodes) {
			if err := c.turn.Evict(ctx, doomed); err != nil {
				return err
			}
		}
		return nil
	})
}

// evictable returns the units that the policy does not protect, least recently used first.
// Going from the most recent node down, each claims all that it reaches and is not yet
// claimed. So no unit is needed by a later one, and eviction may stop anywhere.
func (c *collection) evictable(pulled store.PullTimes) []unit {
	lastUsed := map[*graph.Node]time.Time{}
	isPart := map[*graph.Node]bool{}
	claimed := map[*graph.Node]bool{}
	for _, n := range c.nodes {
		// A pull of one platform is a pull of its index.
		for _, part := range n.Reach(map[*graph.Node]bool{}, toPart) {
			isPart[part] = isPart[part] || part != n
			times := []time.Time{lastUsed[n], part.Record.Stored, pulled[part.Repo][part.Digest]}
			lastUsed[n] = slices.MaxFunc(times, time.Time.Compare)
		}
		if !lastUsed[n].Before(c.policy.Before) || !n.Record.Origin.Mirrored() {
			n.Reach(claimed, nil)
		}
	}
	for _, root := range c.policy.Needs.Selected {
		c.reachRoot(root, claimed)
	}
	nodes := slices.DeleteFunc(slices.Clone(c.nodes), func(n *graph.Node) bool { return isPart[n] })
	nodes = append(nodes, c.nodes...) // so that of two with one time, the whole comes before its part
	slices.SortStableFunc(nodes, func(a, b *graph.Node) int { return lastUsed[b].Compare(lastUsed[a]) })
	var units []unit
	for _, n := range nodes {
		if !claimed[n] {
			units = append(units, unit{nodes: c.reach(n, claimed), lastUsed: lastUsed[n]})
		}
	}
	slices.Reverse(units)
	return units
}

func toPart(e *graph.Edge) bool { return e.Kind.Part() }
