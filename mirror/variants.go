package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/store"
)

// Variant returns the manifest that is served for a mirrored chart at target. A variant is
// made once and then kept, since clients cache a chart by its name and version.
func (a *Archives) Variant(ctx context.Context, c *store.Chart, target string) (digest.Digest, error) {
	release, err := a.rewriting.Acquire(ctx, c.Manifest)
	if err != nil {
		return "", err
	}
	defer release()
	defer a.store.Hold(c.Manifest)()
	record, err := a.store.Manifests.Record(ctx, c.Repo, c.Manifest)
	if err != nil || !record.Rewritten() {
		return c.Manifest, err
	}
	if made, ok := record.Chart.Variants[target]; ok {
		return made, nil
	}
	original, err := a.store.Manifests.Get(ctx, c.Repo, c.Manifest)
	if err != nil {
		return "", err
	}
	made := c.Manifest // if nothing in it changes
	err = a.withStored(ctx, c.Repo, c.Archive, func(archive []byte) error {
		variant, err := a.rewrite(archive, target, record.Chart.Aliases)
		if variant == nil {
			return err
		}
		made = variant.Digest()
		return a.putVariant(ctx, c.Repo, variant, record.Origin)
	})
	if errors.Is(err, store.ErrNotChart) {
		a.unrewritable.Add(store.Ref{Repo: c.Repo, Digest: c.Manifest}, notRewritten(target, err).About("chart "+c.Repo+" "+c.Metadata.Version))
	}
	if err != nil {
		return "", err
	}
	news := &store.ChartRecord{Variants: map[string]digest.Digest{target: made}}
	_, err = a.store.Commit(ctx, store.Publication{Repo: c.Repo, Manifest: original, Chart: news})
	return made, err
}

func (a *Archives) putVariant(ctx context.Context, repo string, variant *Artifact, origin store.Origin) error {
	defer a.store.Hold(variant.manifest.Digests()...)()
	for d, content := range variant.blobs {
		if err := a.store.PutBytes(ctx, d, content); err != nil {
			return err
		}
	}
	return a.store.PutManifest(ctx, repo, variant.manifest, origin)
}

// restoreVariants makes again those of a chart's variants that have lost a part. No upstream
// and no bundle has them.
func (a *Archives) restoreVariants(ctx context.Context, c *store.Chart) error {
	if !c.Record.Rewritten() {
		return nil
	}
	for target, made := range c.Record.Chart.Variants {
		if !store.Lost(a.checkVariant(ctx, c.Repo, made)) {
			continue
		}
		err := a.withStored(ctx, c.Repo, c.Archive, func(archive []byte) error {
			variant, err := a.rewrite(archive, target, c.Record.Chart.Aliases)
			if variant == nil || variant.Digest() != made { // clients may have cached the first
				return err
			}
			return a.putVariant(ctx, c.Repo, variant, c.Record.Origin)
		})
		if err != nil {
			return fmt.Errorf("restoring its copy for %s: %w", target, err)
		}
	}
	return nil
}

func (a *Archives) checkVariant(ctx context.Context, repo string, d digest.Digest) error {
	m, err := a.store.Manifests.Get(ctx, repo, d)
	if err != nil {
		return err
	}
	for _, blob := range m.Blobs() {
		if _, err := a.store.Blobs.Check(ctx, repo, blob); err != nil {
			return err
		}
	}
	return nil
}

// rewrite returns nil if nothing in the archive changes.
func (a *Archives) rewrite(original []byte, target string, aliases map[string]string) (*Artifact, error) {
	archive, changed, err := chartfile.Rewrite(original, pointAt(a.cfg, target, aliases))
	if err != nil {
		return nil, problem.New(problem.InvalidChart, "%w", err)
	}
	if !changed {
		return nil, nil
	}
	unsaved := *a
	unsaved.saves = false             // no sync asks for a variant's facts
	return unsaved.Wrap(archive, nil) // the provenance holds only for the original
}

// makeVariants makes those that a stored chart lacks for the configured addresses.
func (a *Archives) makeVariants(ctx context.Context, repo string, d digest.Digest) error {
	record, err := a.store.Manifests.Record(ctx, repo, d)
	if err != nil || !record.Rewritten() {
		return err
	}
	c, err := a.store.Manifests.Chart(ctx, repo, d)
	if err != nil {
		return err
	}
	return a.makeVariantsOf(ctx, c)
}

func (a *Archives) makeVariantsOf(ctx context.Context, c *store.Chart) error {
	for _, target := range a.cfg.TargetsOf(c.Style(a.cfg)) {
		if _, err := a.Variant(ctx, c, target); err != nil {
			return fmt.Errorf("rewriting it for %s: %w", target, err)
		}
	}
	return a.restoreVariants(ctx, c)
}

// allTargets returns what decides the variants that the config calls for.
func (a *Archives) allTargets() []string {
	targets := a.cfg.Targets()
	for _, entry := range a.cfg.RepoCharts() {
		if style := entry.OwnStyle(); style != "" {
			targets = append(targets, fmt.Sprintln(entry.Repo, entry.Name, entry.Versions, entry.Digest, a.cfg.TargetsOf(style)))
		}
	}
	return targets
}

// MakeVariants makes those that any stored chart lacks for the configured addresses.
// A chart that fails is logged, and tried again when a client asks for it.
func (a *Archives) MakeVariants(ctx context.Context) error {
	const state = "targets"
	var before []string
	targets := a.allTargets()
	err := a.store.State.Load(ctx, state, &before)
	if err == nil && slices.Equal(before, targets) {
		return nil // spares an ordinary start the reading of the whole store
	}
	charts, err := a.store.Catalog.Charts(ctx)
	if err != nil {
		return err
	}
	var passing error // a failure that the next start may not meet
	for _, c := range charts {
		if !c.Record.Rewritten() {
			continue
		}
		err := a.makeVariantsOf(ctx, c)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			a.log.Error("rewriting failed", "chart", c.Repo, "version", c.Metadata.Version, "error", err)
		}
		if errors.Is(err, store.ErrUnavailable) || errors.Is(err, store.ErrFull) {
			passing = err
		}
	}
	if passing != nil {
		return passing
	}
	if a.unrewritable.Len() > 0 {
		return a.store.State.Delete(ctx, state) // so that the next start finds and reports them too
	}
	return a.store.State.Save(ctx, state, targets)
}
