package mirror

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
)

// Remote is the upstream repository of a name. If imageSources has an entry for it, what it lacks is
// looked for in that second repository, its source. Its methods are those of [upstream.Repository].
type Remote struct {
	// Name is that of its repository at Atoll.
	Name string

	own *upstream.Repository
	// source is nil if the config has none.
	source     *upstream.Repository
	sourceName string
	stored     graph.StoredRepository
	// moved means that the source had the last thing asked for, and so likely has its parts.
	moved *atomic.Bool
}

// Remote returns the upstream repository of an image.
func (u *Upstreams) Remote(image naming.Image, via upstream.Via) *Remote {
	r := &Remote{Name: image.Name(), own: u.pool.Repository(image.Host, image.Path, via), moved: &atomic.Bool{}}
	source, ok := u.cfg.ImageSource(image)
	if !ok {
		return r
	}
	// A client gets no login that it would not get under the source's own name.
	if via.Access == upstream.Configured && !u.cfg.OnDemand.Allows(source.Name()) {
		via.Access = upstream.Anonymous
	}
	r.source = u.pool.Repository(source.Host, source.Path, via)
	r.sourceName = source.Repository()
	r.stored = graph.StoredRepository{Store: u.store, Name: image.Name()}
	return r
}

// with returns r with a change made to both its repositories.
func (r *Remote) with(change func(*upstream.Repository) *upstream.Repository) *Remote {
	changed := *r
	changed.own = change(r.own)
	if r.source != nil {
		changed.source = change(r.source)
	}
	return &changed
}

// likelyHolder returns the repository that the next request by digest goes to first.
func (r *Remote) likelyHolder() *upstream.Repository {
	if r.moved.Load() {
		return r.source
	}
	return r.own
}

// Resolve describes a manifest, and spends no pull on that if it can.
func (r *Remote) Resolve(ctx context.Context, reference string) (desc ocispec.Descriptor, err error) {
	err = r.find(ctx, reference, func(from *upstream.Repository) (err error) {
		desc, err = from.Resolve(ctx, reference)
		if errors.Is(err, upstream.ErrNotFound) && from == r.own && r.distrustsHead(ctx, reference) {
			desc, _, err = from.Manifest(ctx, reference)
		}
		return err
	})
	return desc, err
}

// distrustsHead reports whether a 404 to HEAD takes a GET before the source may stand for the tag.
// Nexus answers so for what it has.
func (r *Remote) distrustsHead(ctx context.Context, reference string) bool {
	if r.source == nil || !isImageTag(reference) {
		return false
	}
	counted, _ := r.own.Quota(ctx)
	return !counted
}

// Manifest pulls a manifest.
func (r *Remote) Manifest(ctx context.Context, reference string) (desc ocispec.Descriptor, raw []byte, err error) {
	err = r.find(ctx, reference, func(from *upstream.Repository) (err error) {
		desc, raw, err = from.Manifest(ctx, reference)
		return err
	})
	return desc, raw, err
}

// Blob opens a blob.
func (r *Remote) Blob(ctx context.Context, req upstream.BlobRequest) (response *upstream.Response, err error) {
	err = r.find(ctx, req.Digest.String(), func(from *upstream.Repository) (err error) {
		response, err = from.OpenBlob(ctx, req)
		return err
	})
	return response, err
}

// BlobSize returns the size of a blob.
func (r *Remote) BlobSize(ctx context.Context, d digest.Digest) (size int64, err error) {
	err = r.find(ctx, d.String(), func(from *upstream.Repository) (err error) {
		size, err = from.BlobSize(ctx, d)
		return err
	})
	return size, err
}

// Tags returns those of both repositories.
func (r *Remote) Tags(ctx context.Context) ([]string, error) {
	tags, err := listBoth(r, func(from *upstream.Repository) ([]string, error) { return from.Tags(ctx) })
	if r.source != nil {
		slices.Sort(tags)
		tags = slices.Compact(tags)
	}
	return tags, err
}

// cheapTags is [upstream.Repository.CheapTags] of both repositories, with any tag twice.
func (r *Remote) cheapTags(ctx context.Context, pages int) ([]string, error) {
	return listBoth(r, func(from *upstream.Repository) ([]string, error) { return from.CheapTags(ctx, pages) })
}

// Referrers returns those of both repositories. It fails with [upstream.ErrUnsupported], beside
// those of the other, if one of them lacks the API.
func (r *Remote) Referrers(ctx context.Context, d digest.Digest) ([]ocispec.Descriptor, error) {
	return listBoth(r, func(from *upstream.Repository) ([]ocispec.Descriptor, error) { return from.Referrers(ctx, d) })
}

// Scarce reports whether the pull of a manifest would be counted or held back. If nothing is
// known of the registry yet, a HEAD asks it.
func (r *Remote) Scarce(ctx context.Context, d digest.Digest) bool {
	return r.likelyHolder().Scarce(ctx, d)
}
