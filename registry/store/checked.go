package store

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Checked reads a blob for a client that checks nothing. It gives the last byte only once all of
// them have matched the digest, so no client can put a damaged blob together, even from ranges.
type Checked struct {
	content      io.ReadSeekCloser
	size, offset int64

	verifier digest.Verifier
	hashed   int64 // how much of the start has passed through verifier

	rehash     func() error // reads all of the blob apart, once
	noteDamage func() error
	stop       context.CancelFunc
}

// OpenChecked opens a blob that repo serves. Unlike [Blobs.OpenVerified], it does not make a large one wait.
func (b *Blobs) OpenChecked(ctx context.Context, repo string, blob ocispec.Descriptor) (*Checked, error) {
	open := b.Open
	if blob.Size <= maxVerifiedInMemory {
		open = b.OpenVerified
	}
	began := time.Now()
	content, err := open(ctx, repo, blob.Digest)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	c := &Checked{content: content, size: blob.Size, verifier: blob.Digest.Verifier(), stop: stop}
	c.rehash = sync.OnceValue(func() error { return b.Verify(ctx, repo, blob.Digest) })
	c.noteDamage = func() error { return b.damage.note(ctx, blob.Digest, began) }
	if err := c.checkSize(); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// checkSize finds a blob that was cut short, whose end no read would take for the last byte.
func (c *Checked) checkSize() error {
	size, err := c.content.Seek(0, io.SeekEnd)
	if err == nil && size != c.size {
		c.size = size
		err = c.rehash()
	}
	if err == nil {
		_, err = c.content.Seek(0, io.SeekStart)
	}
	return err
}

func (c *Checked) Read(p []byte) (int, error) {
	if c.offset >= c.size {
		return 0, io.EOF
	}
	n, err := io.ReadAtLeast(c.content, p[:min(int64(len(p)), c.size-c.offset)], min(1, len(p)))
	if err != nil {
		return 0, c.explain(err)
	}
	if c.hashed == c.offset {
		_, _ = c.verifier.Write(p[:n]) // a hash cannot fail
		c.hashed += int64(n)
	}
	c.offset += int64(n)
	if c.offset < c.size {
		return n, nil
	}
	if err := c.verdict(); err != nil {
		return 0, err
	}
	return n, nil
}

// explain has a read that failed as it does on damage put that on record.
func (c *Checked) explain(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, syscall.EIO) {
		return cmp.Or(c.rehash(), io.ErrUnexpectedEOF)
	}
	return err
}

func (c *Checked) verdict() error {
	switch {
	case c.hashed < c.size:
		return c.rehash()
	case c.verifier.Verified():
		return nil
	default:
		return c.noteDamage()
	}
}

// Seek implements [io.Seeker].
func (c *Checked) Seek(offset int64, whence int) (int64, error) {
	offset, err := c.content.Seek(offset, whence)
	if err == nil {
		c.offset = offset
	}
	return offset, err
}

// CopyN copies the next n bytes to w. From a disk that can use sendfile, while the blob is hashed beside it.
func (c *Checked) CopyN(w io.Writer, n int64) (int64, error) {
	file, onDisk := c.content.(*os.File)
	if c.offset+n >= c.size && (onDisk || c.offset > 0) {
		go c.rehash() //nolint:errcheck // the last read gets its result
	}
	var sent int64
	if ahead := min(n, c.size-1-c.offset); onDisk && ahead > 0 {
		var err error
		sent, err = io.CopyN(w, file, ahead)
		c.offset += sent
		if err != nil {
			return sent, c.explain(err)
		}
	}
	rest, err := io.CopyN(w, c, n-sent)
	return sent + rest, err
}

// Close also ends a check that is under way.
func (c *Checked) Close() error {
	c.stop()
	return c.content.Close()
}
