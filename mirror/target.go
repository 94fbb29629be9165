package mirror

import (
	"context"
	"errors"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Target is the store as the target of a copy.
type Target struct {
	archives *Archives
	origin   store.Origin
	received func(int64) // is told of each count of bytes; may be nil
}

// Target returns one that commits content with an origin.
func (a *Archives) Target(origin store.Origin) *Target {
	return &Target{archives: a, origin: origin}
}

// ReusableFrom returns where a stored blob may be that spares repo a download. With auth.rules that is only repo
// itself, or whoever has a say in one upstream could read any blob by naming its digest.
func (a *Archives) ReusableFrom(repo string) string {
	if a.cfg.HasRules() {
		return repo
	}
	return store.AnyRepo
}

// reusableFrom makes an exception of an import, which is an operator's own doing, and may be a delta.
func (t *Target) reusableFrom(repo string) string {
	if t.origin == store.Imported {
		return store.AnyRepo
	}
	return t.archives.ReusableFrom(repo)
}

// PutBlob stores a blob, unless the store has all of it to reuse.
func (t *Target) PutBlob(ctx context.Context, n *graph.Node, blob ocispec.Descriptor) error {
	s := t.archives.store
	if _, err := s.Blobs.Check(ctx, n.Repo, blob); !store.Lost(err) {
		return err
	}
	release, err := t.archives.downloading.take(ctx, naming.First(n.Repo), blob.Digest)
	if err != nil {
		return err
	}
	defer release()
	from := t.reusableFrom(n.Repo)
	if _, err := s.Blobs.Check(ctx, from, blob); !store.Lost(err) {
		return err
	}
	if err := t.download(ctx, n, blob); err != nil || from == store.AnyRepo {
		return err // the commit links it
	}
	return s.Blobs.Link(ctx, n.Repo, store.AnyRepo, blob.Digest)
}

func (t *Target) download(ctx context.Context, n *graph.Node, blob ocispec.Descriptor) error {
	if Inlined(blob) {
		return t.archives.store.PutBytes(ctx, blob.Digest, blob.Data)
	}
	var err error
	if from, ok := n.Source.(*Registry); ok && !from.stores(ctx, blob) {
		err = withoutSubject(t.archives.FetchBlob(ctx, BlobRequest{
			From:     from.Remote,
			Repo:     n.Repo,
			Blob:     blob,
			Received: t.received,
		}))
	} else {
		err = t.copyBlob(ctx, n.Source, blob)
	}
	if errors.Is(err, store.ErrMismatch) {
		return problem.Of(err).Fix("if the next sync fails too, the upstream's copy is damaged and its owner must push it again")
	}
	return err
}

func (t *Target) copyBlob(ctx context.Context, from graph.Repository, blob ocispec.Descriptor) error {
	content, size, err := from.Blob(ctx, blob)
	if err != nil {
		return err
	}
	defer content.Close()
	if size >= 0 {
		blob.Size = size // some builders write a wrong one, and Docker goes by the digest alone
	}
	return t.archives.store.PutBlob(ctx, blob, Counting(content, t.received))
}

// Inlined reports whether a descriptor holds its blob's bytes itself.
func Inlined(blob ocispec.Descriptor) bool {
	return blob.Data != nil && blob.Digest.Algorithm().FromBytes(blob.Data) == blob.Digest
}

// Commit serves what an upstream gave.
func (t *Target) Commit(ctx context.Context, n *graph.Node) error {
	p, err := t.Publication(ctx, n)
	if err != nil {
		return err
	}
	if t.origin == store.Synced { // a client's pull looks for no signatures, and so clears no warning
		p.Findings = new(n.Findings())
	}
	outcome, err := t.Publish(ctx, p)
	if err == nil && outcome.New && t.origin == store.Synced {
		keptIn(t.archives.store).drop(n.Ref)
	}
	if err == nil && outcome.Kept != nil && t.origin == store.Synced { // its images were those of other bytes
		return outcome.Kept
	}
	return err
}

// Publication returns what is to be committed of a node.
func (t *Target) Publication(ctx context.Context, n *graph.Node) (store.Publication, error) {
	m, err := n.Source.Manifest(ctx, n.Digest)
	p := store.Publication{Repo: n.Repo, Manifest: m, Origin: t.origin, Tags: n.Tags, Part: n.Part, Version: n.Version}
	if err == nil && n.Archive != nil {
		p.Chart = n.ChartRecord()
		p.Replaces, err = t.archives.withheldInPlaceOf(ctx, n, m)
	}
	return p, err
}

// Publish commits p. A chart gets its variants for every address before it gets its tags.
func (t *Target) Publish(ctx context.Context, p store.Publication) (store.Outcome, error) {
	s := t.archives.store
	if kept := t.archives.keptSignatures(ctx, p); len(kept) > 0 {
		return store.Outcome{Digest: p.Manifest.Digest, Tags: kept}, nil
	}
	p.OwnBlobsOnly = t.reusableFrom(p.Repo) != store.AnyRepo
	if p.Chart == nil {
		return s.Commit(ctx, p)
	}
	untagged := p
	untagged.Tags = nil
	untagged.Part = p.Part || len(p.Tags) > 0
	untagged.Import = nil
	first, err := s.Commit(ctx, untagged)
	if err != nil {
		return first, err
	}
	if first.Archive == "" {
		if err := t.archives.makeVariants(ctx, p.Repo, first.Digest); err != nil {
			return first, err
		}
	}
	if len(p.Tags) == 0 && p.Import == nil {
		return first, nil
	}
	outcome, err := s.Commit(ctx, p)
	outcome.New = outcome.New || first.New
	return outcome, err
}
