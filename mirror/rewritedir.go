package mirror

import (
	"fmt"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/chartfile"
)

// DirRewrite is what pointing the user's own chart at Atoll would do.
type DirRewrite struct {
	// Files are those that change, relative to the chart's folder.
	Files []string

	// Needs are the chart's remote dependencies.
	Needs []Need

	// Guessed holds the repositories of Needs that the chart names only by their place at
	// Atoll, which does not tell a classic repository from a registry.
	Guessed []string

	Warnings []string

	plan *chartfile.DirPlan
}

// RewriteDir plans the rewriting of the chart in dir for target, which is a
// [config.Style.Target]. It needs no store and no network, and writes nothing.
func RewriteDir(cfg *config.Config, dir, target string) (*DirRewrite, error) {
	before, err := chartfile.PlanDir(dir, func(_, repository string) string { return repository })
	if err != nil {
		return nil, err
	}
	resolver := needResolver{cfg: cfg, askHelm: true}
	needs, err := resolver.resolve(before.Needs, "")
	if err != nil {
		return nil, err
	}
	r := &DirRewrite{Needs: needs}
	for _, warning := range resolver.warnings {
		r.Warnings = append(r.Warnings, warning.Error())
	}
	if r.plan, err = chartfile.PlanDir(dir, pointAt(cfg, target, resolver.aliases)); err != nil {
		return nil, err
	}
	for _, need := range before.Needs {
		if _, rewritten := cfg.Names().LocalPath(need.Repository); rewritten {
			repo := unrewritten(cfg, need.Repository)
			if !slices.ContainsFunc(cfg.RepoCharts(), func(c config.Chart) bool { return c.Repo.String() == repo }) {
				r.Guessed = append(r.Guessed, repo)
			}
		}
	}
	for _, need := range needs {
		if classic := targetFor(cfg, target, need.Name); classic != target && len(r.plan.Edits) > 0 {
			r.Warnings = append(r.Warnings, fmt.Sprintf("an oci:// URL cannot carry the name %s, so that dependency points at %s; with a lock, Helm needs helm repo add for it", need.Name, classic))
		}
	}
	for _, edit := range r.plan.Edits {
		r.Files = append(r.Files, edit.Path)
	}
	for _, lock := range r.plan.StaleLocks {
		r.Warnings = append(r.Warnings, fmt.Sprintf("%s does not match its dependencies; run helm dependency update", lock))
	}
	return r, nil
}

// Apply writes the files. The zero value has none.
func (r *DirRewrite) Apply() error {
	if r.plan == nil {
		return nil
	}
	return r.plan.Apply()
}
