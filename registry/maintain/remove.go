package maintain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Removal names what a person wants gone, whatever its origin.
type Removal struct {
	Targets []store.Ref
	// Leftovers are what a removal that was killed meant to take. They go unless they are needed again.
	Leftovers []store.Ref
	// Recursive also takes the dependencies and images that only the targets need.
	Recursive bool
	Needs     Needs
	DryRun    bool
	// Begin is told what will go, before any of it does.
	Begin func([]store.Ref) error
}

// Removed is what a [Removal] took, or in a dry run would take. Its lists are never nil.
type Removed struct {
	DryRun bool     `json:"dryRun,omitempty"`
	Names  []string `json:"removed"`
	// Unneeded is what stays only because the removal was not recursive.
	Unneeded []string `json:"unneeded"`
	// Size is that of the blobs that are now left to [Collect].
	Size int64 `json:"size"`
}

// Remove stops serving the targets, with their platforms, signatures and variants.
// It takes nothing if any of them is needed by something that stays.
func Remove(ctx context.Context, s *store.Store, r Removal) (*Removed, error) {
	turn, err := s.Maintain(ctx)
	if err != nil {
		return nil, err
	}
	defer turn.End()
	began := time.Now()
	p, err := newPlan(ctx, s, turn, r.Needs)
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(p.checkSound(ctx, "removed"), p.checkRecords("removed")); err != nil {
		return nil, err
	}
	going, err := p.removable(r, r.Recursive)
	if err != nil {
		return nil, err
	}
	unneeded, _ := p.removable(r, true) // it keeps no more
	unneeded = slices.DeleteFunc(unneeded, func(n *graph.Node) bool { return slices.Contains(going, n) })
	removed, err := turn.UnlessUsed(digestsOf(going), began, func() error {
		if r.DryRun {
			return nil
		}
		return p.removeAll(ctx, r, going)
	})
	if err != nil {
		return nil, err
	}
	if !removed {
		return nil, problem.New("", "nothing was removed: a sync, an import, an export or a push is using some of it").Fix("run this again afterwards")
	}
	return &Removed{DryRun: r.DryRun, Names: topNames(going), Unneeded: topNames(unneeded), Size: p.release(going, p.users())}, nil
}

func (p *plan) removeAll(ctx context.Context, r Removal, nodes []*graph.Node) error {
	refs := refsOf(nodes)
	notes, err := p.importNotes(ctx)
	if err != nil {
		return err
	}
	if err := r.Begin(refs); err != nil {
		return err
	}
	if err := p.removeForGood(ctx, nodes, notes); err != nil {
		return err
	}
	p.store.Pulls.Forget(ctx, refs)
	repos := map[string]bool{}
	for _, ref := range refs {
		repos[ref.Repo] = true
	}
	for repo := range repos {
		if err := p.turn.DropIfEmpty(ctx, repo); err != nil {
			return err
		}
	}
	return nil
}

// importNotes returns the names under which each manifest was imported.
func (p *plan) importNotes(ctx context.Context) (map[store.Ref][]store.Import, error) {
	notes, err := p.store.Imports.List(ctx)
	byRef := map[store.Ref][]store.Import{}
	for _, note := range notes {
		ref := store.Ref{Repo: note.Repo, Digest: note.Digest}
		byRef[ref] = append(byRef[ref], note)
	}
	return byRef, err
}

// removeForGood removes nodes in their order, and leaves no note by which verify would miss them.
func (p *plan) removeForGood(ctx context.Context, nodes []*graph.Node, notes map[store.Ref][]store.Import) error {
	for _, deletion := range deletionsOf(nodes) {
		for _, note := range notes[deletion.Ref] {
			if err := p.turn.ForgetImport(ctx, note); err != nil {
				return err
			}
		}
		if err := p.turn.Remove(ctx, deletion); err != nil {
			return err
		}
	}
	return nil
}

// deletionsOf returns nodes as the store takes them for removal.
func deletionsOf(nodes []*graph.Node) []store.Deletion {
	isPart := graph.Parts(nodes)
	deletions := make([]store.Deletion, len(nodes))
	for i, n := range nodes {
		deletions[i] = store.Deletion{Ref: n.Ref, Part: isPart[n]}
	}
	return deletions
}

// removable returns the nodes that r takes, each before all that it leads to.
func (p *plan) removable(r Removal, recursive bool) (going []*graph.Node, err error) {
	reached := map[*graph.Node]bool{}
	named := map[*graph.Node]bool{} // the targets, with their parts
	for _, ref := range r.Targets {
		if !p.served[ref] {
			return nil, fmt.Errorf("%s: %w", ref, store.ErrNotFound)
		}
		p.graph.Node(ref).Reach(named, toPart)
	}
	leftover := map[store.Ref]bool{}
	for _, ref := range slices.Concat(r.Targets, r.Leftovers) {
		if p.served[ref] {
			leftover[ref] = true
			going = append(p.reach(p.graph.Node(ref), reached), going...)
		}
	}

	kept := map[*graph.Node]bool{}
	keptBy := map[*graph.Node]*problem.Error{}
	for _, root := range r.Needs.Selected {
		for _, n := range p.reachRoot(root, kept) {
			keptBy[n] = problem.New("", "%s asks for it", root.By).Fix("change that first")
		}
	}
	wanted := r.Needs.wanted()
	tagged := slices.DeleteFunc(slices.Clone(p.nodes), func(n *graph.Node) bool { return !n.HasOwnTag() })
	for _, n := range slices.Concat(tagged, p.nodes) { // a refusal names the first, and a tag says more than a digest
		wantedAlone := wanted[n] || recordedAsWanted(n)
		asked := slices.Contains(r.Targets, n.Ref) || named[n] && !n.HasOwnTag()
		unwanted := reached[n] && !wantedAlone && (recursive || named[n] || leftover[n.Ref])
		if asked || unwanted {
			continue
		}
		for _, needed := range p.reach(n, kept) {
			keptBy[needed] = problem.New("", "%s needs it", n.Names()[0]).Fix("name that too")
		}
	}
	for _, ref := range r.Targets {
		if target := p.graph.Node(ref); kept[target] {
			return nil, fmt.Errorf("nothing was removed: %s stays, since %w", target.Names()[0], keptBy[target])
		}
	}
	return slices.DeleteFunc(going, func(n *graph.Node) bool { return kept[n] }), nil
}

// topNames returns the sorted names of the nodes that are no mere part of another of them.
func topNames(nodes []*graph.Node) []string {
	isPart := graph.Parts(nodes)
	names := []string{}
	for _, n := range nodes {
		if !isPart[n] || n.HasOwnTag() {
			names = append(names, n.Names()...)
		}
	}
	slices.Sort(names)
	return names
}
