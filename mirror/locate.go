package mirror

import (
	"context"
	"regexp"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// located returns name with the repository that really has the chart.
func (s *Session) located(ctx context.Context, name ChartName, want config.Versions) ChartName {
	if name.Derived != Spelled {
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
	if err != nil || IsConfigured(s.cfg, chart.Repo) {
		return chart, false
	}
	for _, c := range contents.Charts {
		if !c.Record.FromUpstream() {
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
