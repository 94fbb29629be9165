package mirror

import (
	"context"
	"errors"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// BlobRequest asks for a blob of an upstream registry.
type BlobRequest struct {
	From *Remote
	// Repo is the repository that is to serve it.
	Repo string
	// Blob has a negative size if that is not known.
	Blob ocispec.Descriptor
	// These may be nil. Received is told of each count of bytes.
	Follower Follower
	Received func(int64)
}

// FetchBlob downloads a blob into the store, and does not link it. A large one comes in ranges,
// and only as far as an earlier download has not brought it. If the result does not match, the
// kept bytes are suspected first and then the ranges, so it fails only once a single stream has not matched.
func (a *Archives) FetchBlob(ctx context.Context, req BlobRequest) error {
	var keptSuspected, rangesSuspected bool
	for {
		r := a.receiver(req.Repo, req.Blob.Digest)
		r.follower = req.Follower
		r.received = req.Received
		r.oneStream = rangesSuspected
		err := r.fetchBlob(ctx, req.From, req.Blob.Size)
		r.close()
		switch {
		case !errors.Is(err, store.ErrMismatch):
			return err
		case r.resumed && !keptSuspected:
			keptSuspected = true
		case r.inRanges:
			rangesSuspected = true
		default:
			return err
		}
		a.log.Warn("a blob is fetched again, since its parts do not match its digest", "repository", req.Repo, "digest", req.Blob.Digest)
	}
}

func (r *receiver) fetchBlob(ctx context.Context, from *Remote, size int64) error {
	if kept, of := r.partial.Kept(); kept > 0 && size < upstream.RangedSize {
		size = of
	}
	throughFile, err := r.prepare(size)
	if err != nil {
		return err
	}
	ask := upstream.BlobRequest{Digest: r.digest, Size: size}
	if throughFile && !r.oneStream {
		ask.Into = r.partial
	}
	response, err := from.Blob(ctx, ask)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.Size >= 0 && response.Size != size {
		size = response.Size // some builders write a wrong one, and Docker goes by the digest alone
		// Once bytes flow, a client can no longer be told why they stop.
		throughFile, err = r.prepare(size)
	}
	switch {
	case err != nil:
		return err
	case throughFile || ask.Into != nil: // then the body may be a range
		_, err = r.fill(ctx, size, response, response.Body)
	default:
		_, err = r.stream(ctx, size, response.Body)
	}
	return err
}
