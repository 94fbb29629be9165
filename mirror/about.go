package mirror

import (
	"context"
	"encoding/json"
	"strings"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/sniff"
	"github.com/atoll/atoll/registry/store"
)

// maxReadme is how much of a README is shown.
const maxReadme = 256 << 10

// About is what only a chart's archive tells of it.
type About struct {
	// Readme is valid UTF-8. ReadmeCut means that it is only the first 256 KiB.
	Readme    string
	ReadmeCut bool

	// Rewritten holds the repository that the variant has in place of each of the original's.
	Rewritten map[string]string
}

// About reads a stored chart, as it is served at an address. It makes no variant.
func (a *Archives) About(ctx context.Context, c *store.Chart, address config.Address) (about About, err error) {
	err = a.withStored(ctx, c.Repo, c.Archive, func(archive []byte) (err error) {
		about, err = a.about(archive, c.Record, c.Style(a.cfg).Target(address))
		return err
	})
	return about, err
}

func (a *Archives) about(archive []byte, record store.Record, target string) (about About, err error) {
	readme, err := chartfile.Readme(archive)
	text := sniff.Text(readme[:min(len(readme), maxReadme)])
	about.Readme = strings.ToValidUTF8(string(text), "\uFFFD")
	about.ReadmeCut = len(readme) > maxReadme
	if err != nil || target == "" || !record.Rewritten() {
		return about, err
	}

	file, err := chartfile.Read(archive)
	if err != nil {
		return about, err
	}
	about.Rewritten = map[string]string{}
	point := pointAt(a.cfg, target, record.Chart.Aliases)
	for _, need := range file.Needs {
		if to := point(need.Name, need.Repository); to != need.Repository {
			about.Rewritten[withoutSecrets(need.Repository)] = to
		}
	}
	return about, nil
}

// withoutSecrets drops the login and the query that a repository's URL may hold.
func withoutSecrets(repository string) string {
	if repo, err := naming.ParseChartRepo(repository); err == nil {
		return repo.String()
	}
	return repository
}

// maxShownSize bounds the files of a chart that stay in memory while a client reads them.
const maxShownSize = 8 << 20

// Values returns a stored chart's values.yaml, or nil if it has none.
func (a *Archives) Values(ctx context.Context, c *store.Chart) (values []byte, err error) {
	err = a.withStored(ctx, c.Repo, c.Archive, func(archive []byte) (err error) {
		values, err = chartfile.Values(archive)
		return checkShown(len(values), err)
	})
	return values, err
}

// Templates returns a stored chart's own templates, and its values as JSON.
func (a *Archives) Templates(ctx context.Context, c *store.Chart) (templates []*chart.File, values json.RawMessage, err error) {
	err = a.withStored(ctx, c.Repo, c.Archive, func(archive []byte) (err error) {
		templates, values, err = chartfile.Templates(archive)
		size := 0
		for _, file := range templates {
			size += len(file.Name) + len(file.Data)
		}
		return checkShown(size, err)
	})
	return templates, values, err
}

func checkShown(size int, err error) error {
	const remedy = "download the chart's archive instead"
	switch {
	case err != nil:
		return problem.New(problem.InvalidChart, "%w", err).Fix(remedy)
	case size > maxShownSize:
		return problem.New(problem.InvalidChart, "these files are larger than the limit of %d MiB", maxShownSize>>20).Fix(remedy)
	default:
		return nil
	}
}
