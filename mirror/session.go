package mirror

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/repoindex"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// Mode says how far a [Session] goes.
type Mode int

const (
	// Fetch asks the upstreams, and stores what is missing.
	Fetch Mode = iota
	// Preview asks the upstreams, and changes nothing.
	Preview
	// Pin is Preview that stops at an image's digest, and reads none of its blobs.
	Pin
	// Local asks only the store, and changes nothing.
	Local
)

// ErrMissing is what a [Local] session says of something that the store lacks.
var ErrMissing = errors.New("not in the store")

// ErrNotUpstream means that the upstream answered, and does not have it.
var ErrNotUpstream = upstream.ErrNotFound

// parallelImages bounds the images that one session works on at once.
const parallelImages = 32

// Session is one pass over the upstreams, such as a sync. It asks each question once,
// however many callers have it, so all its calls should share one context. It is safe
// for concurrent use.
type Session struct {
	*core
	mode   Mode
	access upstream.Access
	origin store.Origin

	// confinedTo, if set, says which repositories may be fetched. The others are as in [Local].
	confinedTo func(repo string) bool

	indexes   once[naming.ChartRepo, *repoindex.Index]
	tagLists  once[string, []string]
	charts    once[ChartRef, *Chart]
	standIns  once[string, *Chart]
	published once[*Chart, []string]
	images    once[imageKey, *Image]
	imageRoom *semaphore.Weighted
	claims    tagClaims

	spoolMu  sync.Mutex
	spoolDir string
}

// Session begins a pass. The caller must close it.
func (m *Mirror) Session(mode Mode) *Session { return m.newSession(mode) }

func (m *core) newSession(mode Mode) *Session {
	return &Session{core: m, mode: mode, access: upstream.WithLogins, origin: store.Synced, imageRoom: semaphore.NewWeighted(parallelImages)}
}

// Close settles the tags that only references with a digest asked for, and removes the
// session's temporary files.
func (s *Session) Close(ctx context.Context) error {
	return errors.Join(s.settleTags(ctx), os.RemoveAll(s.spoolDir))
}

func (s *Session) via(namedBy string) upstream.Via {
	return upstream.Via{Access: s.access, NamedBy: namedBy}
}

// spool keeps a chart's bytes on disk until it is published, where no client can get them.
func (s *Session) spool(content []byte) (err error) {
	s.spoolMu.Lock()
	defer s.spoolMu.Unlock()
	if s.spoolDir == "" {
		if s.spoolDir, err = os.MkdirTemp(s.store.TempDir(), "charts"); err != nil {
			return store.Explain(err)
		}
	}
	file := filepath.Join(s.spoolDir, digest.FromBytes(content).Encoded())
	if _, err := os.Stat(file); err == nil {
		return nil
	}
	if err := os.WriteFile(file, content, 0o600); err != nil {
		return errors.Join(store.Explain(err), os.Remove(file))
	}
	return nil
}

// spooled returns what spool kept, or store.ErrNotFound.
func (s *Session) spooled(d digest.Digest) ([]byte, error) {
	s.spoolMu.Lock()
	defer s.spoolMu.Unlock()
	content, err := os.ReadFile(filepath.Join(s.spoolDir, d.Encoded()))
	if s.spoolDir == "" || errors.Is(err, os.ErrNotExist) {
		return nil, store.ErrNotFound
	}
	return content, err
}
