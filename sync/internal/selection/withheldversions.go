package selection

import (
	"context"
	"maps"
	"slices"

	"github.com/atoll/atoll/registry/store"
)

// WithheldVersions returns those of a chart that are [Withheld], and still not stored.
func WithheldVersions(ctx context.Context, s *store.Store, repo string) ([]string, error) {
	withheld, err := loadWithheld(ctx, s)
	if err != nil {
		return nil, err
	}
	contents, err := s.Contents(ctx, repo)
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(withheld.notIn(repo, contents.Versions()))), nil
}
