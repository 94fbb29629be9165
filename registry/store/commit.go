package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/parallel"
)

// Commit lets a repository serve a manifest by digest, with those of its blobs that the
// store has, and then by its tags. It is the only way to a tag. Whether those blobs are
// enough is for the caller to decide: a platform filter leaves layers out on purpose.
func (s *Store) Commit(ctx context.Context, p Publication) (Outcome, error) {
	for _, tag := range p.Tags {
		if !naming.ValidTag(tag.Name) {
			return Outcome{}, fmt.Errorf("%q is not a tag that OCI allows: up to 128 letters, digits, dots, dashes and underscores", tag.Name)
		}
	}
	if p.Version != "" {
		return s.committer.commitVersion(ctx, p)
	}
	return s.committer.commit(ctx, p, Record{})
}

// PutManifest commits m as a part, with no tag.
func (s *Store) PutManifest(ctx context.Context, repo string, m *Manifest, origin Origin) error {
	_, err := s.Commit(ctx, Publication{Repo: repo, Manifest: m, Origin: origin, Part: true})
	return err
}

// Tag commits a manifest that repo serves under one more tag.
func (s *Store) Tag(ctx context.Context, repo, tag string, d digest.Digest) error {
	defer s.Hold(d)()
	m, err := s.Manifests.Get(ctx, repo, d)
	if err != nil {
		return err
	}
	_, err = s.Commit(ctx, Publication{Repo: repo, Manifest: m, Tags: []Tag{{Name: tag}}})
	return err
}

// committer carries out [Store.Commit]. It decides what a publication changes, and has names write the tags and the revision.
type committer struct {
	files     *files
	blobs     *Blobs
	manifests *Manifests
	tags      *Tags
	catalog   *Catalog
	imports   *Imports
	leases    *leases
	caches    *caches
	names     *nameWriter

	versioning keyedMutex[string] // the chart versions of one repository
	committed  changes[Ref]       // for [Maintenance.Committed]
}

// commit writes in the order that a kill can interrupt anywhere. A new record starts as inherited.
func (c *committer) commit(ctx context.Context, p Publication, inherited Record) (Outcome, error) {
	defer c.leases.hold(p.Manifest.Digests()...)()
	defer c.committed.add(Ref{p.Repo, p.Manifest.Digest})
	outcome := Outcome{Digest: p.Manifest.Digest}
	inherited.Since = c.chartsSince(ctx, p)
	p.justRead = p.Origin == Synced && c.manifests.justRead(ctx, p.Repo, p.Manifest)
	partial, err := c.putParts(ctx, p)
	if err != nil {
		return outcome, err
	}
	defer c.names.editing.lock(Ref{p.Repo, p.Manifest.Digest})() // or a delete could leave a tag dangling
	outcome.New, err = c.putRevision(ctx, p, inherited, partial)
	if err != nil {
		return outcome, err
	}
	if p.Import != nil && len(p.Tags) == 0 {
		return outcome, c.imports.note(ctx, p, "")
	}
	unnamed := outcome.New && len(p.Tags) > 0
	for _, tag := range p.Tags {
		result, err := c.putTag(ctx, p, tag)
		if err != nil {
			return outcome, err
		}
		outcome.Tags = append(outcome.Tags, result)
		outcome.New = outcome.New || result.Set
		unnamed = unnamed && result.Kept != nil
	}
	if unnamed { // all its tags stay elsewhere, so it has come by its digest after all
		return outcome, c.names.changeRevision(ctx, p.arrival(), true)
	}
	return outcome, nil
}

// putParts stores the manifest's bytes and links its blobs. It reports whether any part is absent.
func (c *committer) putParts(ctx context.Context, p Publication) (partial bool, err error) {
	repo := p.Repo
	m := p.Manifest
	from := AnyRepo
	if p.OwnBlobsOnly || p.Origin == "" { // one that is served already brings none
		from = repo
	}
	var steps []func(context.Context) error
	workers := 1 // for what is cached
	if !p.justRead {
		steps = append(steps, func(ctx context.Context) error { return c.blobs.putBytes(ctx, m.Digest, m.Raw) })
	}
	if !p.justRead || m.IsIndex() || c.files.bucket != nil {
		workers = parallelIO
	}
	for _, blob := range m.Blobs() {
		steps = append(steps, func(ctx context.Context) error {
			err := c.blobs.Link(ctx, repo, from, blob.Digest)
			if Foreign(blob) {
				return ignoreNotFound(err)
			}
			return err
		})
	}
	for _, child := range m.Children {
		steps = append(steps, func(ctx context.Context) error { return c.manifests.Served(ctx, Ref{repo, child.Digest}) })
	}
	var absent atomic.Bool
	err = parallel.Try(ctx, workers, steps, func(ctx context.Context, step func(context.Context) error) error {
		err := step(ctx)
		if Lost(err) {
			absent.Store(true)
			return nil
		}
		return err
	})
	return absent.Load(), err
}

// putRevision writes the record, and then the link by which the manifest is served.
func (c *committer) putRevision(ctx context.Context, p Publication, inherited Record, partial bool) (isNew bool, err error) {
	ref := Ref{p.Repo, p.Manifest.Digest}
	if p.justRead {
		_, err = c.manifests.Get(ctx, ref.Repo, ref.Digest) // from the cache, unless it was deleted meanwhile
	}
	if !p.justRead || err != nil {
		err = c.manifests.Served(ctx, ref)
	}
	if ignoreNotFound(err) != nil {
		return false, err
	}
	isNew = err != nil
	if isNew && p.Origin == "" {
		return false, err // it was deleted meanwhile
	}
	old, err := c.manifests.Record(ctx, ref.Repo, ref.Digest)
	if isNew && errors.Is(err, ErrDamaged) {
		old = Record{} // it is left over from a crash, and will be replaced
	} else if err != nil {
		return false, err
	}
	next := p.update(old, partial)
	if isNew {
		next = p.begin(inherited, partial)
	}
	change := manifestChange(ref)
	unchanged := sameJSON(next, old) // also where having no record says as much
	if unchanged && !isNew {
		change.Kind = storedAgain
	}
	defer c.caches.changed(change)
	if !unchanged {
		err = c.files.writeJSON(ctx, recordPath(ref), next)
		c.manifests.records.Forget(ref) // before the link, or a reader could take the manifest for a pushed one
	}
	if err == nil && isNew {
		err = c.names.changeRevision(ctx, p.arrival(), len(p.Tags) == 0 && !p.Part)
	}
	if err == nil && !isNew && p.givenByDigest() {
		err = c.names.renew(ctx, ref)
	}
	return isNew, err
}
