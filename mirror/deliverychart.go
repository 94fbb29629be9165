package mirror

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/store"
)

// MaxChartSize bounds a chart's archive.
const MaxChartSize = chartfile.MaxSize

// Wrap stores a chart's archive byte for byte, as an artifact for [Mirror.Delivered]. It
// returns that, and the chart's name. provenance may be nil.
func (m *Mirror) Wrap(ctx context.Context, archive, provenance []byte, hold func(...digest.Digest)) (d digest.Digest, name, version string, err error) {
	file, err := chartfile.Read(archive)
	if err != nil {
		return "", "", "", fmt.Errorf("%w: %w", store.ErrNotChart, err)
	}
	a, err := newArtifact(file.Metadata, archive, provenance)
	if err != nil {
		return "", "", "", err
	}
	hold(a.manifest.Digests()...)
	for _, blob := range append(a.blobs, a.manifest.Raw) {
		if err := m.putBytes(ctx, digest.FromBytes(blob), blob); err != nil {
			return "", "", "", err
		}
	}
	return a.manifest.Digest, file.Metadata.Name, file.Metadata.Version, nil
}

// readChart holds a delivered chart to what a pushed one must be.
func (d *Delivery) readChart(ctx context.Context) error {
	if err := d.archives.Acquire(ctx, 1); err != nil {
		return err
	}
	defer d.archives.Release(1)
	config, err := d.store.ReadUnnamed(ctx, d.Manifest().Config.Digest, store.MaxChartConfigSize)
	if err != nil {
		return err
	}
	archive, err := d.store.ReadUnnamed(ctx, d.Manifest().ChartArchive().Digest, chartfile.MaxSize)
	if err != nil {
		return err
	}
	var claimed struct{ Name, Version string }
	if err := json.Unmarshal(config, &claimed); err != nil {
		return fmt.Errorf("%w: its config is not JSON: %w", store.ErrNotChart, err)
	}
	if err := checkClaim(archive, claimed.Name, claimed.Version); err != nil {
		return err
	}
	d.Version = claimed.Version
	return nil
}

// Record notes where an accepted chart came from and what it needs, and makes its
// copies for this side's addresses.
func (d *Delivery) Record(ctx context.Context, repo string, record store.ChartRecord) error {
	err := d.store.UpdateChartRecord(ctx, repo, d.Manifest().Digest, func(r *store.ChartRecord) {
		if record.Copies = r.Copies; r.Copies != nil {
			record.Aliases = r.Aliases // the copies were made with these
		}
		*r = record
	})
	if err != nil {
		return err
	}
	stored, err := d.store.Chart(ctx, repo, d.Manifest().Digest)
	if err != nil {
		return err
	}
	return d.copyForAll(ctx, stored)
}
