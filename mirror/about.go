package mirror

import (
	"context"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/store"
)

// maxReadme is how much of a README is told.
const maxReadme = 256 << 10

// About is what only a chart's archive tells of it.
type About struct {
	// Readme is valid UTF-8. ReadmeCut means that it is only the first 256 KiB.
	Readme    string
	ReadmeCut bool

	// Rewritten holds the repository that the copy has in place of each of the original's.
	Rewritten map[string]string
}

// About reads a stored chart, as it is served at a [config.Style.Target]. It makes no copy.
func (m *Mirror) About(ctx context.Context, c *store.Chart, target string) (about About, err error) {
	if err := m.archives.Acquire(ctx, 1); err != nil {
		return about, err
	}
	defer m.archives.Release(1)
	archive, err := m.store.ReadBlob(ctx, c.Repo, c.Archive, chartfile.MaxSize)
	if err != nil {
		return about, err
	}
	readme, err := chartfile.Readme(archive)
	about.Readme = strings.ToValidUTF8(strings.TrimPrefix(string(readme[:min(len(readme), maxReadme)]), "\uFEFF"), "\uFFFD")
	about.ReadmeCut = len(readme) > maxReadme
	if err != nil || target == "" || c.Record.Chart == nil || len(c.Record.Chart.Dependencies) == 0 {
		return about, err
	}

	file, err := chartfile.Read(archive)
	if err != nil {
		return about, err
	}
	about.Rewritten = map[string]string{}
	point := pointAt(m.cfg, target, c.Record.Chart.Aliases)
	for _, need := range file.Needs {
		if to := point(need.Repository); to != need.Repository {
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
