package store

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/internal/feed"
	"github.com/atoll/atoll/registry/parallel"
)

// Publication is a manifest to serve, with its names and what is known of it.
type Publication struct {
	Repo     string
	Manifest *Manifest
	// Origin may be left out for a manifest that the repository serves already.
	Origin Origin
	Tags   []Tag
	// Part means that it is stored for another manifest, such as its index. With no tag, it then
	// gets no line in the audit log.
	Part bool
	// OwnBlobsOnly keeps the manifest from getting a blob that only other repositories serve. Else
	// whoever can name a blob's digest could read it.
	OwnBlobsOnly bool

	// Version, if set, publishes the manifest as that version of a chart. Clients cache
	// by version, so a stored one stays in its place, unless that is provisional.
	Version string
	// Replaces is a stored chart that gives its place up all the same, if it has the same archive.
	Replaces digest.Digest
	// Chart is added to the chart's record, and Findings replace the record's. Each may be nil.
	Chart    *ChartRecord
	Findings *Findings
	// File, if set, replaces the record's validators, and FileNeeds its needs.
	File      *FileRecord
	FileNeeds *Needs
	// Import, if set, notes the names as imported. Only its Root is read.
	Import *Import

	// justRead means that Manifest came from this repository in the same sync, which verified its bytes then.
	justRead bool
}

// Outcome is what a commit did.
type Outcome struct {
	// Digest is the manifest that is served. It is an earlier one where that keeps its version.
	Digest digest.Digest
	// Archive is set if the version is stored with that other archive, which stays. Kept then
	// says so, unless the publication was only a vendored fallback.
	Archive digest.Digest
	Kept    *problem.Error
	// New means that the manifest or one of its tags was not served so before.
	New  bool
	Tags []TagOutcome
}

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
		return s.commitVersion(ctx, p)
	}
	return s.commit(ctx, p, Record{})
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

// commit writes in the order that a kill can interrupt anywhere. A new record starts as inherited.
func (s *Store) commit(ctx context.Context, p Publication, inherited Record) (Outcome, error) {
	defer s.Hold(p.Manifest.Digests()...)()
	defer s.committed.add(Ref{p.Repo, p.Manifest.Digest})
	outcome := Outcome{Digest: p.Manifest.Digest}
	inherited.Since = s.chartsSince(ctx, p)
	p.justRead = p.Origin == Synced && s.Manifests.justRead(ctx, p.Repo, p.Manifest)
	partial, err := s.putParts(ctx, p)
	if err != nil {
		return outcome, err
	}
	defer s.editing.lock(Ref{p.Repo, p.Manifest.Digest})() // or a delete could leave a tag dangling
	outcome.New, err = s.putRevision(ctx, p, inherited, partial)
	if err != nil {
		return outcome, err
	}
	if p.Import != nil && len(p.Tags) == 0 {
		return outcome, s.Imports.note(ctx, p, "")
	}
	unnamed := outcome.New && len(p.Tags) > 0
	for _, tag := range p.Tags {
		result, err := s.putTag(ctx, p, tag)
		if err != nil {
			return outcome, err
		}
		outcome.Tags = append(outcome.Tags, result)
		outcome.New = outcome.New || result.Set
		unnamed = unnamed && result.Kept != nil
	}
	if unnamed { // all its tags stay elsewhere, so it has come by its digest after all
		return outcome, s.changeRevision(ctx, p.arrival(), true)
	}
	return outcome, nil
}

func (p Publication) arrival() change {
	return change{repo: p.Repo, to: p.Manifest.Digest, origin: p.Origin}
}

// putParts stores the manifest's bytes and links its blobs. It reports whether any part is absent.
func (s *Store) putParts(ctx context.Context, p Publication) (partial bool, err error) {
	repo, m, from := p.Repo, p.Manifest, AnyRepo
	if p.OwnBlobsOnly || p.Origin == "" { // one that is served already brings none
		from = repo
	}
	var steps []func(context.Context) error
	workers := 1 // for what is cached
	if !p.justRead {
		steps = append(steps, func(ctx context.Context) error { return s.PutBytes(ctx, m.Digest, m.Raw) })
	}
	if !p.justRead || m.IsIndex() || s.Bucket != nil {
		workers = parallelIO
	}
	for _, blob := range m.Blobs() {
		steps = append(steps, func(ctx context.Context) error {
			err := s.Blobs.Link(ctx, repo, from, blob.Digest)
			if Foreign(blob) {
				return ignoreNotFound(err)
			}
			return err
		})
	}
	for _, child := range m.Children {
		steps = append(steps, func(ctx context.Context) error { return s.Manifests.Served(ctx, Ref{repo, child.Digest}) })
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
func (s *Store) putRevision(ctx context.Context, p Publication, inherited Record, partial bool) (isNew bool, err error) {
	ref := Ref{p.Repo, p.Manifest.Digest}
	if p.justRead {
		_, err = s.Manifests.Get(ctx, ref.Repo, ref.Digest) // from the cache, unless it was deleted meanwhile
	}
	if !p.justRead || err != nil {
		err = s.Manifests.Served(ctx, ref)
	}
	if ignoreNotFound(err) != nil {
		return false, err
	}
	isNew = err != nil
	if isNew && p.Origin == "" {
		return false, err // it was deleted meanwhile
	}
	old, err := s.Manifests.Record(ctx, ref.Repo, ref.Digest)
	if isNew && errors.Is(err, ErrDamaged) {
		old = Record{} // it is left over from a crash, and will be replaced
	} else if err != nil {
		return false, err
	}
	next := p.update(old, partial)
	if isNew {
		next = p.begin(inherited, partial)
	}
	change := feed.Change{Kind: changedManifest, Repo: ref.Repo, Name: ref.Digest.String()}
	unchanged := sameJSON(next, old) // also where having no record says as much
	if unchanged && !isNew {
		change.Kind = storedAgain
	}
	defer s.changed(change)
	if !unchanged {
		err = s.files.writeJSON(ctx, recordPath(ref), next)
	}
	if err == nil && isNew {
		err = s.changeRevision(ctx, p.arrival(), len(p.Tags) == 0 && !p.Part)
	}
	if err == nil && !isNew && p.givenByDigest() {
		err = s.renew(ctx, ref)
	}
	return isNew, err
}

// givenByDigest reports whether someone has pushed or imported the manifest in its own right, with no tag.
func (p Publication) givenByDigest() bool {
	return len(p.Tags) == 0 && !p.Part && (p.Origin == Pushed || p.Import != nil && p.Import.Root)
}

// begin returns the record of a manifest that is new to its repository.
func (p Publication) begin(inherited Record, partial bool) Record {
	record := p.update(inherited, partial)
	record.Partial = partial
	if record.Origin != Pushed || partial || p.Manifest.IsChart() {
		record.Stored = time.Now().UTC()
	}
	return record
}

// update returns a record with what p adds to it.
func (p Publication) update(record Record, partial bool) Record {
	// With no record, only the mirror can say that parts were left out on purpose.
	unrecorded := record.Origin == Pushed && record.Stored.IsZero()
	record.Partial = partial && (record.Partial || unrecorded && p.Origin.Mirrored())
	if p.Origin.strength() > record.Origin.strength() {
		record.Origin = p.Origin
	}
	if p.Findings != nil {
		record.Findings = *p.Findings
	}
	record.File = p.fileRecord(record.File)
	if p.Chart != nil {
		record = record.withChart(*p.Chart)
	}
	return record
}
