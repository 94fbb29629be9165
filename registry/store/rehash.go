package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/problem"
)

// maxVerifiedInMemory takes in nearly every chart, since Helm keeps a release in a Secret of 1 MiB.
const maxVerifiedInMemory = 1 << 20

const rehashBufferSize = 64 << 10

var rehashBuffers = sync.Pool{New: func() any { return new([rehashBufferSize]byte) }}

// Check returns the size of a blob, or an error that is [Lost] unless repo serves all of it.
// Some builders write a wrong size, so where that differs, the digest decides.
func (b *Blobs) Check(ctx context.Context, repo string, blob ocispec.Descriptor) (int64, error) {
	info, err := b.info(ctx, repo, blob.Digest)
	if errors.Is(err, ErrDamaged) {
		return 0, problem.New(problem.Damaged, "it is damaged, and no longer matches its digest")
	}
	if err != nil || info.size == blob.Size {
		return info.size, err
	}
	err = b.Rehash(ctx, info.stored, io.Discard)
	if errors.Is(err, ErrDamaged) {
		return 0, problem.New(problem.Damaged, "it is damaged, with %d bytes in place of %d", info.size, blob.Size)
	}
	return info.size, err
}

// Verify is [Blobs.Rehash] for a blob that repo serves.
func (b *Blobs) Verify(ctx context.Context, repo string, d digest.Digest) error {
	info, err := b.info(ctx, repo, d)
	if err != nil {
		return err
	}
	return b.Rehash(ctx, info.stored, io.Discard)
}

// Rehash returns an error that is [Lost] unless the stored bytes match d, and keeps [Damage] up
// to date. It copies them to w. A read that fails is damage on a disk, where it means a bad
// sector, but not in a bucket.
func (b *Blobs) Rehash(ctx context.Context, d digest.Digest, w io.Writer) error {
	began := time.Now()
	content, err := b.files.driver.Reader(ctx, blobPath(d), 0)
	if err != nil {
		return b.noteIfBadSector(ctx, d, began, b.files.translate(err))
	}
	defer content.Close()
	verifier := d.Verifier()
	to := &rehashWriter{ctx: ctx, to: io.MultiWriter(verifier, w)}
	buffer := rehashBuffers.Get().(*[rehashBufferSize]byte)
	defer rehashBuffers.Put(buffer)
	_, err = io.CopyBuffer(to, struct{ io.Reader }{content}, buffer[:]) // a file's WriteTo would make its own
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case to.err != nil, errors.Is(err, ErrUnavailable):
		return err
	case err != nil || !verifier.Verified():
		return b.damage.note(ctx, d, began)
	}
	b.damage.noteMended(ctx, d) // as after a restore from a backup
	return nil
}

func (b *Blobs) noteIfBadSector(ctx context.Context, d digest.Digest, began time.Time, err error) error {
	if errors.Is(err, syscall.EIO) {
		return b.damage.note(ctx, d, began)
	}
	return err
}

// rehashWriter fails a copy once its context has ended. Its own error is no sign of damage.
type rehashWriter struct {
	ctx context.Context
	to  io.Writer
	err error
}

func (w *rehashWriter) Write(p []byte) (int, error) {
	n, err := w.to.Write(p)
	w.err = errors.Join(err, w.ctx.Err())
	return n, w.err
}

// Read returns the verified bytes of a blob that repo serves, if they are within limit.
func (b *Blobs) Read(ctx context.Context, repo string, d digest.Digest, limit int64) ([]byte, error) {
	info, err := b.info(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	if info.size > limit {
		return nil, fmt.Errorf("blob %s has %d bytes, past the limit of %d", d, info.size, limit)
	}
	return b.readVerified(ctx, info.stored)
}

func (b *Blobs) readVerified(ctx context.Context, d digest.Digest) ([]byte, error) {
	began := time.Now()
	content, err := b.files.read(ctx, blobPath(d))
	if err != nil {
		return nil, b.noteIfBadSector(ctx, d, began, err)
	}
	if d.Algorithm().FromBytes(content) != d {
		return nil, b.damage.note(ctx, d, began)
	}
	return content, nil
}

// OpenVerified is [Blobs.Open] that first checks all the bytes, for a client that will not.
func (b *Blobs) OpenVerified(ctx context.Context, repo string, d digest.Digest) (io.ReadSeekCloser, error) {
	info, err := b.info(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	if info.size > maxVerifiedInMemory {
		if err := b.Rehash(ctx, info.stored, io.Discard); err != nil {
			return nil, err
		}
		return b.Open(ctx, repo, d)
	}
	content, err := b.readVerified(ctx, info.stored)
	if err != nil {
		return nil, err
	}
	return InMemory(content), nil
}

// InMemory opens bytes as a blob.
func InMemory(content []byte) io.ReadSeekCloser { return inMemory{bytes.NewReader(content)} }

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// OfChart reports whether d is the archive or the provenance file of a chart whose manifest was
// read lately. A client of the OCI API reads that first.
func (b *Blobs) OfChart(d digest.Digest) bool { return b.ofCharts.Contains(d) }
