package maintain

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// pendingRemovalState is where the store keeps a [pendingRemoval].
const pendingRemovalState = "expiring"

// pendingRemoval is what goes along with the version that is being removed. After a kill, nothing else tells that it came only for that.
type pendingRemoval struct {
	Began     time.Time   `json:"began"`
	Retention string      `json:"retention"`
	Refs      []store.Ref `json:"refs"`
}

var errChanged = errors.New("it has changed since the plan was made")

func (k *keepRun) readLeftovers(ctx context.Context) error {
	k.leftovers = map[*graph.Node]bool{}
	if err := k.store.State.Load(ctx, pendingRemovalState, &k.interrupted); err != nil && !store.Lost(err) {
		return err
	}
	for _, ref := range k.interrupted.Refs {
		if n := k.graph.Node(ref); k.served[ref] && k.lastUsed(n).Before(k.interrupted.Began) {
			k.leftovers[n] = true
		}
	}
	return nil
}

// takeAll removes what is not kept, each thing before all that it needs, so that it may stop anywhere.
func (k *keepRun) takeAll(ctx context.Context) error {
	var units [][]*graph.Node
	claimed := maps.Clone(k.kept)
	for _, n := range slices.Backward(k.heads()) {
		if nodes := k.reach(n, claimed); len(nodes) > 0 {
			units = append(units, nodes)
		}
	}
	var stillBundled []*graph.Node
	for _, nodes := range slices.Backward(units) {
		if err := k.spareNewCommits(ctx); err != nil {
			return err
		}
		_, removed, err := k.takeUnit(nodes, k.spared, func() error { return k.take(ctx, nodes) })
		if err != nil && !errors.Is(err, errChanged) {
			return err
		}
		if !removed {
			k.spare(nodes[0])
			continue
		}
		k.report(nodes)
		stillBundled = append(stillBundled, slices.DeleteFunc(nodes, func(n *graph.Node) bool { return !k.inLastBundle(n) })...)
	}
	if len(stillBundled) > 0 {
		k.warn("gc.keep gives up %s, which the last bundle still asked for and the next will bring again; select less where it is exported, or keep more here", listOf(stillBundled))
	}
	if k.policy.DryRun {
		return nil
	}
	return k.store.State.Delete(ctx, pendingRemovalState)
}

// take removes a unit, unless a tag has left a part of it meanwhile. One that has come has taken a lease.
func (k *keepRun) take(ctx context.Context, nodes []*graph.Node) error {
	for _, n := range nodes {
		served, err := k.turn.ServedAt(ctx, n.Repo, n.Digest)
		if err != nil {
			return err
		}
		if !served.Equal(k.times[n].served) {
			return errChanged
		}
	}
	key := k.verdictOn(nodes[0], nodes[0]).key
	if len(nodes) > 1 {
		along := slices.DeleteFunc(slices.Clone(nodes), k.standsAlone)
		err := k.store.State.Save(ctx, pendingRemovalState, pendingRemoval{Began: time.Now().UTC(), Retention: key, Refs: refsOf(along)})
		if err != nil && !errors.Is(err, store.ErrFull) { // a removal is how room is made
			return err
		}
	}
	return k.removeForGood(audit.WithRetention(ctx, key), nodes, k.notes)
}

// verdictOn says why n goes, which is in the unit of head.
func (k *keepRun) verdictOn(n, head *graph.Node) verdict {
	if own, expired := k.expired[n]; expired {
		return own
	}
	ofHead, expired := k.expired[head]
	if !expired {
		return verdict{k.interrupted.Retention, "it came for a version that an interrupted gc has taken"}
	}
	return verdict{ofHead.key, "it came for " + head.Names()[0] + ", and nothing that stays needs it"}
}

// report adds an item for each chart and image of a unit. Their parts need none.
func (k *keepRun) report(nodes []*graph.Node) {
	isPart := graph.Parts(nodes)
	for _, n := range nodes {
		if !isPart[n] || n.HasOwnTag() {
			why := k.verdictOn(n, nodes[0])
			k.result.Evicted = append(k.result.Evicted, Evicted{Names: n.Names(), LastUsed: k.lastUsed(n).UTC(), Retention: why.key, Reason: why.reason})
		}
	}
}

func listOf(nodes []*graph.Node) string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Names()[0])
	}
	return problem.List(names)
}
