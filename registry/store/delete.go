package store

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"
)

// Untag removes a tag. Its manifest is still served by digest.
func (s *Store) Untag(ctx context.Context, repo, tag string) error {
	if err := s.names.untag(ctx, repo, tag, ""); err != nil {
		return err
	}
	return s.Imports.forget(ctx, Import{Repo: repo, Tag: tag})
}

// untag removes a tag if it points at only, which is to go too, or at anything when only is empty.
func (w *nameWriter) untag(ctx context.Context, repo, tag string, only digest.Digest) error {
	defer w.tagging.lock(tagKey{repo, tag})()
	current, err := w.tags.Resolve(ctx, repo, tag)
	if err != nil || only != "" && current != only {
		return err
	}
	if only == "" {
		if err := w.renew(ctx, Ref{repo, current}); err != nil {
			return err
		}
	}
	return w.changeTag(ctx, change{repo: repo, tag: tag, from: current})
}

// DeleteManifest removes a manifest from repo for a client, with its tags. A chart goes with
// all its variants, whichever of them d is. The bytes stay until they are collected.
func (s *Store) DeleteManifest(ctx context.Context, repo string, d digest.Digest) error {
	contents, err := s.Contents(ctx, repo)
	if err != nil {
		return err
	}
	manifests := []digest.Digest{d}
	for _, chart := range contents.AllCharts() {
		if variants := chart.Record.Variants(); chart.Manifest == d || slices.Contains(variants, d) {
			manifests = append([]digest.Digest{chart.Manifest}, variants...)
		}
	}
	if err := s.Manifests.Served(ctx, Ref{repo, d}); err != nil {
		return err
	}
	for _, d := range manifests {
		part := d != manifests[0]
		// The grace period begins now, so that pulls under way can finish.
		if m, err := s.Manifests.Get(ctx, repo, d); err == nil {
			s.Hold(m.Digests()...)()
		}
		if err := s.names.deleteManifest(ctx, Deletion{Ref{repo, d}, part}, true); err != nil {
			return err
		}
	}
	return nil
}

// Deletion is a manifest to remove.
type Deletion struct {
	Ref
	// Part is as in a [Publication].
	Part bool
}

// deleteManifest removes a manifest with its tags and its record. With forGood, it leaves no
// note by which verify would miss it.
func (w *nameWriter) deleteManifest(ctx context.Context, deletion Deletion, forGood bool) error {
	ref := deletion.Ref
	defer w.editing.lock(ref)()
	tags, err := w.catalog.tagsOf(ctx, ref)
	if err != nil {
		return err
	}
	alone := len(tags) == 0 && !deletion.Part
	if alone {
		err := w.manifests.Served(ctx, ref)
		if ignoreNotFound(err) != nil {
			return err
		}
		alone = err == nil // else nothing changes
	}
	if forGood {
		for _, tag := range append([]string{""}, tags...) {
			if err := w.imports.forget(ctx, Import{Repo: ref.Repo, Tag: tag, Digest: ref.Digest}); err != nil {
				return err
			}
		}
	}
	for _, tag := range tags {
		if err := w.untag(ctx, ref.Repo, tag, ref.Digest); ignoreNotFound(err) != nil {
			return err
		}
	}
	defer w.leases.deletions.Add(1)
	defer w.caches.changed(manifestChange(ref))
	if err := w.changeRevision(ctx, change{repo: ref.Repo, from: ref.Digest}, alone); err != nil {
		return err
	}
	return w.files.remove(ctx, recordPath(ref))
}
