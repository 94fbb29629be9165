package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// Removal names what a person wants gone, whatever its origin.
type Removal struct {
	Targets []Ref

	// Recursive also takes the dependencies and images that only the targets need.
	Recursive bool

	// Keep is what the config selects. It stays, with all that it needs.
	Keep []Ref

	DryRun bool
}

// Removed is what a [Removal] took, or in a dry run would take. Its lists are never nil.
type Removed struct {
	DryRun bool     `json:"dryRun,omitempty"`
	Names  []string `json:"removed"`

	// Unneeded is what stays only because the removal was not recursive.
	Unneeded []string `json:"unneeded"`

	// Size is that of the blobs that are now left to [Store.Collect].
	Size int64 `json:"size"`
}

// Remove stops serving the targets, with their platforms, signatures and rewritten copies.
// It takes nothing if any of them is needed by something that stays.
func (s *Store) Remove(ctx context.Context, r Removal) (*Removed, error) {
	if s.maintenance.Acquire(ctx, 1) != nil {
		return nil, context.Cause(ctx)
	}
	defer s.maintenance.Release(1)
	plan, err := s.planGC(ctx, Policy{Before: time.Now()})
	if err != nil {
		return nil, err
	}
	doomed, err := plan.removable(r)
	if err != nil {
		return nil, err
	}
	unneeded, _ := plan.removable(Removal{Targets: r.Targets, Keep: r.Keep, Recursive: true}) // it keeps no more
	unneeded = slices.DeleteFunc(unneeded, func(n *node) bool { return slices.Contains(doomed, n) })
	c := &collection{Store: s, plan: plan, Collected: Collected{DryRun: r.DryRun}}
	if err := c.removeAll(ctx, doomed); err != nil {
		return nil, err
	}
	return &Removed{DryRun: r.DryRun, Names: topNames(doomed), Unneeded: topNames(unneeded), Size: plan.release(unit{nodes: doomed})}, nil
}

// removable returns the nodes that r takes, each before all that it owns or needs.
func (sv *survey) removable(r Removal) (doomed []*node, err error) {
	nodes := sv.sorted()
	if i := slices.IndexFunc(nodes, func(n *node) bool { return n.recordDamaged }); i >= 0 {
		return nil, fmt.Errorf("nothing was removed: the record of %s cannot be read, so what that needs is not known; run atoll check --repair", nodes[i].names()[0])
	}
	var targets []*node
	for _, ref := range r.Targets {
		target := sv.nodes[digestKey{ref.Repo, ref.Digest}]
		if target == nil {
			return nil, fmt.Errorf("%s@%s: %w", ref.Repo, ref.Digest, ErrNotFound)
		}
		targets = append(targets, target)
	}
	reached, parts := map[*node]bool{}, map[*node]bool{}
	for _, target := range targets {
		doomed = append(target.reach(reached), doomed...)
		target.markParts(parts)
	}

	// keptBy holds, for each node that stays, the reason.
	keptBy, kept := map[*node]string{}, map[*node]bool{}
	keep := func(n *node, reason string) {
		for _, needed := range n.reach(kept) {
			keptBy[needed] = reason
		}
	}
	for _, ref := range r.Keep {
		if n := sv.nodes[digestKey{ref.Repo, ref.Digest}]; n != nil {
			keep(n, "the config, its lock or a pushed chart asks for it; change that first")
		}
	}
	for _, n := range nodes {
		if !reached[n] || !parts[n] && (!r.Recursive || n.wantedAlone()) {
			keep(n, n.names()[0]+" needs it; name that too")
		}
	}
	for _, target := range targets {
		if kept[target] {
			return nil, fmt.Errorf("nothing was removed: %s stays, since %s", target.names()[0], keptBy[target])
		}
	}
	return slices.DeleteFunc(doomed, func(n *node) bool { return kept[n] }), nil
}

func (n *node) markParts(parts map[*node]bool) {
	if !parts[n] {
		parts[n] = true
		for _, part := range n.owns {
			part.markParts(parts)
		}
	}
}

// wantedAlone reports whether n is known to be more than what another chart needs. Only a
// chart that was asked for by name has its images recorded.
func (n *node) wantedAlone() bool {
	return n.record.Origin == Pushed || n.record.Chart != nil && len(n.record.Chart.Images) > 0
}

func (c *collection) removeAll(ctx context.Context, nodes []*node) error {
	removed, err := c.unlessUsed(unit{nodes: nodes}.digests(), func() error {
		var gone []digestKey
		for _, n := range nodes {
			if err := c.removeForGood(ctx, n); err != nil {
				return err
			}
			gone = append(gone, n.digestKey)
		}
		_ = c.savePulls(ctx, gone) // a time that is left over does no harm
		return nil
	})
	if err == nil && !removed {
		return errors.New("nothing was removed: a sync, an import, an export or a push is using some of it; run this again afterwards")
	}
	return err
}

// removeForGood leaves no note by which verify would miss n, and no empty repository in the catalog.
func (s *Store) removeForGood(ctx context.Context, n *node) error {
	if err := s.forgetImports(ctx, n.digestKey, n.tags); err != nil {
		return err
	}
	if err := s.removeManifest(ctx, n.digestKey, n.tags); err != nil {
		return err
	}
	return s.dropIfEmpty(ctx, n.repo)
}

// topNames returns the sorted names of the nodes that are no mere part of another of them.
func topNames(nodes []*node) []string {
	owned := map[*node]bool{}
	for _, n := range nodes {
		for _, part := range n.owns {
			owned[part] = owned[part] || part != n
		}
	}
	names := []string{}
	for _, n := range nodes {
		if !owned[n] || n.hasOwnTag() {
			names = append(names, n.names()...)
		}
	}
	slices.Sort(names)
	return names
}
