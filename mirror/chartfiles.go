package mirror

import (
	"context"
	"encoding/json"

	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/store"
)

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
