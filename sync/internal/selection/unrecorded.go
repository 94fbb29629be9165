package selection

import (
	"context"
	"errors"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// unrecordedState is where the store keeps the [Unrecorded] that bundles have brought.
const unrecordedState = "unrecorded"

// Unrecorded is the warning of an operator that has no stored chart whose record could carry it:
// one in plain manifests, or in a local chart.
type Unrecorded struct {
	Warning problem.Error `json:"warning"`
	// Repos hold those of its pods' images that are not excused. A custom resource has none.
	Repos []string `json:"repos,omitempty"`
}

// concerns reports whether the operator is a part of what has these repositories.
func (u Unrecorded) concerns(repos map[string]bool) bool {
	return len(u.Repos) == 0 || slices.ContainsFunc(u.Repos, func(repo string) bool { return repos[repo] })
}

// Unrecorded returns the operators' warnings for sel's sources and local charts, and those that were imported. roots
// are the roots of sel and of the imports.
func (p *Planner) Unrecorded(ctx context.Context, sel *Selection, roots []*graph.Root) (own, imported []Unrecorded, err error) {
	own = slices.Concat(p.unrecordedObjects(sel, roots), unrecordedLocalCharts(roots))
	if err := loadState(ctx, p.Store(), unrecordedState, &imported); err != nil {
		return nil, nil, err
	}
	repos := map[string]bool{}
	for _, root := range roots {
		repos[root.Repo] = repos[root.Repo] || root.By == ByImport
	}
	imported = slices.DeleteFunc(imported, func(u Unrecorded) bool {
		isOwn := slices.ContainsFunc(own, func(other Unrecorded) bool { return other.Warning.Error() == u.Warning.Error() })
		return isOwn || !u.concerns(repos)
	})
	return own, imported, nil
}

// unrecordedObjects returns the warnings for operators in plain manifests. It leaves out each object's file, whose
// path means nothing on the other side.
func (p *Planner) unrecordedObjects(sel *Selection, roots []*graph.Root) (all []Unrecorded) {
	names := p.Config().Names()
	for _, operator := range sel.Operators() {
		u := Unrecorded{Warning: *problem.Of(operator.Err).About("an exporter's source")}
		for _, image := range operator.Images {
			ref, _ := names.Rendered(image) // what is no reference has no root
			repo := names.Repository(ref)
			isNeeded := func(root *graph.Root) bool { return root.Repo == repo && root.Image != nil && root.Image.Excuse == "" }
			if slices.ContainsFunc(roots, isNeeded) {
				u.Repos = append(u.Repos, repo)
			}
		}
		all = append(all, u)
	}
	return all
}

func unrecordedLocalCharts(roots []*graph.Root) (all []Unrecorded) {
	for _, root := range roots {
		i := slices.IndexFunc(root.Needs.Warnings, IsUnrecorded)
		if root.Repo != "" || i < 0 {
			continue
		}
		u := Unrecorded{Warning: *root.Needs.Warnings[i].About(root.Subject)}
		for _, image := range root.Needs.Images {
			if repo, _, err := image.Place(); err == nil && image.Essential() && image.Excuse == "" {
				u.Repos = append(u.Repos, repo)
			}
		}
		all = append(all, u)
	}
	return all
}

// IsUnrecorded reports whether a warning is of images that no render shows.
func IsUnrecorded(p *problem.Error) bool { return p.Kind == problem.Unrecorded }

// ReportUnrecorded adds a warning for each of all.
func ReportUnrecorded(to *report.Collector, all []Unrecorded) {
	for _, u := range all {
		to.Warn(u.Warning.Subject, u.Warning.About(""))
	}
}

// ImportUnrecorded stores the warnings of a bundle that has these repositories, in place of the earlier ones that
// concern them. So a bundle of other content, from another exporter, ends no operator's warning.
func ImportUnrecorded(ctx context.Context, s *store.Store, later []Unrecorded, repos map[string]bool) error {
	var all []Unrecorded
	err := loadState(ctx, s, unrecordedState, &all)
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return err
	}
	if len(all)+len(later) == 0 && err == nil {
		return nil
	}
	all = slices.DeleteFunc(all, func(u Unrecorded) bool { return u.concerns(repos) })
	return s.State.Save(ctx, unrecordedState, append(all, later...))
}
