package view

import (
	"cmp"
	"context"
	"path"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

const (
	shownReasons = 20
	quickTrace   = 100 * time.Millisecond
)

// Why answers "Why is this here?" for a chart or an image.
type Why struct {
	NeededBy Some[sync.Reason] `json:"neededBy"`
	// Restricted means that the caller may not pull everything, and so is told of no line and no path.
	Restricted bool `json:"restricted,omitempty"`

	// Paths come from a reading of the whole config, which is under way if Tracing is set. They are then the last one's.
	Paths   []sync.NeedPath `json:"paths"`
	Tracing bool            `json:"tracing,omitempty"`
}

// OffPath returns the reasons that no path shows.
func (w Why) OffPath() []sync.Reason {
	return filter(w.NeededBy.Items, func(reason sync.Reason) bool {
		isStep := func(step sync.NeedStep) bool {
			return step.Name == reason.Carvel || reason.Chart != "" && step.Stored == reason.Chart && step.Version == reason.Version
		}
		return !slices.ContainsFunc(w.Paths, func(p sync.NeedPath) bool { return p.From == reason.Config || slices.ContainsFunc(p.Steps, isStep) })
	})
}

// why explains some manifests of a repository together, such as a platform's and the indexes that list it.
func (v *Views) why(ctx context.Context, repo string, manifests ...digest.Digest) (Why, error) {
	reasons, err := v.reasons(ctx, repo, manifests...)
	why := Why{NeededBy: v.shown(ctx, reasons), Restricted: restricted(ctx), Paths: []sync.NeedPath{}}
	if err != nil || why.Restricted {
		return why, err
	}
	paths, current := v.paths(ctx)
	why.Tracing = !current
	for _, d := range manifests {
		for _, p := range paths[store.Ref{Repo: repo, Digest: d}] {
			p.From = v.local(p.From)
			why.Paths = append(why.Paths, p)
		}
	}
	return why, nil
}

// paths takes a new reading of the config where that is quick. Else one from after the last sync will do, so that
// a person can go from page to page without a wait. One that fails has no paths, and the overview says why.
func (v *Views) paths(ctx context.Context) (_ map[store.Ref][]sync.NeedPath, current bool) {
	wait := v.isSmall(ctx)
	since := v.lastSync().Finished
	if wait && v.trace.peek().took() < quickTrace {
		since = time.Now()
	}
	last, current := v.trace.get(ctx, since, wait)
	return cmp.Or(last.value, &sync.Traced{}).Paths, current
}

func (v *Views) reasons(ctx context.Context, repo string, manifests ...digest.Digest) (all []sync.Reason, err error) {
	for _, d := range manifests {
		ref := store.Ref{Repo: repo, Digest: d}
		recorded, err := v.inspector.Reasons(ctx, ref, v.lastSync())
		if err != nil {
			return nil, err
		}
		declared, err := v.declaringParents(ctx, ref)
		if err != nil {
			return nil, err
		}
		all = append(all, slices.Concat(recorded, declared)...)
	}
	seen := map[sync.Reason]bool{}
	return filter(all, func(reason sync.Reason) bool {
		isNew := !seen[reason]
		seen[reason] = true
		return isNew
	}), nil
}

// declaringParents returns the charts for which Helm would take ref, though no record says so:
// a pushed chart has none, and a range may take in a version that came after its parent.
func (v *Views) declaringParents(ctx context.Context, ref store.Ref) (parents []sync.Reason, err error) {
	contents, err := v.store.Contents(ctx, ref.Repo)
	if err != nil || len(contents.Charts) == 0 {
		return nil, err
	}
	charts, err := v.store.Catalog.Charts(ctx)
	if err != nil {
		return nil, err
	}
	var roots []*graph.Root
	for _, c := range charts {
		if declaresUnrecorded(c, path.Base(ref.Repo)) {
			roots = append(roots, &graph.Root{Edge: graph.Edge{Repo: c.Repo, Version: c.Metadata.Version}})
		}
	}
	g, err := graph.Walk(ctx, v.mirror.Stored(), roots, graph.Only(graph.Dependency))
	for _, e := range g.Dependents()[g.Node(ref)] {
		parents = append(parents, sync.Reason{Chart: e.From.Repo, Version: e.From.Version})
	}
	return parents, err
}

func declaresUnrecorded(c *store.Chart, name string) bool {
	for _, d := range c.Metadata.Dependencies {
		if d != nil && naming.Segment(d.Name) == name && (!c.Record.FromUpstream() || !naming.FullVersion(d.Version)) {
			return true
		}
	}
	return false
}

func (v *Views) shown(ctx context.Context, reasons []sync.Reason) Some[sync.Reason] {
	reasons = filter(reasons, func(reason sync.Reason) bool { return v.mayKnow(ctx, reason) })
	for i := range reasons {
		reasons[i].Config = v.local(reasons[i].Config)
	}
	return someOf(reasons, shownReasons)
}
