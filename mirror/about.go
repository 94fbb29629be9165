package mirror

import (
	"bytes"
	"context"
	"io"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/bom"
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
	text, _ := io.ReadAll(bom.Strip(bytes.NewReader(readme[:min(len(readme), maxReadme)]))) // it reads from memory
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
