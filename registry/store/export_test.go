package store

import (
	"time"

	"github.com/opencontainers/go-digest"
)

const (
	MaxBufferedBlob = maxBufferedBlob
	MaxOpenUploads  = maxOpenUploads
)

var (
	ErrNewer = errNewer
	BlobPath = blobPath
)

func (s *Store) ForgetAll() { s.forgetAll() }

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
