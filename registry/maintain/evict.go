package maintain

import (
	"context"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Evicted is an image or a chart that retention removed. For unusedFor and maxSize, its names
// include those of what only it needed.
type Evicted struct {
	Names    []string  `json:"names"`
	LastUsed time.Time `json:"lastUsed"`
	// Retention is the key of gc that took it: keep.versions, keep.untagged, unusedFor or maxSize.
	Retention string `json:"retention"`
	Reason    string `json:"reason"`
}

// unit is an image or a chart, with all that nothing more recent needs too.
type unit struct {
	nodes    []*graph.Node // each before all that it leads to
	lastUsed time.Time
}

// retain applies the keep rules, and then evicts of what is left.
func (c *collection) retain(ctx context.Context) (err error) {
	if !c.policy.Evicts() {
		return nil
	}
	if err := c.checkRecords("collected"); err != nil {
		return err
	}
	c.pulled, err = c.store.Pulls.Last(ctx)
	if err != nil {
		return err
	}
	if err := c.findImmutable(ctx); err != nil {
		return err
	}
	if c.policy.Keep != nil {
		err = c.applyKeepRules(ctx)
	}
	if err == nil && c.policy.evictsMirrored() {
		err = c.evict(ctx)
	}
	if !c.policy.DryRun {
		c.store.Pulls.Forget(ctx, c.removed)
	}
	return err
}

func (c *collection) findImmutable(ctx context.Context) error {
	c.immutable = map[*graph.Node]bool{}
	if c.policy.Needs.ImmutableTags == nil {
		return nil
	}
	for repo := range c.Repos {
		test := c.policy.Needs.ImmutableTags(repo)
		if test == nil {
			continue
		}
		contents, err := c.store.Contents(ctx, repo)
		if err != nil {
			return err
		}
		for d := range contents.Immutable(test) {
			c.immutable[c.graph.Node(store.Ref{Repo: repo, Digest: d})] = true
		}
	}
	return nil
}

func (c *collection) evict(ctx context.Context) error {
	var live int64
	for d, file := range c.Blobs {
		if c.users[d] > 0 {
			live += file.Size
		}
	}
	spared := map[*graph.Node]bool{}
	for _, u := range c.evictable() {
		evicted := u.evicted(c.policy)
		if evicted.Retention == byMaxSize && (c.policy.MaxSize == 0 || live <= c.policy.MaxSize) {
			break
		}
		freed, removed, err := c.takeUnit(u.nodes, spared, func() error {
			for _, deletion := range deletionsOf(u.nodes) {
				if err := c.turn.Evict(audit.WithRetention(ctx, evicted.Retention), deletion); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		if removed {
			live -= freed
			c.result.Evicted = append(c.result.Evicted, evicted)
		}
	}
	return nil
}

// The keys of gc that take content.
const (
	byVersions  = "keep.versions"
	byUntagged  = "keep.untagged"
	byUnusedFor = "unusedFor"
	byMaxSize   = "maxSize"
)

func (u unit) evicted(policy Policy) Evicted {
	used := "last used " + humanize.Time(u.lastUsed)
	evicted := Evicted{LastUsed: u.lastUsed.UTC(), Retention: byMaxSize, Reason: used + ", and the store is over gc.maxSize"}
	if u.lastUsed.Before(policy.UnusedSince) {
		evicted.Retention = byUnusedFor
		evicted.Reason = used + ", which is past gc.unusedFor"
	}
	for i, n := range u.nodes {
		if i == 0 || n.HasOwnTag() {
			evicted.Names = append(evicted.Names, n.Names()...)
		}
	}
	return evicted
}

// takeUnit runs remove unless one of nodes is spared or has come into use. Then it spares all that they need.
func (c *collection) takeUnit(nodes []*graph.Node, spared map[*graph.Node]bool, remove func() error) (freed int64, removed bool, err error) {
	if !slices.ContainsFunc(nodes, func(n *graph.Node) bool { return spared[n] || c.store.Pulls.Since(n.Ref, c.policy.Before) }) {
		removed, err = c.unlessUsed(digestsOf(nodes), remove)
	}
	if err != nil || !removed {
		nodes[0].Reach(spared, nil)
		return 0, false, err
	}
	c.removed = append(c.removed, refsOf(nodes)...)
	return c.release(nodes, c.users), true, nil
}

// evictable returns the units that the policy does not protect, least recently used first.
// Going from the most recent node down, each claims all that it reaches and is not yet
// claimed. So no unit is needed by a later one, and eviction may stop anywhere.
func (c *collection) evictable() []unit {
	lastUsed := map[*graph.Node]time.Time{}
	isPart := map[*graph.Node]bool{}
	claimed := map[*graph.Node]bool{}
	for _, n := range c.nodes {
		// A pull of one platform is a pull of its index.
		for _, part := range n.Reach(map[*graph.Node]bool{}, toPart) {
			isPart[part] = isPart[part] || part != n
			times := []time.Time{lastUsed[n], part.Record.Stored, c.pulled[part.Repo][part.Digest]}
			lastUsed[n] = slices.MaxFunc(times, time.Time.Compare)
		}
		if !lastUsed[n].Before(c.policy.Before) || !n.Record.Origin.Mirrored() || c.immutable[n] {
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
