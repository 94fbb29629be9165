package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Validate returns the version that a chart gives itself, or an error that is [store.ErrNotChart]
// if it is unsafe or Helm would refuse it. Every chart that is synced, pulled through, pushed,
// exported or imported passes here, so none is taken in one place and refused in another.
func (a *Archives) Validate(ctx context.Context, from graph.Repository, m *store.Manifest) (version string, err error) {
	switch {
	case m.ChartConfig().Size > store.MaxChartConfigSize:
		return "", fmt.Errorf("%w: its metadata is larger than the limit of %d MiB", store.ErrNotChart, store.MaxChartConfigSize>>20)
	case m.ChartArchive().Size > chartfile.MaxSize:
		return "", fmt.Errorf("%w: its archive is larger than the limit of %d MiB", store.ErrNotChart, chartfile.MaxSize>>20)
	}
	config, err := graph.ReadBlob(ctx, from, m.ChartConfig(), store.MaxChartConfigSize)
	if err != nil {
		return "", fmt.Errorf("its config: %w", err)
	}
	claim, err := store.ParseChart(m, config)
	if err != nil {
		return "", err
	}
	f, err := a.factsOf(ctx, from, m.ChartArchive())
	if errors.Is(err, store.ErrNotChart) {
		return "", fmt.Errorf("%w: %w", store.ErrNotChart, err)
	}
	if err != nil {
		return "", fmt.Errorf("its archive: %w", err)
	}
	return cmp.Or(claim.Metadata.Version, f.Version), nil
}

// Validator is [Archives.Validate] for work that has no store.
type Validator func(ctx context.Context, from graph.Repository, m *store.Manifest) (version string, err error)

// NewValidator returns one that is safe for concurrent use.
func NewValidator() Validator {
	a := &Archives{reading: semaphore.NewWeighted(parallelArchives)}
	a.facts, _ = lru.New[digest.Digest, facts](rememberedFacts) // the size is positive
	return a.Validate
}
