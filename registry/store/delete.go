package store

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/feed"
)

// Untag removes a tag. Its manifest is still served by digest.
func (s *Store) Untag(ctx context.Context, repo, tag string) error {
	if err := s.untag(ctx, repo, tag, ""); err != nil {
		return err
	}
	return s.Imports.forget(ctx, Import{Repo: repo, Tag: tag})
}

// untag removes a tag if it points at only, which is to go too, or at anything when only is empty.
func (s *Store) untag(ctx context.Context, repo, tag string, only digest.Digest) error {
	defer s.tagging.lock(tagKey{repo, tag})()
	current, err := s.Tags.Resolve(ctx, repo, tag)
	if err != nil || only != "" && current != only {
		return err
	}
	if only == "" {
		if err := s.renew(ctx, Ref{repo, current}); err != nil {
			return err
		}
	}
	return s.changeTag(ctx, change{repo: repo, tag: tag, from: current})
}

// DeleteManifest removes a manifest from repo for a client, with its tags. A chart goes with
// all its variants, whichever of them d is. The bytes stay until they are collected.
func (s *Store) DeleteManifest(ctx context.Context, repo string, d digest.Digest) error {
	contents, err := s.Contents(ctx, repo)
	if err != nil {
		return err
	}
	doomed := []digest.Digest{d}
	for _, chart := range contents.AllCharts() {
		if variants := chart.Record.Variants(); chart.Manifest == d || slices.Contains(variants, d) {
			doomed = append([]digest.Digest{chart.Manifest}, variants...)
		}
	}
	if err := s.Manifests.Served(ctx, Ref{repo, d}); err != nil {
		return err
	}
	for _, d := range doomed {
		part := d != doomed[0]
		// The grace period begins now, so that pulls under way can finish.
		if m, err := s.Manifests.Get(ctx, repo, d); err == nil {
			s.Hold(m.Digests()...)()
		}
		if err := s.deleteManifest(ctx, Doomed{Ref{repo, d}, part}, true); err != nil {
			return err
		}
	}
	return nil
}

// Doomed is a manifest to remove.
type Doomed struct {
	Ref
	// Part is as in a [Publication].
	Part bool
}

// deleteManifest removes a manifest with its tags and its record. With forGood, it leaves no
// note by which verify would miss it.
func (s *Store) deleteManifest(ctx context.Context, doomed Doomed, forGood bool) error {
	ref := doomed.Ref
	defer s.editing.lock(ref)()
	tags, err := s.Catalog.tagsOf(ctx, ref)
	if err != nil {
		return err
	}
	alone := len(tags) == 0 && !doomed.Part
	if alone {
		err := s.Manifests.Served(ctx, ref)
		if ignoreNotFound(err) != nil {
			return err
		}
		alone = err == nil // else nothing changes
	}
	if forGood {
		for _, tag := range append([]string{""}, tags...) {
			if err := s.Imports.forget(ctx, Import{Repo: ref.Repo, Tag: tag, Digest: ref.Digest}); err != nil {
				return err
			}
		}
	}
	for _, tag := range tags {
		if err := s.untag(ctx, ref.Repo, tag, ref.Digest); ignoreNotFound(err) != nil {
			return err
		}
	}
	defer s.leases.deletions.Add(1)
	defer s.changed(feed.Change{Kind: changedManifest, Repo: ref.Repo, Name: ref.Digest.String()})
	if err := s.changeRevision(ctx, change{repo: ref.Repo, from: ref.Digest}, alone); err != nil {
		return err
	}
	return s.files.remove(ctx, recordPath(ref))
}
