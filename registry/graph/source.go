package graph

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/store"
)

// Source is where a walk finds content: the store, the upstreams or a file.
type Source interface {
	// Resolve is asked for each root, dependency and image. It may return the zero value
	// for an edge that is not its concern, which is then no gap.
	Resolve(ctx context.Context, e *Edge) (Found, error)
}

// Found is where a source has what an edge names.
type Found struct {
	Repository Repository
	Digest     digest.Digest
	// Tags are the names that go with it, and Version is set for a chart.
	Tags    []store.Tag
	Version string
}

// Repository is one repository of a source.
type Repository interface {
	Manifest(ctx context.Context, d digest.Digest) (*store.Manifest, error)
	// Record returns what the source knows of a manifest beyond its bytes.
	Record(ctx context.Context, d digest.Digest) (store.Record, error)
	// Blob opens a blob. Its size is negative if the source does not say.
	Blob(ctx context.Context, blob ocispec.Descriptor) (content io.ReadCloser, size int64, err error)
	// Referrers may return some with an error. It need not set their Repository.
	Referrers(ctx context.Context, subject digest.Digest) ([]Found, error)
}

// ReadBlob returns the verified bytes of a blob, if they are within limit.
func ReadBlob(ctx context.Context, from Repository, blob ocispec.Descriptor, limit int64) ([]byte, error) {
	if blob.Size > limit {
		return nil, fmt.Errorf("it has %d bytes, past the limit of %d MiB", blob.Size, limit>>20)
	}
	content, _, err := from.Blob(ctx, blob)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	read := bytes.NewBuffer(make([]byte, 0, max(blob.Size, 0)+bytes.MinRead))
	if _, err := read.ReadFrom(io.LimitReader(content, limit)); err != nil {
		return nil, err
	}
	blob.Size = -1 // some builders write a wrong one
	err = store.CopyVerified(io.Discard, blob, bytes.NewReader(read.Bytes()))
	if stored, ok := content.(storedBlob); ok && err != nil {
		return nil, cmp.Or(stored.Store.Blobs.Verify(ctx, stored.Name, blob.Digest), err)
	}
	return read.Bytes(), err
}
