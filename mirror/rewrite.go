package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/store"
)

// pointAt returns the rewriting rule: a repository becomes its name at Atoll, behind
// target. Local folders, and aliases with no known meaning, are left alone.
func pointAt(cfg *config.Config, target string, aliases map[string]string) func(repository string) string {
	_, address, _ := strings.Cut(target, "://")
	return func(repository string) string {
		meant := repository
		if known, ok := aliases[repository]; ok {
			meant = known
		}
		u, err := url.Parse(meant)
		if err != nil || u.Scheme == "file" {
			return repository
		}
		if strings.EqualFold(u.Host, address) || cfg.IsAddress(u.Host) {
			return target + strings.TrimRight(u.Path, "/")
		}
		repo, err := naming.ParseChartRepo(meant)
		if err != nil {
			return repository
		}
		return target + "/" + repo.Name()
	}
}

// Copy returns the manifest that is served for a mirrored chart at target. A copy is
// made once and then kept, since clients cache a chart by its name and version.
func (m *Mirror) Copy(ctx context.Context, c *store.Chart, target string) (digest.Digest, error) {
	return m.copyFor(ctx, c, target)
}

func (m *core) copyForAll(ctx context.Context, c *store.Chart) error {
	for _, target := range m.cfg.Targets() {
		if _, err := m.copyFor(ctx, c, target); err != nil {
			return fmt.Errorf("rewriting it for %s: %w", target, err)
		}
	}
	return nil
}

func (m *core) copyFor(ctx context.Context, c *store.Chart, target string) (digest.Digest, error) {
	release, err := m.rewriting.take(ctx, c.Manifest)
	if err != nil {
		return "", err
	}
	defer release()
	record, err := m.store.Record(ctx, c.Repo, c.Manifest)
	if err != nil || record.Chart == nil || len(record.Chart.Dependencies) == 0 {
		return c.Manifest, err
	}
	if made, ok := record.Chart.Copies[target]; ok {
		return made, nil
	}
	made, err := m.makeCopy(ctx, c, record, target)
	if err != nil {
		return "", err
	}
	return made, m.store.UpdateChartRecord(ctx, c.Repo, c.Manifest, func(r *store.ChartRecord) {
		copies := map[string]digest.Digest{target: made}
		maps.Copy(copies, r.Copies)
		r.Copies = copies
	})
}

func (m *core) makeCopy(ctx context.Context, c *store.Chart, record store.Record, target string) (digest.Digest, error) {
	if err := m.archives.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer m.archives.Release(1)
	original, err := m.store.ReadBlob(ctx, c.Repo, c.Archive, chartfile.MaxSize)
	if err != nil {
		return "", err
	}
	rewritten, changed, err := m.rewrite(original, target, record.Chart.Aliases)
	if err != nil || !changed {
		return c.Manifest, err
	}
	defer m.store.Hold(rewritten.manifest.Digests()...)()
	for _, blob := range rewritten.blobs {
		if err := m.putBytes(ctx, digest.FromBytes(blob), blob); err != nil {
			return "", err
		}
	}
	return rewritten.manifest.Digest, m.store.PutManifest(ctx, c.Repo, rewritten.manifest, record.Origin)
}

func (m *core) rewrite(original []byte, target string, aliases map[string]string) (rewritten artifact, changed bool, err error) {
	archive, changed, err := chartfile.Rewrite(original, pointAt(m.cfg, target, aliases))
	if err != nil || !changed {
		return rewritten, false, err
	}
	file, err := chartfile.Read(archive)
	if err != nil {
		return rewritten, false, err
	}
	rewritten, err = newArtifact(file.Metadata, archive, nil) // the provenance holds only for the original
	return rewritten, true, err
}

// MakeCopies makes the copies that stored charts lack for the configured addresses.
// A chart that fails is logged, and tried again when a client asks for it.
func (m *Mirror) MakeCopies(ctx context.Context) error {
	const state = "targets"
	var before []string
	targets := m.cfg.Targets()
	if m.store.LoadState(ctx, state, &before) == nil && slices.Equal(before, targets) {
		return nil // spares an ordinary start the reading of the whole store
	}
	var passing error // a failure that the next start may not meet
	err := m.eachChart(ctx, func(c *store.Chart) bool {
		for _, target := range targets {
			if _, err := m.Copy(ctx, c, target); err != nil && ctx.Err() == nil {
				m.log.Error("rewriting failed", "chart", c.Repo, "version", c.Metadata.Version, "target", target, "error", err)
				if errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrFull) {
					passing = err
				}
			}
		}
		return ctx.Err() == nil
	})
	if err = cmp.Or(err, ctx.Err(), passing); err != nil {
		return err
	}
	return m.store.SaveState(ctx, state, targets)
}

// eachChart visits the mirrored charts, for as long as visit returns true.
func (m *core) eachChart(ctx context.Context, visit func(*store.Chart) bool) error {
	repos, err := m.store.Repositories(ctx)
	if err != nil {
		return err
	}
	for _, repo := range repos {
		contents, err := m.store.Contents(ctx, repo)
		if err != nil {
			return err
		}
		for _, c := range slices.Concat(contents.Charts, contents.StandIns) {
			if c.Record.Chart != nil && !visit(c) {
				return nil
			}
		}
	}
	return nil
}
