package mirror

import (
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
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
	if !ok || mayBePushed(cfg, upstream) {
		return AsConfigured(cfg, repo), Spelled
	}
	if configured := configuredRepos(cfg, upstream.Name()); len(configured) > 0 {
		i := slices.IndexFunc(configured, func(other naming.ChartRepo) bool { return other.OCI() == repo.OCI() })
		return configured[max(i, 0)], Inferred
	}
	return upstream.AsKind(repo.OCI() || config.IsPublicRegistry(upstream.Host())), Inferred
}

// mayBePushed reports whether repo's host takes pushes at Atoll, and the config names no repository in it or above it.
func mayBePushed(cfg *config.Config, repo naming.ChartRepo) bool {
	overlaps := func(other naming.ChartRepo) bool {
		return strings.HasPrefix(other.Name()+"/", repo.Name()+"/") || strings.HasPrefix(repo.Name()+"/", other.Name()+"/")
	}
	return cfg.Upstreams[repo.Host()].AllowPush && !slices.ContainsFunc(allConfiguredRepos(cfg), overlaps)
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
