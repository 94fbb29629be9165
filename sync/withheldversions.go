package sync

import (
	"context"
	"path"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// WithheldVersions returns the failures of each version of a chart that the last sync selected and
// could not store, and that has not come since. last may be nil.
func WithheldVersions(ctx context.Context, s *store.Store, repo string, last *Report) (map[string][]report.Problem, error) {
	if last == nil || len(last.Failures) == 0 {
		return nil, nil
	}
	versions, err := selection.WithheldVersions(ctx, s, repo)
	withheld := map[string][]report.Problem{}
	for _, version := range versions {
		for _, p := range last.Failures {
			name, ofVersion := strings.CutSuffix(strings.TrimPrefix(p.Subject, "chart "), " "+version)
			if ofVersion && naming.Segment(name) == path.Base(repo) {
				withheld[version] = append(withheld[version], p)
			}
		}
	}
	return withheld, err
}
