package store

import (
	"context"
	"errors"
	"path"
	"time"

	"github.com/atoll/atoll/registry/internal/feed"
)

// Bucket is the store's place among the instances that share an S3 bucket.
type Bucket struct {
	files  *files
	leases *leases
	pulls  *Pulls
	damage *Damage

	// One of these is set.
	writer *feed.Writer
	reader *feed.Reader
}

func (b *Bucket) follows() bool { return b != nil && b.reader != nil }

func (b *Bucket) permitWrite(ctx context.Context) error {
	if b.writer == nil {
		return ErrReadOnly
	}
	return b.writer.Permit(ctx)
}

func (b *Bucket) close() error {
	defer b.files.bucket.Close()
	if b.reader != nil {
		b.reader.Close()
	}
	if b.writer != nil {
		return b.writer.Close()
	}
	return nil
}

// heartbeat is the object in which the writer shows that it lives, and lists its changes.
type heartbeat struct{ files *files }

func (h heartbeat) Read(ctx context.Context) ([]byte, error) {
	content, err := h.files.read(ctx, heartbeatPath)
	return content, ignoreNotFound(err)
}

func (h heartbeat) Write(ctx context.Context, content []byte) error {
	return h.files.bucket.PutWithoutPermit(ctx, heartbeatPath, content)
}

// OnDeposed calls f if another writer takes over the bucket. No write succeeds after that.
func (b *Bucket) OnDeposed(f func(error)) {
	if b.writer == nil {
		return
	}
	context.AfterFunc(b.writer.Ended(), func() {
		if err := context.Cause(b.writer.Ended()); errors.Is(err, ErrOtherWriter) {
			f(err)
		}
	})
}

// SharedKey returns a secret that all instances on the bucket share. If there is none by that
// name, the writer stores what create returns, and a replica gets [ErrNotFound].
func (b *Bucket) SharedKey(ctx context.Context, name string, create func() ([]byte, error)) ([]byte, error) {
	file := path.Join(keysPath, name)
	key, err := b.files.read(ctx, file)
	if !errors.Is(err, ErrNotFound) || b.writer == nil {
		return key, err
	}
	key, err = create()
	if err != nil {
		return nil, err
	}
	return key, b.files.write(ctx, file, key)
}

// UnavailableSince returns the last failure to reach the bucket, if there was one after t.
// Work that passes over what it cannot read asks before it acts on its findings.
func (s *Store) UnavailableSince(t time.Time) error {
	if s.Bucket == nil {
		return nil
	}
	return s.files.bucket.FailedSince(t)
}

// Fresh returns nil once reads show all that was written 5 seconds ago. Only on a replica
// that has lost touch with its bucket does it wait, or fail.
func (s *Store) Fresh(ctx context.Context) error {
	if !s.Bucket.follows() {
		return nil
	}
	return s.Bucket.reader.Fresh(ctx)
}
