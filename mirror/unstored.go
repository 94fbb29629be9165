package mirror

import (
	"context"
	"fmt"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

var errTooLargeUnstored = fmt.Errorf("the chart is too large to be served without storing it, and %w", store.ErrReserve)

// ServeUnstored serves a chart and its variants from memory, and returns it as it would be stored.
func (a *Archives) ServeUnstored(ctx context.Context, c *Chart) (*store.Chart, error) {
	original := &Artifact{manifest: c.manifest, blobs: map[digest.Digest][]byte{}}
	room := int64(store.MaxUnstoredChart / (1 + len(a.cfg.Targets())))
	for _, blob := range c.manifest.Blobs() {
		if blob.Size > room {
			return nil, errTooLargeUnstored
		}
		content, err := graph.ReadBlob(ctx, c, blob, room)
		if err != nil {
			return nil, err
		}
		original.blobs[blob.Digest] = content
		room -= int64(len(content))
	}
	chart, err := store.ParseChart(c.manifest, original.blobs[c.manifest.ChartConfig().Digest])
	if err != nil {
		return nil, err
	}
	chart.Repo = c.Ref.Stored()
	chart.Record, err = c.Record(ctx, chart.Manifest)
	if err != nil {
		return nil, err
	}
	chart.Record.Origin = store.PulledThrough
	if err := a.serveUnstoredVariants(chart, original.blobs[chart.Archive]); err != nil {
		return nil, err
	}
	a.putUnstored(chart.Repo, original)
	return chart, nil
}

func (a *Archives) serveUnstoredVariants(c *store.Chart, archive []byte) error {
	if !c.Record.Rewritten() {
		return nil
	}
	for _, target := range a.cfg.Targets() {
		variant, err := a.rewrite(archive, target, c.Record.Chart.Aliases)
		if err != nil {
			return fmt.Errorf("rewriting it for %s: %w", target, err)
		}
		if variant != nil {
			a.putUnstored(c.Repo, variant)
			a.store.Unstored.PutVariant(store.Ref{Repo: c.Repo, Digest: c.Manifest}, target, variant.Digest())
		}
	}
	return nil
}

func (a *Archives) putUnstored(repo string, chart *Artifact) {
	for d, content := range chart.blobs {
		a.store.Unstored.PutBlob(repo, d, content)
	}
	a.store.Unstored.PutManifest(repo, chart.manifest)
}
