package mirror

import (
	"maps"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// AsConfigured returns the config's spelling of a repository, which may hold a token.
func AsConfigured(cfg *config.Config, repo naming.ChartRepo) naming.ChartRepo {
	for _, other := range configuredRepos(cfg, repo.Name()) {
		if other.OCI() == repo.OCI() {
			return other
		}
	}
	return repo
}

// IsConfigured reports whether the config names repo as a chart repository.
func IsConfigured(cfg *config.Config, repo naming.ChartRepo) bool {
	return len(configuredRepos(cfg, repo.Name())) > 0
}

// configuredRepos returns those of the config's repositories that Atoll serves under name.
func configuredRepos(cfg *config.Config, name string) []naming.ChartRepo {
	return slices.DeleteFunc(allConfiguredRepos(cfg), func(repo naming.ChartRepo) bool { return repo.Name() != name })
}

func allConfiguredRepos(cfg *config.Config) (repos []naming.ChartRepo) {
	for _, chart := range cfg.RepoCharts() {
		repos = append(repos, chart.Repo)
	}
	for _, alias := range slices.Sorted(maps.Keys(cfg.Aliases)) {
		repos = append(repos, cfg.Aliases[alias])
	}
	return repos
}
