package mirror

import (
	"context"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// Follower passes a download on to clients while it arrives, before any of it is verified.
type Follower interface {
	// Claim returns room on the disk for at least size bytes, which the follower gives back.
	Claim(size int64) (*store.Claim, error)
	// Begin gives the file that the bytes go to, and their size, which is negative if unknown.
	// It is called again if the download starts over.
	Begin(file string, size int64) error
	// Advance tells how many of the file's first bytes are there.
	Advance(size int64)
}

// receiver takes one answer of an upstream into the store. Every blob and plain file
// comes this way, be it for a sync, a repair or a client.
type receiver struct {
	store   *store.Store
	reserve config.Reserve
	partial *store.Partial
	// digest is "" if only the content will tell, and is then given to hold.
	digest digest.Digest
	hold   func(...digest.Digest)

	// These may be nil.
	follower Follower
	received func(int64)

	// oneStream rules out ranges.
	oneStream bool

	room *store.Claim // its own, as against the follower's
	// These say what the content was put together from.
	resumed, inRanges bool
}

// receiver returns one for content that repo is to serve. The caller must close it.
func (a *Archives) receiver(repo string, d digest.Digest) *receiver {
	reserve := a.cfg.DiskReserve
	return &receiver{store: a.store, reserve: reserve, digest: d, partial: a.store.Partial(a.ReusableFrom(repo), d, reserve)}
}

func (r *receiver) close() {
	if r.room != nil {
		r.room.Release()
	}
	r.partial.Close()
}

// prepare claims room for content of a size, and reports whether it is to go through the partial file.
// Without that it is one stream, for which a bucket needs no room on the disk.
func (r *receiver) prepare(size int64) (throughFile bool, err error) {
	missing := max(size, 0)
	if kept, of := r.partial.Kept(); of == size {
		missing -= kept
	}
	switch {
	case r.follower != nil:
		r.partial.Room, err = r.follower.Claim(missing)
		return true, err
	case size < upstream.RangedSize:
		return false, nil
	case r.store.Bucket == nil:
		return true, nil
	case r.room == nil:
		r.room, err = r.store.Disk.Claim(r.reserve, missing)
	default:
		err = r.room.Cover(missing)
	}
	r.partial.Room = r.room
	return err == nil, nil
}

// stream stores content that is read in order, and returns its size.
func (r *receiver) stream(ctx context.Context, size int64, content io.Reader) (read int64, err error) {
	content = Counting(Counting(content, r.received), func(n int64) { read += n })
	if r.digest == "" {
		r.digest, _, err = r.store.AddBlob(ctx, content, r.hold)
	} else {
		err = r.store.PutBlob(ctx, ocispec.Descriptor{Digest: r.digest, Size: size}, content)
	}
	return read, err
}

// fill stores a response through the partial file, and returns its size. body reads the response.
func (r *receiver) fill(ctx context.Context, size int64, response *upstream.Response, body io.Reader) (int64, error) {
	file, err := r.partial.Begin(size, size >= upstream.RangedSize)
	if err == nil && r.follower != nil {
		err = r.follower.Begin(file, size)
	}
	if err != nil {
		return 0, err
	}
	kept, _ := r.partial.Kept()
	r.resumed = kept > 0
	r.partial.Progress = r.progress
	fill := func(ctx context.Context) error {
		defer context.AfterFunc(ctx, func() { response.Body.Close() })()
		if r.oneStream {
			_, err := io.Copy(io.NewOffsetWriter(r.partial, 0), body)
			return err
		}
		return response.Fill(r.partial, body)
	}
	if r.digest == "" {
		r.digest, err = r.partial.Add(ctx, fill, r.hold)
	} else {
		err = r.partial.Put(ctx, r.digest, fill)
	}
	r.inRanges = response.InRanges()
	size, _ = r.partial.Kept()
	return size, err
}

func (r *receiver) progress(added, inOrder int64) {
	if r.received != nil {
		r.received(added)
	}
	if r.follower != nil {
		r.follower.Advance(inOrder)
	}
}
