package mirror

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/yamledit"
	"github.com/atoll/atoll/mirror/internal/chartfile"
)

// DirRewrite is what pointing the user's own chart at Atoll would do.
type DirRewrite struct {
	// Edits holds the files that change, relative to the chart's folder.
	Edits []yamledit.Edit

	// Needs are the chart's remote dependencies.
	Needs []Need

	Warnings []string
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
	rule := pointOwnAt(cfg, target, resolver.aliases)
	plan, err := chartfile.PlanDir(dir, rule)
	if err != nil {
		return nil, err
	}
	r := &DirRewrite{Edits: plan.Edits, Needs: needs}
	for _, warning := range resolver.warnings {
		r.warn("%v", warning)
	}
	for _, need := range before.Needs {
		url := rule(need.Name, need.Repository)
		if url != need.Repository {
			r.checkChange(cfg, target, need.Name, cmp.Or(resolver.aliases[need.Repository], need.Repository), url)
		}
		if need.LockedRepository != "" && !need.Optional && strings.HasPrefix(url, "http://") {
			r.warn("dependency %s is locked at a classic repository on plain HTTP, so helm dependency build needs helm repo add first, and Argo CD cannot build it; "+
				"rewrite it with --to oci://%s", need.Name, AddressOf(cfg, target).Host)
		}
	}
	for _, lock := range plan.StaleLocks {
		r.warn("%s does not match its dependencies; run helm dependency update", lock)
	}
	return r, nil
}

func (r *DirRewrite) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// checkChange warns of what a dependency loses when its repository changes.
func (r *DirRewrite) checkChange(cfg *config.Config, target, name, from, to string) {
	if classic := targetFor(cfg, target, name); classic != target {
		r.warn("an oci:// URL cannot carry the name %s, so that dependency points at %s; with a lock, Helm needs helm repo add for it", name, classic)
	}
	// The rule changes only what is a URL, and makes one.
	old, _ := naming.ParseChartRepo(from)
	rewritten, _ := naming.ParseChartRepo(to)
	want, _ := DependencyUpstream(cfg, old)
	got, derived := DependencyUpstream(cfg, rewritten)
	if derived == Guessed && want.OCI() { // a sync finds that out
		got = got.AsKind(true)
	}
	if err := CheckDerived(cfg, want, got); err != nil && !cfg.IsAddress(want.Host()) {
		r.warn("dependency %s: %v", name, err)
	}
}

// pointOwnAt is [pointAt] for a chart that a sync may read again, so a classic URL keeps the upstream's spelling.
func pointOwnAt(cfg *config.Config, target string, aliases map[string]string) chartfile.Rule {
	rule := pointAt(cfg, target, aliases)
	return func(name, repository string) string {
		url := rule(name, repository)
		repo, err := naming.ParseChartRepo(cmp.Or(aliases[repository], repository))
		upstream, derived := Upstream(cfg, repo)
		isLocal := derived == Spelled && cfg.IsAddress(repo.Host())
		if url == repository || err != nil || isLocal || strings.HasPrefix(url, "oci://") {
			return url
		}
		return strings.TrimSuffix(url, upstream.Name()) + upstream.Served(false)
	}
}
