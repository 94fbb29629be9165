package push

import (
	"context"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// Repositories are those that a push of a bundle fills, by their names at Atoll. One may be listed several times.
type Repositories struct {
	Charts, Images []string
	Versions       map[string][]string // of each chart
	OCICharts      []string            // those whose upstream is a registry
}

// Contents verifies a bundle as [Bundle] does, and returns what it names.
func Contents(ctx context.Context, cfg *config.Config, file string) (Repositories, error) {
	opened, err := open(ctx, cfg, file, nil)
	if err != nil {
		return Repositories{}, err
	}
	defer opened.Close()
	repos := Repositories{Versions: map[string][]string{}}
	for _, m := range opened.Record.Manifests {
		if m.Chart == nil {
			continue
		}
		repos.Charts = append(repos.Charts, m.Repo)
		for _, tag := range m.Tags {
			repos.Versions[m.Repo] = append(repos.Versions[m.Repo], naming.Version(tag.Name))
		}
		if strings.HasPrefix(m.Chart.Repository, "oci://") {
			repos.OCICharts = append(repos.OCICharts, m.Repo)
		}
	}
	for _, m := range opened.Record.Manifests {
		if repos.Versions[m.Repo] == nil && !slices.ContainsFunc(m.TagNames(), naming.FileTag) {
			repos.Images = append(repos.Images, m.Repo)
		}
	}
	return repos, nil
}
