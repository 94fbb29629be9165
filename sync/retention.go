package sync

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/sync/internal/selection"
)

// needsOf tells the collector and a removal who wants what. It errs on the side of keeping:
// what the config selects counts even if it is not complete, both with its lock and without,
// and so does all of the last sync. While a source cannot be read or a chart rendered, so does all
// that the sources named before.
func needsOf(ctx context.Context, m *mirror.Mirror, last *Report) (needs maintain.Needs, err error) {
	began := time.Now()
	cfg := m.Config()
	m.Store().Reread()
	sel, err := retainedSelection(ctx, m, cfg.Lock)
	if err != nil {
		return needs, err
	}
	planner := selection.NewPlanner(m.Saving())
	roots, err := planner.All(ctx, sel)
	if err != nil {
		return needs, err
	}
	needs = maintain.Needs{
		Source:          m.Stored(),
		Filter:          graph.Filter{Repository: cfg.Names().Repository, NeedsSignature: m.Signatures().Applies},
		ImmutableTags:   cfg.ImmutableTags,
		Discover:        planner.Discover,
		CheckSignatures: m.Signatures().CheckGraph,
	}
	for _, root := range roots {
		switch {
		case root.Incidental:
		case root.Unselected || root.By == selection.ByImport:
			needs.Others = append(needs.Others, root)
		default:
			root.Digest = cmp.Or(root.Digest, root.Pin) // wherever its tag is
			needs.Selected = append(needs.Selected, root)
		}
	}
	if sel.Lock != nil {
		unlocked, err := retainedSelection(ctx, m, "")
		if err != nil {
			return needs, err
		}
		needs.Selected = append(needs.Selected, planner.Selected(ctx, unlocked)...)
	}
	if sel.MayBeIncomplete() || slices.ContainsFunc(needs.Selected, unrendered) {
		needs.Selected = append(needs.Selected, selection.KeptRoots(cfg.Names(), sel.Synced.Kept, "a source that cannot be read in full")...)
	}
	isUnrenderedLocal := func(root *graph.Root) bool { return root.Repo == "" && unrendered(root) }
	needs.Doubtful = sel.MayBeIncomplete() || slices.ContainsFunc(needs.Selected, isUnrenderedLocal)
	if last != nil {
		needs.Selected = append(needs.Selected, selection.KeptRoots(cfg.Names(), selection.KeptOf(last), "the last sync")...)
	}
	return needs, m.Store().UnavailableSince(began) // what could not be read would not be kept
}

// addKeepRules adds the rules of gc.keep to a policy, and tells it whether an import is unfinished.
func addKeepRules(ctx context.Context, m *mirror.Mirror, policy *maintain.Policy) error {
	if len(m.Config().GC.Keep) == 0 {
		return nil
	}
	unfinished, err := selection.LoadUnfinished(ctx, m.Store())
	policy.Keep = m.Config().KeepRuleFor
	policy.Importing = len(unfinished) > 0
	return err
}

// unrendered reports whether root is a stored chart or the user's own, and what it needs is not known.
func unrendered(root *graph.Root) bool {
	isOwn := root.Repo == ""
	return (root.Version != "" || isOwn) && !root.Needs.Known() && !root.Recorded
}

// retainedSelection returns the config's selection with no version marked as withheld, so that the stored version is
// kept in its place.
func retainedSelection(ctx context.Context, m *mirror.Mirror, lock string) (*selection.Selection, error) {
	sel, err := selection.Of(m.Config(), lock)
	if err == nil {
		sel.Synced, err = selection.LoadSyncedWithKept(ctx, m.Store())
	}
	return sel, err
}
