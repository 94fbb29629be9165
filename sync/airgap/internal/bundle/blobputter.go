package bundle

import (
	"bytes"
	"context"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"
)

// A small blob's time goes to making it durable, which a disk does for many at once.
const (
	maxSmallBlob       = 256 << 10
	parallelSmallBlobs = 16
)

// blobPutter gives a bundle's blobs to a sink: the small ones side by side, while the file is read on.
type blobPutter struct {
	ctx    context.Context // ends with the first failure
	reader Reader
	small  *errgroup.Group
}

func newBlobPutter(ctx context.Context, r Reader) blobPutter {
	small, ctx := errgroup.WithContext(ctx)
	small.SetLimit(parallelSmallBlobs)
	return blobPutter{ctx: ctx, reader: r, small: small}
}

func (p blobPutter) put(d digest.Digest, e entry) error {
	if err := context.Cause(p.ctx); err != nil {
		return err
	}
	if !p.reader.Concurrent || e.size > maxSmallBlob {
		return putEntry(p.ctx, p.reader.Sink, d, e)
	}
	content, err := e.bytes(maxSmallBlob)
	if err != nil {
		return err
	}
	e.Reader = bytes.NewReader(content)
	p.small.Go(func() error { return putEntry(p.ctx, p.reader.Sink, d, e) })
	return nil
}

// wait returns the first failure among the small blobs, once all have ended.
func (p blobPutter) wait() error { return p.small.Wait() }
