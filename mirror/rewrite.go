package mirror

import (
	"net/url"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// pointAt returns the rewriting rule: a repository becomes its name at Atoll, behind
// target. Local folders, and aliases with no known meaning, are left alone.
func pointAt(cfg *config.Config, target string, aliases map[string]string) func(repository string) string {
	_, address, _ := strings.Cut(target, "://")
	return func(repository string) string {
		meant := repository
		if known, ok := aliases[repository]; ok {
			meant = known
		}
		u, err := url.Parse(meant)
		if err != nil || u.Scheme == "file" {
			return repository
		}
		if strings.EqualFold(u.Host, address) || cfg.IsAddress(u.Host) {
			return target + strings.TrimRight(u.Path, "/")
		}
		repo, err := naming.ParseChartRepo(meant)
		if err != nil {
			return repository
		}
		return target + "/" + repo.Name()
	}
}
