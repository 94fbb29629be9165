package mirror

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

// Derivation says how a chart's repository is known. A URL at Atoll stands for an upstream's, but
// Atoll serves both kinds of repository in both ways, so a session checks the kind.
type Derivation int

const (
	// Spelled means that the URL is the repository's own.
	Spelled Derivation = iota
	// Inferred means that the config, the host or the URL at Atoll tells the kind.
	Inferred
	// Guessed means that nothing does, and that it is taken for a classic repository.
	Guessed
)

// Upstream returns the repository that a URL in a user's file means, as the config spells it.
func Upstream(cfg *config.Config, repo naming.ChartRepo) (naming.ChartRepo, Derivation) {
	upstream, ok := cfg.Names().LocalRepo(repo)
	if !ok {
		return AsConfigured(cfg, repo), Spelled
	}
	if configured := configuredRepos(cfg, upstream.Name()); len(configured) > 0 {
		i := slices.IndexFunc(configured, func(other naming.ChartRepo) bool { return other.OCI() == repo.OCI() })
		return configured[max(i, 0)], Inferred
	}
	return upstream.AsKind(repo.OCI() || config.IsPublicRegistry(upstream.Host())), Inferred
}

// DependencyUpstream is [Upstream] for a dependency, whose URL is rewritten in one style for both kinds.
func DependencyUpstream(cfg *config.Config, repo naming.ChartRepo) (naming.ChartRepo, Derivation) {
	upstream, derived := Upstream(cfg, repo)
	switch {
	case derived == Spelled, IsConfigured(cfg, upstream), config.IsPublicRegistry(upstream.Host()):
		return upstream, derived
	case config.IsClassicHost(upstream.Host()):
		return upstream.AsKind(false), Inferred
	default:
		return upstream.AsKind(false), Guessed
	}
}

// CheckDerived returns an error unless got, which a URL at Atoll leads back to, is the upstream want.
func CheckDerived(cfg *config.Config, want, got naming.ChartRepo) error {
	lost := "that the upstream is " + want.String()
	switch {
	case want == got, AsConfigured(cfg, want) == got:
		return nil
	case want.URL().RawQuery != "":
		lost = "the query of " + want.String()
	case cfg.Upstreams[want.Host()].URL != nil && want.OCI() == got.OCI() && want.Host() == got.Host() && want.Path() == got.Path():
		return nil // the stand-in decides the scheme
	}
	return problem.New("", "its URL at Atoll does not tell %s", lost).
		Fix("for a sync to read these files, add the upstream's URL under aliases in the config")
}

// located returns name with the repository that really has the chart.
func (s *Session) located(ctx context.Context, name ChartName, want config.Versions) ChartName {
	if name.Derived != Spelled && name.HasUpstream() {
		name.Chart, _ = s.places.Do(name.Chart, func() (naming.Chart, error) { return s.locate(ctx, name, want), nil })
	}
	return name
}

// locate asks the store, and else the host. If neither knows better, the name stays, and its fetch says what is wrong.
func (s *Session) locate(ctx context.Context, name ChartName, want config.Versions) naming.Chart {
	if chart, ok := s.locateStored(ctx, name.Chart); ok {
		return chart
	}
	if config.IsPublicRegistry(name.Repo.Host()) {
		return name.Chart
	}
	offered, _, err := s.offeredVersions(ctx, name, want)
	if len(offered) > 0 || Temporary(err) {
		return name.Chart
	}
	other := name
	other.Repo = name.Repo.AsKind(!name.Repo.OCI())
	offered, _, err = s.offeredVersions(ctx, other, want)
	if len(offered) > 0 && err == nil || Temporary(err) {
		return other.Chart
	}
	return name.Chart
}

// locateStored goes by the stored versions. It takes no http:// from them, since a stranger's
// chart may have named that, and the user's login would go there in the clear.
func (s *Session) locateStored(ctx context.Context, chart naming.Chart) (naming.Chart, bool) {
	contents, err := s.store.Contents(ctx, chart.Stored())
	if err != nil || len(contents.Charts) == 0 {
		return chart, false
	}
	if !slices.ContainsFunc(contents.Charts, func(c *store.Chart) bool { return c.Record.FromUpstream() }) && s.cfg.Upstreams[chart.Repo.Host()].AllowPush {
		return naming.LocalChart(chart.Stored()), true
	}
	for _, c := range contents.Charts {
		if !c.Record.FromUpstream() || IsConfigured(s.cfg, chart.Repo) {
			continue
		}
		repo, err := naming.ParseChartRepo(c.Record.Chart.Repository)
		if err == nil && repo.Name() == chart.Repo.Name() && (repo.OCI() || repo.URL().Scheme == "https") {
			return naming.Chart{Repo: repo, Name: chart.Name}, true
		}
	}
	return chart, false
}

// explainName gives an error about a chart's upstream the remedy for a name that rewriting may have spoilt.
func (s *Session) explainName(name ChartName, err error) error {
	if err == nil || name.Derived == Spelled {
		return ExplainAddress(s.cfg, name.Repo.Host(), name.Repo.Path(), err)
	}
	return alsoFix(err, "a URL at Atoll names it, so if its upstream is not "+name.Repo.String()+", add the true URL under aliases")
}

// looksLikeHost matches a first segment at Atoll, and no version.
var looksLikeHost = regexp.MustCompile(`^(\d+(\.\d+){3}|[a-z0-9.-]+\.[a-z]{2,})([_:]\d+)?$`)

// ExplainAddress adds a remedy to err, which may be nil, if host and path look like a URL at an Atoll that cfg does not know.
func ExplainAddress(cfg *config.Config, host, path string, err error) error {
	path, _ = naming.CutOriginal(strings.TrimPrefix(path, "/"))
	if err == nil || !looksLikeHost.MatchString(naming.First(path)) || cfg.IsAddress(host) || config.IsPublicRegistry(host) {
		return err
	}
	return alsoFix(err, "if "+host+" is an Atoll that atoll rewrite has pointed this at, add it to addresses in the config")
}

func alsoFix(err error, remedy string) error {
	p := problem.Of(err)
	return p.Fix("%s", strings.TrimPrefix(p.Remedy+"; "+remedy, "; "))
}
