package destination

import (
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// repository is one of the destination's.
type repository struct {
	*Registry
	name   string // without the host
	remote *upstream.Repository
}

func (r *Registry) at(name string) repository {
	remote := r.pool.Repository(r.to.Host, name, upstream.Via{Access: upstream.WithLogins})
	if !r.opts.DryRun {
		remote = remote.Pushing()
	}
	return repository{Registry: r, name: name, remote: remote}
}

// reference returns what a client pulls a tag by.
func (r repository) reference(tag string) string {
	return r.to.Host + "/" + r.name + ":" + tag
}

// hidden stands for the digest of a manifest that is there and that a policy withholds, as Harbor's does with a 412.
const hidden digest.Digest = "unknown"

// isHidden leaves out signatures, which must not be written over unread.
func isHidden(reference string, err error) bool {
	return upstream.Withheld(err) && !naming.AttachmentTag(reference)
}

// resolve returns the digest that a tag or a digest leads to, or "" if that is not there.
func (r repository) resolve(ctx context.Context, reference string) (digest.Digest, error) {
	var desc ocispec.Descriptor
	err := r.ask(ctx, func() (err error) {
		desc, err = r.remote.Resolve(ctx, reference)
		return err
	})
	if isHidden(reference, err) {
		return hidden, nil
	}
	return desc.Digest, r.unlessAbsent(ctx, reference, err)
}

// read returns the manifest that a tag or a digest leads to, or nil if that is not there.
func (r repository) read(ctx context.Context, reference string) (*store.Manifest, error) {
	desc, raw, err := r.download(ctx, reference)
	if err != nil {
		return nil, r.unlessAbsent(ctx, reference, err)
	}
	return store.ParseManifest(raw, desc.Digest)
}

func (r repository) download(ctx context.Context, reference string) (desc ocispec.Descriptor, raw []byte, err error) {
	err = r.ask(ctx, func() (err error) {
		desc, raw, err = r.remote.Manifest(ctx, reference)
		return err
	})
	return desc, raw, err
}

// unlessAbsent returns nil for an error that means, or may mean, that there is no such manifest. Registries
// deny access to a repository that does not exist yet, and Artifactory to a missing tag.
func (r repository) unlessAbsent(ctx context.Context, reference string, err error) error {
	switch {
	case errors.Is(err, upstream.ErrNotFound):
		return nil
	case isHidden(reference, err): // to write it again does no harm
		return nil
	case !errors.Is(err, upstream.ErrDenied):
		return failed(err)
	case r.opts.DryRun: // no write follows that would tell a wrong login
		return failed(r.remote.Unreadable(ctx))
	case naming.IsDigest(reference):
		return nil
	}
	// Signatures that are there and cannot be read must not be overwritten.
	tags, unlisted := r.remote.Tags(ctx)
	if slices.Contains(tags, reference) || unlisted != nil && !errors.Is(unlisted, upstream.ErrNotFound) && naming.AttachmentTag(reference) {
		return failed(err)
	}
	return nil
}

// had reports whether a manifest was there before this push.
func (r repository) had(ctx context.Context, d digest.Digest) (bool, error) {
	return r.found.Do(store.Ref{Repo: r.name, Digest: d}, func() (bool, error) {
		found, err := r.resolve(ctx, d.String())
		return found != "", err
	})
}

// ensure gets a manifest into the repository under its digest, once.
func (r repository) ensure(ctx context.Context, m *store.Manifest, out *Outcome) error {
	_, err := r.manifests.Do(store.Ref{Repo: r.name, Digest: m.Digest}, func() (struct{}, error) {
		had, err := r.had(ctx, m.Digest)
		if had || err != nil {
			return struct{}{}, err
		}
		return struct{}{}, r.write(ctx, m, m.Digest.String(), false, out)
	})
	return err
}

// write stores a manifest and reads it back.
func (r repository) write(ctx context.Context, m *store.Manifest, reference string, moves bool, out *Outcome) error {
	if r.opts.DryRun {
		out.add(0)
		return nil
	}
	err := r.ask(ctx, func() error {
		return r.remote.PutManifest(ctx, upstream.Upload{MediaType: m.MediaType, Content: m.Raw, Reference: reference, Moves: moves})
	})
	if err != nil {
		return failed(err)
	}
	out.add(0)
	_, raw, err := r.download(ctx, reference)
	switch {
	case upstream.Withheld(err):
		out.warn(problem.New("", "it cannot be read back: %w", failed(err)))
	case err != nil:
		return problem.New("", "it was accepted, but cannot be read back: %w", failed(err))
	case !slices.Equal(raw, m.Raw):
		return problem.New(problem.Mismatch, "%s accepted %s, but serves %s in its place", r.to.Host, m.Digest, digest.FromBytes(raw)).
			Fix("check that nothing else pushes there, and that it converts no manifests")
	}
	return nil
}
