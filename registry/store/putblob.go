package store

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/internal/feed"
)

// maxBufferedBlob is the most that is held in memory on its way to a bucket.
const maxBufferedBlob = 4 << 20

// PutBlob verifies content against desc and stores it, in place of any damaged copy.
// A negative size is not checked.
func (s *Store) PutBlob(ctx context.Context, desc ocispec.Descriptor, content io.Reader) error {
	return s.putBlob(ctx, desc, content, s.files.stage)
}

func (s *Store) putBlob(ctx context.Context, desc ocispec.Descriptor, content io.Reader, stage stager) error {
	if err := desc.Digest.Validate(); err != nil {
		return fmt.Errorf("digest %q: %w", desc.Digest, err)
	}
	write := func(w io.Writer) error { return CopyVerified(w, desc, content) }
	if s.Bucket != nil && desc.Size >= 0 && desc.Size <= maxBufferedBlob {
		return s.Blobs.putBuffered(ctx, desc.Digest, write)
	}
	return stage(ctx, write, func(staged string) error {
		return s.Blobs.place(ctx, desc.Digest, func(bool) error { return s.files.driver.Move(ctx, staged, blobPath(desc.Digest)) })
	})
}

// PutBytes stores content under d, unless the store has it undamaged.
func (s *Store) PutBytes(ctx context.Context, d digest.Digest, content []byte) error {
	_, err := s.Blobs.readVerified(ctx, d)
	if err == nil {
		s.Damage.noteMended(ctx, d)
	}
	if !Lost(err) {
		return err
	}
	return s.PutBlob(ctx, ocispec.Descriptor{Digest: d, Size: int64(len(content))}, bytes.NewReader(content))
}

// AddBlob stores content whose digest is not known beforehand. It calls hold as soon as
// that is known, and reports whether the store lacked the blob.
func (s *Store) AddBlob(ctx context.Context, content io.Reader, hold func(...digest.Digest)) (d digest.Digest, isNew bool, err error) {
	return s.addBlob(ctx, content, hold, s.files.stage)
}

func (s *Store) addBlob(ctx context.Context, content io.Reader, hold func(...digest.Digest), stage stager) (d digest.Digest, isNew bool, err error) {
	write := func(w io.Writer) (err error) {
		d, err = digest.FromReader(io.TeeReader(content, w))
		return err
	}
	err = stage(ctx, write, func(staged string) error {
		hold(d)
		return s.Blobs.place(ctx, d, func(intact bool) error {
			if intact {
				return s.files.remove(ctx, staged)
			}
			isNew = true
			return s.files.driver.Move(ctx, staged, blobPath(d))
		})
	})
	return d, isNew, err
}

// stager writes a file where no client can get it, and has place move it once it is durable.
type stager func(ctx context.Context, write func(io.Writer) error, place func(staged string) error) error

func (f *files) stage(ctx context.Context, write func(io.Writer) error, place func(staged string) error) error {
	staged := path.Join(tempPath, rand.Text())
	cleaning := context.WithoutCancel(ctx)
	w, err := f.driver.Writer(ctx, staged, false)
	if err != nil {
		return f.translate(err)
	}
	err = inLargeWrites(w, write)
	if err == nil {
		err = w.Commit(ctx)
	}
	if err == nil {
		err = w.Close()
	} else {
		_ = w.Cancel(cleaning)
	}
	if err == nil {
		err = place(staged)
	}
	if err != nil {
		_ = f.remove(cleaning, staged) // the next Open clears what this misses
	}
	return f.translate(err)
}

// writeBuffers join what arrives in small pieces, since a file system takes large writes for less.
var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

func inLargeWrites(w io.Writer, write func(io.Writer) error) error {
	buffered := writeBuffers.Get().(*bufio.Writer)
	defer writeBuffers.Put(buffered)
	buffered.Reset(w)
	defer buffered.Reset(nil)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// putBuffered verifies a blob in memory, which spares S3 the making and moving of another object.
func (b *Blobs) putBuffered(ctx context.Context, d digest.Digest, write func(io.Writer) error) error {
	var verified bytes.Buffer
	if err := write(&verified); err != nil {
		return err
	}
	return b.place(ctx, d, func(bool) error { return b.files.write(ctx, blobPath(d), verified.Bytes()) })
}

// place has put store verified bytes under d, once any damaged ones are out of the way.
func (b *Blobs) place(ctx context.Context, d digest.Digest, put func(intact bool) error) error {
	intact, err := b.makeWay(ctx, d)
	if err != nil {
		return err
	}
	if err := put(intact); err != nil {
		return err
	}
	b.damage.noteMended(ctx, d)
	return nil
}

// makeWay sets the stored bytes of d aside if they are damaged.
func (b *Blobs) makeWay(ctx context.Context, d digest.Digest) (intact bool, err error) {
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
