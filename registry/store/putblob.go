package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/internal/feed"
)

// maxBufferedBlob is the most that is held in memory on its way to a bucket.
const maxBufferedBlob = 4 << 20

// PutBlob verifies content against desc and stores it, in place of any damaged copy.
// A negative size is not checked.
func (s *Store) PutBlob(ctx context.Context, desc ocispec.Descriptor, content io.Reader) error {
	return s.Blobs.put(ctx, desc, s.files.reclaiming(content), s.files.stage)
}

func (b *Blobs) put(ctx context.Context, desc ocispec.Descriptor, content io.Reader, stage stager) error {
	if err := desc.Digest.Validate(); err != nil {
		return fmt.Errorf("digest %q: %w", desc.Digest, err)
	}
	write := func(w io.Writer) error { return CopyVerified(w, desc, content) }
	if b.files.bucket != nil && desc.Size >= 0 && desc.Size <= maxBufferedBlob {
		return b.putBuffered(ctx, desc.Digest, write)
	}
	return stage(ctx, write, func(staged string) error {
		return b.place(ctx, desc.Digest, func(bool) error { return b.files.driver.Move(ctx, staged, blobPath(desc.Digest)) })
	})
}

// PutBytes stores content under d, unless the store has it undamaged.
func (s *Store) PutBytes(ctx context.Context, d digest.Digest, content []byte) error {
	return s.Blobs.putBytes(ctx, d, content)
}

func (b *Blobs) putBytes(ctx context.Context, d digest.Digest, content []byte) error {
	_, err := b.readVerified(ctx, d)
	if err == nil {
		b.damage.noteMended(ctx, d)
	}
	if !Lost(err) {
		return err
	}
	desc := ocispec.Descriptor{Digest: d, Size: int64(len(content))}
	return b.put(ctx, desc, b.files.reclaiming(bytes.NewReader(content)), b.files.stage)
}

// AddBlob stores content whose digest is not known beforehand. It calls hold as soon as
// that is known, and reports whether the store lacked the blob.
func (s *Store) AddBlob(ctx context.Context, content io.Reader, hold func(...digest.Digest)) (d digest.Digest, isNew bool, err error) {
	return s.Blobs.add(ctx, s.files.reclaiming(content), hold, s.files.stage)
}

func (b *Blobs) add(ctx context.Context, content io.Reader, hold func(...digest.Digest), stage stager) (d digest.Digest, isNew bool, err error) {
	write := func(w io.Writer) (err error) {
		d, err = digest.FromReader(io.TeeReader(content, w))
		return err
	}
	err = stage(ctx, write, func(staged string) error {
		hold(d)
		return b.place(ctx, d, func(intact bool) error {
			if intact {
				return b.files.remove(ctx, staged)
			}
			isNew = true
			return b.files.driver.Move(ctx, staged, blobPath(d))
		})
	})
	return d, isNew, err
}

// putBuffered verifies a blob in memory, which spares S3 the making and moving of another object.
func (b *Blobs) putBuffered(ctx context.Context, d digest.Digest, write func(io.Writer) error) error {
	var verified bytes.Buffer
	if err := write(&verified); err != nil {
		return err
	}
	return b.place(ctx, d, func(bool) error { return b.files.write(ctx, blobPath(d), verified.Bytes()) })
}

// place calls put to store verified bytes under d, once any damaged ones are out of the way.
func (b *Blobs) place(ctx context.Context, d digest.Digest, put func(intact bool) error) error {
	intact, err := b.setAsideIfDamaged(ctx, d)
	if err != nil {
		return err
	}
	if err := put(intact); err != nil {
		return err
	}
	b.damage.noteMended(ctx, d)
	return nil
}

// setAsideIfDamaged makes way for new bytes of d, and reports whether intact ones are stored.
func (b *Blobs) setAsideIfDamaged(ctx context.Context, d digest.Digest) (intact bool, err error) {
	if _, err := b.files.stat(ctx, blobPath(d)); err != nil {
		return false, ignoreNotFound(err)
	}
	defer b.mending.lock(d)() // or two writers would both move the damaged bytes
	err = b.Rehash(ctx, d, io.Discard)
	if errors.Is(err, ErrDamaged) {
		return false, b.setAside(ctx, d)
	}
	return err == nil, ignoreNotFound(err)
}

// setAside moves a damaged blob to where nothing serves it.
func (b *Blobs) setAside(ctx context.Context, d digest.Digest) error {
	defer b.changed(feed.Change{Kind: setAside})
	err := b.files.driver.Move(ctx, blobPath(d), path.Join(damagedPath, fileName(d)))
	return ignoreNotFound(b.files.translate(err))
}

// CopyVerified copies content to w, and returns [ErrMismatch] unless it is what desc describes.
func CopyVerified(w io.Writer, desc ocispec.Descriptor, content io.Reader) error {
	if desc.Size >= 0 {
		content = io.LimitReader(content, desc.Size+1)
	}
	digester := desc.Digest.Algorithm().Digester()
	size, err := io.Copy(io.MultiWriter(w, digester.Hash()), content)
	switch {
	case err != nil:
		return err
	case digester.Digest() != desc.Digest:
		return fmt.Errorf("%w: expected %s, got %s", ErrMismatch, desc.Digest, digester.Digest())
	case desc.Size >= 0 && size != desc.Size:
		return fmt.Errorf("%w: %s has %d bytes, not %d", ErrMismatch, desc.Digest, size, desc.Size)
	}
	return nil
}
