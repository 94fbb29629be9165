package mirror

import (
	"context"
	"fmt"

	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/store"
)

// Check returns an error if a pushed chart is unsafe, or is not what its manifest says.
func (m *Mirror) Check(ctx context.Context, c *store.Chart) error {
	if size, err := m.store.BlobSize(ctx, c.Repo, c.Archive); err == nil && size > chartfile.MaxSize {
		return fmt.Errorf("%w: its archive is larger than the limit of %d MiB", store.ErrNotChart, chartfile.MaxSize>>20)
	}
	if err := m.archives.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.archives.Release(1)
	archive, err := m.store.ReadBlob(ctx, c.Repo, c.Archive, chartfile.MaxSize)
	if err != nil {
		return err
	}
	return checkClaim(archive, c.Metadata.Name, c.Metadata.Version)
}

// checkClaim returns an error unless archive is a chart of the name and version that its manifest's config gives.
func checkClaim(archive []byte, name, version string) error {
	file, err := chartfile.Read(archive)
	if err != nil {
		return fmt.Errorf("%w: %w", store.ErrNotChart, err)
	}
	if got := file.Metadata; got.Name != name || got.Version != version {
		return fmt.Errorf("%w: its config says %.80s %.80s, but its archive holds %s %s", store.ErrNotChart, name, version, got.Name, got.Version)
	}
	return nil
}
