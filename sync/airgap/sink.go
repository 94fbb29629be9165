package airgap

import (
	"context"
	"io"
	"sync/atomic"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/store"
)

// sink stores a file's blobs, and keeps them from the collector until they are named.
type sink struct {
	*store.Holder
	store  *store.Store
	stored atomic.Int64
	// checkRoom refuses at once what would fill the disk, as a small compressed file can.
	checkRoom func(size int64) error
}

func newSink(s *store.Store) *sink {
	checkRoom := s.Disk.CheckRoom
	if s.Bucket != nil {
		checkRoom = func(int64) error { return nil }
	}
	return &sink{Holder: s.Holder(), store: s, checkRoom: checkRoom}
}

// Put only verifies the file's bytes where the store has its own undamaged.
func (s *sink) Put(ctx context.Context, desc ocispec.Descriptor, content io.Reader) error {
	s.Hold(desc.Digest)
	err := s.store.Blobs.Rehash(ctx, desc.Digest, io.Discard)
	if err == nil {
		return store.CopyVerified(io.Discard, desc, content)
	} else if !store.Lost(err) {
		return err
	}
	if err := s.checkRoom(desc.Size); err != nil {
		return err
	}
	s.stored.Add(desc.Size)
	return s.store.PutBlob(ctx, desc, content)
}

func (s *sink) Add(ctx context.Context, size int64, content io.Reader) (digest.Digest, error) {
	if err := s.checkRoom(size); err != nil {
		return "", err
	}
	d, isNew, err := s.store.AddBlob(ctx, content, s.Hold)
	if isNew {
		s.stored.Add(size)
	}
	return d, err
}

func (s *sink) Open(ctx context.Context, d digest.Digest) (io.ReadCloser, error) {
	return s.store.Blobs.Open(ctx, store.AnyRepo, d)
}
