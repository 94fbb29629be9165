package store

import (
	"context"
	"time"

	"github.com/distribution/distribution/v3/registry/storage/driver"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
)

const (
	MaxBufferedBlob = maxBufferedBlob
	MaxOpenUploads  = maxOpenUploads
)

var (
	ErrNewer = errNewer
	BlobPath = blobPath
)

func (s *Store) ForgetAll() { s.caches.forgetAll() }

func (s *Store) LimitLeases(limit int) { s.leases.limit = limit }

func (s *Store) RememberedLeases() int { return len(s.leases.lastUsed) }

func (s *Store) UsedSince(d digest.Digest, t time.Time) bool {
	return s.leases.usedSince([]digest.Digest{d}, t)
}

func (s *Uploads) OpenSession(id string) { s.sessions.release(id) }

func (s *Uploads) EndSession(id string) { s.sessions.end(id) }

func (c *Catalog) HasRead(repo string) bool {
	cached, _ := c.find(repo)
	return cached.tags.wasRead()
}

func (c *Catalog) Knows(repo string) bool {
	cached, _ := c.find(repo)
	return cached != nil
}

// OpenWatched opens a data folder, and calls watch before each call of its driver that reads a small file or changes one.
func OpenWatched(ctx context.Context, dir string, watch func(file string, writes bool)) (*Store, error) {
	s := newStore(dir, newLeases())
	s.files.driver = watchedDriver{s.files.driver, watch}
	return open(ctx, s, &config.Config{Data: dir})
}

type watchedDriver struct {
	backend
	watch func(file string, writes bool)
}

func (d watchedDriver) GetContent(ctx context.Context, file string) ([]byte, error) {
	d.watch(file, false)
	return d.backend.GetContent(ctx, file)
}

func (d watchedDriver) PutContent(ctx context.Context, file string, content []byte) error {
	d.watch(file, true)
	return d.backend.PutContent(ctx, file, content)
}

func (d watchedDriver) Writer(ctx context.Context, file string, appends bool) (driver.FileWriter, error) {
	d.watch(file, true)
	return d.backend.Writer(ctx, file, appends)
}

func (d watchedDriver) Move(ctx context.Context, from, to string) error {
	d.watch(to, true)
	return d.backend.Move(ctx, from, to)
}

func (d watchedDriver) Delete(ctx context.Context, file string) error {
	d.watch(file, true)
	return d.backend.Delete(ctx, file)
}
