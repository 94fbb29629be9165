package record

import (
	"context"
	"path"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// chartRepos finds the upstream of a chart that is not stored. Atoll serves both kinds of
// repository in both ways, so how a client asked is only a hint.
type chartRepos struct {
	cfg    *config.Config
	byName map[string]naming.ChartRepo
}

// knownRepos returns those that the config and the stored charts name.
func knownRepos(ctx context.Context, a *mirror.Archives) (chartRepos, error) {
	r := chartRepos{cfg: a.Config(), byName: map[string]naming.ChartRepo{}}
	charts, err := a.Store().Catalog.Charts(ctx)
	for _, c := range charts {
		if c.Record.FromUpstream() {
			for _, dependency := range c.Record.Chart.Dependencies {
				r.add(dependency.Repository)
			}
			r.add(c.Record.Chart.Repository)
		}
	}
	for _, repo := range r.cfg.Aliases {
		r.add(repo.String())
	}
	for _, chart := range r.cfg.RepoCharts() {
		r.add(chart.Repo.String())
	}
	return r, err
}

func (r chartRepos) add(url string) {
	if repo, err := naming.ParseChartRepo(url); err == nil {
		r.byName[repo.Name()] = repo
	}
}

func (r chartRepos) of(pull store.NamedPull) (repo naming.ChartRepo, isGuess bool, err error) {
	folder := path.Dir(pull.Repo)
	if repo, known := r.byName[folder]; known {
		return repo, false, nil
	}
	host, _ := r.cfg.Names().Upstream(folder)
	_, rest, _ := strings.Cut(folder, "/")
	// Only a registry is asked for a digest.
	isRegistry := config.IsPublicRegistry(host) || naming.IsDigest(pull.Reference)
	switch {
	case isRegistry || pull.Folder == "" && !config.IsClassicHost(host):
		repo, err = naming.ParseChartRepo("oci://" + host + "/" + rest)
	case pull.Folder != "" && pull.Folder != folder:
		_, spelled, _ := strings.Cut(pull.Folder, "/")
		repo, err = naming.ParseChartRepo("https://" + host + "/" + spelled)
	default:
		repo, err = naming.ParseChartRepo("https://" + host + "/" + r.cfg.OnDemand.UpstreamPath(folder))
	}
	return repo, !isRegistry, err
}
