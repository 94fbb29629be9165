package store

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
)

// An archive may give its names last, so its blobs are stored and read before any
// repository serves them. Only a [Store.Hold] keeps such a blob from the collector.

// AddBlob stores content whose digest is not known beforehand. It calls hold as soon as
// that is known, and reports whether the store lacked the blob.
func (s *Store) AddBlob(ctx context.Context, content io.Reader, hold func(digest.Digest)) (d digest.Digest, isNew bool, err error) {
	err = s.stage(ctx, func(w io.Writer) (err error) {
		d, err = digest.FromReader(io.TeeReader(content, w))
		return err
	}, func(staged string) error {
		hold(d)
		if has, err := s.HasBlob(ctx, d); has || err != nil {
			return cmp.Or(err, s.remove(ctx, staged))
		}
		isNew = true
		return s.driver.Move(ctx, staged, blobPath(d))
	})
	return d, isNew, err
}

// UnnamedSize returns the size of a blob that the store has, for any repository or none.
func (s *Store) UnnamedSize(ctx context.Context, d digest.Digest) (int64, error) {
	if d.Validate() != nil {
		return 0, ErrNotFound
	}
	info, err := s.driver.Stat(ctx, blobPath(d))
	if err != nil {
		return 0, s.translate(err)
	}
	return info.Size(), nil
}

// OpenUnnamed is [Store.OpenBlob] for a blob of any repository or none.
func (s *Store) OpenUnnamed(ctx context.Context, d digest.Digest) (io.ReadCloser, error) {
	if d.Validate() != nil {
		return nil, ErrNotFound
	}
	file, err := s.driver.Reader(ctx, blobPath(d), 0)
	return file, s.translate(err)
}

// ReadUnnamed is [Store.ReadBlob] for a blob of any repository or none.
func (s *Store) ReadUnnamed(ctx context.Context, d digest.Digest, limit int64) ([]byte, error) {
	size, err := s.UnnamedSize(ctx, d)
	if err != nil {
		return nil, err
	}
	if size > limit {
		return nil, fmt.Errorf("blob %s has %d bytes, past the limit of %d", d, size, limit)
	}
	return s.readVerified(ctx, d)
}
