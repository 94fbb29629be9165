package doctor

import (
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// rewriting warns of http:// dependencies at an address that pods may use. With a lock, Helm builds only from
// repositories that were added, and Argo CD adds only https:// and oci:// ones: see getHelmDependencyRepos in its repo server.
func rewriting(cfg *config.Config) []Finding {
	classic := cfg.Rewrite == config.StyleClassic ||
		slices.ContainsFunc(cfg.Charts, func(c config.Chart) bool { return c.Rewrite == config.StyleClassic })
	plain := slices.IndexFunc(cfg.Addresses, func(a config.Address) bool { return a.Scheme == "http" && !naming.Loopback(a.Host) })
	if !classic || plain < 0 {
		return nil
	}
	return []Finding{checkConfig.warns("with rewrite: classic, Argo CD cannot build the dependencies of a chart with a lock from %s", cfg.Addresses[plain]).
		fix("if Argo CD uses that address, list it with https, or set rewrite: oci")}
}
