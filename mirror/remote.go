package mirror

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Remote is the upstream repository of a name, with the one that imageSources has for what
// that lacks. Its methods are those of [upstream.Repository].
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

// likely returns the repository that the next request by digest goes to first.
func (r *Remote) likely() *upstream.Repository {
	if r.moved.Load() {
		return r.source
	}
	return r.own
}

// lacks reports whether err is a repository's way to say that it has no such thing.
func lacks(err error) bool {
	return (graph.Absent(err) || upstream.Gone(err)) && !upstream.LoginRefused(err)
}

// find asks for a tag or a digest in one repository, and if that lacks it, in the other.
func (r *Remote) find(ctx context.Context, reference string, ask func(*upstream.Repository) error) error {
	if r.source == nil {
		return ask(r.own)
	}
	order := []*upstream.Repository{r.own, r.source}
	if naming.IsDigest(reference) && r.moved.Load() {
		slices.Reverse(order)
	}
	errs := map[*upstream.Repository]error{}
	for _, repository := range order {
		err := ask(repository)
		if err == nil {
			r.moved.Store(repository == r.source)
		}
		if !lacks(err) || repository == r.own && r.staysOwn(ctx, reference, err) {
			return r.explain(repository, err)
		}
		errs[repository] = err
	}
	return r.neither(errs[r.own], errs[r.source])
}

// isImageTag reports whether a reference is neither a digest nor a signature's tag.
func isImageTag(reference string) bool {
	return !naming.IsDigest(reference) && !naming.AttachmentTag(reference)
}

// staysOwn reports whether a tag is stored from its own name, and cause may yet pass, as a firewall's
// 403 or an unknown host does. The tag would then move to the source's image and back.
func (r *Remote) staysOwn(ctx context.Context, reference string, cause error) bool {
	if !isImageTag(reference) || upstream.Removed(cause) {
		return false
	}
	stored, err := r.stored.Store.Tags.Resolve(ctx, r.stored.Name, reference)
	if err != nil {
		return !store.Lost(err)
	}
	_, err = r.source.Resolve(ctx, stored.String())
	return err != nil
}

// explain says so if err comes from the source.
func (r *Remote) explain(from *upstream.Repository, err error) error {
	if err == nil || from == r.own {
		return err
	}
	return problem.New("", "its source %s: %w", r.sourceName, withoutSubject(err))
}

// neither returns the error for what both lack. A 401 for a missing repository does not outweigh a 404.
func (r *Remote) neither(own, source error) error {
	var p problem.Error
	notOwn := errors.Is(own, upstream.ErrNotFound)
	notAtSource := errors.Is(source, upstream.ErrNotFound)
	switch {
	case notOwn && notAtSource:
		p = *problem.Of(own)
		p.Text += ", and its source " + r.sourceName + " lacks it too"
	case notAtSource:
		p = *problem.Of(r.explain(r.source, source))
		p.Text += "; under its own name: " + problem.Of(own).Text
		p.Remedy = problem.Of(own).Remedy
	case notOwn && !upstream.Forbidden(source) && !upstream.Temporary(source):
		p = *problem.Of(own)
		p.Text += "; at its source " + r.sourceName + ": " + problem.Of(source).Text
	default:
		return r.explain(r.source, source)
	}
	return &p
}

// Resolve describes a manifest, and spends no pull on that if it can.
func (r *Remote) Resolve(ctx context.Context, reference string) (desc ocispec.Descriptor, err error) {
	err = r.find(ctx, reference, func(from *upstream.Repository) (err error) {
		desc, err = from.Resolve(ctx, reference)
		if errors.Is(err, upstream.ErrNotFound) && from == r.own && r.doubtsHead(ctx, reference) {
			desc, _, err = from.Manifest(ctx, reference)
		}
		return err
	})
	return desc, err
}

// doubtsHead reports whether a 404 to HEAD takes a GET before the source may stand for the tag.
// Nexus answers so for what it has.
func (r *Remote) doubtsHead(ctx context.Context, reference string) bool {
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
	tags, err := both(r, func(from *upstream.Repository) ([]string, error) { return from.Tags(ctx) })
	if r.source != nil {
		slices.Sort(tags)
		tags = slices.Compact(tags)
	}
	return tags, err
}

// cheapTags is [upstream.Repository.CheapTags] of both repositories, with any tag twice.
func (r *Remote) cheapTags(ctx context.Context, pages int) ([]string, error) {
	return both(r, func(from *upstream.Repository) ([]string, error) { return from.CheapTags(ctx, pages) })
}

// Referrers returns those of both repositories. It fails with [upstream.ErrUnsupported], beside
// those of the other, if one of them lacks the API.
func (r *Remote) Referrers(ctx context.Context, d digest.Digest) ([]ocispec.Descriptor, error) {
	return both(r, func(from *upstream.Repository) ([]ocispec.Descriptor, error) { return from.Referrers(ctx, d) })
}

// both joins a list of each repository, of which one may be missing.
func both[T any](r *Remote, list func(*upstream.Repository) ([]T, error)) ([]T, error) {
	own, ownErr := list(r.own)
	if r.source == nil || upstream.Temporary(ownErr) && !lacks(ownErr) {
		return own, ownErr
	}
	more, sourceErr := list(r.source)
	all := slices.Concat(own, more)
	switch {
	case lacks(ownErr) && lacks(sourceErr):
		return nil, r.neither(ownErr, sourceErr)
	case sourceErr != nil && !lacks(sourceErr):
		return all, r.explain(r.source, sourceErr)
	case ownErr != nil && !lacks(ownErr):
		return all, ownErr
	}
	return all, nil
}

// Scarce reports whether the pull of a manifest would be counted or held back. If nothing is
// known of the registry yet, a HEAD asks it.
func (r *Remote) Scarce(ctx context.Context, d digest.Digest) bool {
	return r.likely().Scarce(ctx, d)
}
