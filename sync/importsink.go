package sync

import (
	"context"
	"io"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/store"
)

// sink stores a file's blobs, and keeps them from the collector until they are named.
type sink struct {
	store  *store.Store
	stored int64

	mu       sync.Mutex
	releases []func()
}

func (s *sink) hold(digests ...digest.Digest) {
	release := s.store.Hold(digests...)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.releases = append(s.releases, release)
}

func (s *sink) release() {
	for _, release := range s.releases {
		release()
	}
}

// Put only verifies what the store has already.
func (s *sink) Put(ctx context.Context, desc ocispec.Descriptor, content io.Reader) error {
	s.hold(desc.Digest)
	if size, err := s.store.UnnamedSize(ctx, desc.Digest); err == nil && size == desc.Size {
		got, err := desc.Digest.Algorithm().FromReader(content)
		if err == nil && got != desc.Digest {
			return store.ErrMismatch
		}
		return err
	}
	if err := s.room(desc.Size); err != nil {
		return err
	}
	s.stored += desc.Size
	return s.store.PutBlob(ctx, desc, content)
}

func (s *sink) Add(ctx context.Context, size int64, content io.Reader) (digest.Digest, error) {
	if err := s.room(size); err != nil {
		return "", err
	}
	d, isNew, err := s.store.AddBlob(ctx, content, func(d digest.Digest) { s.hold(d) })
	if isNew {
		s.stored += size
	}
	return d, err
}

func (s *sink) Open(ctx context.Context, d digest.Digest) (io.ReadCloser, error) {
	return s.store.OpenUnnamed(ctx, d)
}

// room refuses at once what would fill the disk, as a small compressed file can.
func (s *sink) room(size int64) error {
	if s.store.InBucket() {
		return nil
	}
	return s.store.CheckRoom(size)
}
