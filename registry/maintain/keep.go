package maintain

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// keepRun applies the keep rules. A rule judges only what stands alone, having been wanted for its
// own sake. All else stays for as long as something that stays leads to it.
type keepRun struct {
	*collection
	rules      map[string]*config.KeepRule // by repository
	notes      map[store.Ref][]store.Import
	bundled    store.Bundled
	lastBundle map[string]time.Time // by repository

	dependents map[*graph.Node][]*graph.Edge
	wanted     map[*graph.Node]bool
	// protected holds what is selected, immutable, or exempt by its rule.
	protected map[*graph.Node]bool
	// anyTagOf holds the repositories of which a chart may need any image.
	anyTagOf map[*graph.Node][]string
	// unknown holds the nodes that may need any image.
	unknown map[*graph.Node]bool

	times      map[*graph.Node]times
	timesSince time.Time

	// leftovers are what the interrupted collection was to take along.
	interrupted pendingRemoval
	leftovers   map[*graph.Node]bool

	// expired holds what its rule gives up, and kept what stays all the same.
	expired map[*graph.Node]verdict
	kept    map[*graph.Node]bool
	// spared holds what was to go, and has come into use while the rules ran.
	spared map[*graph.Node]bool
}

// verdict says why a manifest goes.
type verdict struct{ key, reason string }

func (c *collection) applyKeepRules(ctx context.Context) error {
	if c.policy.Needs.Doubtful {
		c.warn("gc.keep took nothing, since the config's sources cannot be read in full and may name anything; mend what atoll verify reports")
		return nil
	}
	k := &keepRun{collection: c, expired: map[*graph.Node]verdict{}, kept: map[*graph.Node]bool{}, spared: map[*graph.Node]bool{}}
	began := time.Now()
	for _, read := range []func(context.Context) error{k.readRules, k.readImports, k.readNeeds, k.readTimes, k.readLeftovers} {
		if err := read(ctx); err != nil {
			return err
		}
	}
	if err := c.store.UnavailableSince(began); err != nil {
		return err
	}
	k.expireVersions()
	k.expireUntagged()
	k.keepTheRest()
	k.warnOfOpenTags()
	k.postponeUncertain()
	err := k.takeAll(ctx)
	c.nodes = slices.DeleteFunc(c.nodes, func(n *graph.Node) bool { return !c.served[n.Ref] })
	return err
}

func (c *collection) warn(format string, args ...any) {
	c.result.Warnings = append(c.result.Warnings, fmt.Sprintf(format, args...))
}

func (k *keepRun) readRules(context.Context) error {
	k.rules = map[string]*config.KeepRule{}
	for repo := range k.Repos {
		k.rules[repo] = k.policy.Keep(repo)
	}
	k.wanted = k.policy.Needs.wanted()
	k.protected = map[*graph.Node]bool{}
	for _, root := range k.policy.Needs.Selected {
		k.protected[root.To] = true
	}
	for _, n := range k.nodes {
		rule := k.rules[n.Repo]
		exempt := rule != nil && rule.Versions == 0 && (n.HasOwnTag() || rule.Untagged == 0)
		// Nothing is known of a manifest that an old registry took and that cannot be read.
		k.protected[n] = k.protected[n] || exempt || k.immutable[n] || n.MediaType == ""
	}
	return nil
}

func (k *keepRun) readImports(ctx context.Context) (err error) {
	k.notes, err = k.importNotes(ctx)
	if err != nil {
		return err
	}
	k.bundled, err = k.store.Imports.Bundled(ctx)
	k.lastBundle = map[string]time.Time{}
	for repo := range k.bundled {
		k.lastBundle[repo] = k.bundled.Last(repo)
	}
	return err
}

// inLastBundle reports whether n was a root of the last bundle that had any in its repository.
func (k *keepRun) inLastBundle(n *graph.Node) bool {
	bundled, ok := k.bundled[n.Repo][n.Digest]
	return ok && k.wanted[n] && bundled.Equal(k.lastBundle[n.Repo])
}

// standsAlone reports whether n is there for its own sake, and not only for what leads to it.
func (k *keepRun) standsAlone(n *graph.Node) bool {
	asked := recordedAsWanted(n) || n.Record.Origin == store.PulledThrough
	switch {
	case k.protected[n], k.wanted[n] && !n.Attachment():
		return true
	case n.HasOwnTag():
		return asked || !k.leftovers[n] && !slices.ContainsFunc(k.dependents[n], isNeed)
	case k.leftovers[n], slices.ContainsFunc(k.dependents[n], holds):
		return false
	default:
		return asked || k.wanted[n] || len(k.dependents[n]) == 0
	}
}

func isNeed(e *graph.Edge) bool { return !e.Kind.Part() }

// holds reports whether an edge leads to a part, or to an image that lies beside its Carvel bundle as one.
func holds(e *graph.Edge) bool {
	return e.Kind.Part() || e.Kind == graph.CarvelImage && e.To.Repo == e.From.Repo
}

// keep lets n stay, with all that it needs.
func (k *keepRun) keep(n *graph.Node) { k.markNeeded(k.kept, n) }

// markNeeded marks n, and all that it needs or may need.
func (k *keepRun) markNeeded(marked map[*graph.Node]bool, n *graph.Node) {
	for _, needed := range n.Reach(marked, nil) {
		for _, other := range k.possibleNeeds(needed) {
			k.markNeeded(marked, other)
		}
	}
}

// keepTheRest keeps all but what has expired, and what came only for that.
func (k *keepRun) keepTheRest() {
	reached := map[*graph.Node]bool{}
	for _, n := range k.heads() {
		n.Reach(reached, nil)
	}
	for _, n := range k.nodes {
		_, expired := k.expired[n]
		if k.protected[n] || !reached[n] || !expired && k.standsAlone(n) {
			k.keep(n)
		}
	}
}

// heads returns what goes by itself unless it is kept.
func (k *keepRun) heads() []*graph.Node {
	return slices.DeleteFunc(slices.Clone(k.nodes), func(n *graph.Node) bool {
		_, expired := k.expired[n]
		return k.kept[n] || !expired && (!k.leftovers[n] || k.standsAlone(n))
	})
}

func (k *keepRun) going() []*graph.Node {
	return slices.DeleteFunc(slices.Clone(k.nodes), func(n *graph.Node) bool { return k.kept[n] })
}

// postponeUncertain keeps for now what is in use, or may be needed.
func (k *keepRun) postponeUncertain() {
	k.postpone(k.inUse)
	imported := func(n *graph.Node) bool { return n.Record.Origin == store.Imported || len(k.notes[n.Ref]) > 0 }
	if k.policy.Importing && k.postpone(imported) {
		k.warn("gc.keep took nothing that was imported, since an import is unfinished; finish it, or give it up with atoll import --abandon")
	}
	if unknown := k.unknownAmong(k.kept); len(unknown) > 0 && k.postpone(isImage) {
		k.warnOfUnknown(unknown)
	}
}

func isImage(n *graph.Node) bool { return n.Archive == nil && n.File == nil && !n.Attachment() }

// postpone keeps each node that would go and for which waits holds, and reports whether there was one.
// What leads to it stays too, or a later collection would not know what it came for.
func (k *keepRun) postpone(waits func(*graph.Node) bool) bool {
	pending := slices.DeleteFunc(k.going(), func(n *graph.Node) bool { return !waits(n) })
	waiting := map[*graph.Node]bool{}
	for ; len(pending) > 0; pending = pending[1:] {
		if n := pending[0]; !waiting[n] {
			waiting[n] = true
			for _, e := range k.dependents[n] {
				pending = append(pending, e.From)
			}
		}
	}
	for n := range waiting {
		k.keep(n)
	}
	return len(waiting) > 0
}
