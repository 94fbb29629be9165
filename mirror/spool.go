package mirror

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

// spool keeps charts' bytes on disk until they are committed, where no client can get them.
type spool struct {
	parent string
	// claim, if set, says whether the disk has room. What has none stays in memory.
	claim func(size int64) (*store.Claim, error)

	mu       sync.Mutex
	dir      string
	inMemory map[digest.Digest][]byte
}

func (s *spool) put(d digest.Digest, content []byte) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.claim != nil {
		room, err := s.claim(int64(len(content)))
		if err != nil {
			return s.keepInMemory(d, content)
		}
		defer room.Release()
	}
	if s.dir == "" {
		s.dir, err = os.MkdirTemp(s.parent, "charts")
		if err != nil {
			return store.Explain(err)
		}
	}
	file := filepath.Join(s.dir, d.Encoded())
	if _, err := os.Stat(file); err == nil {
		return nil
	}
	if err := os.WriteFile(file, content, 0o600); err != nil {
		return errors.Join(store.Explain(err), os.Remove(file))
	}
	return nil
}

func (s *spool) keepInMemory(d digest.Digest, content []byte) error {
	if len(content) > store.MaxUnstoredChart {
		return errTooLargeUnstored
	}
	if s.inMemory == nil {
		s.inMemory = map[digest.Digest][]byte{}
	}
	s.inMemory[d] = content
	return nil
}

// open returns what put kept, or [store.ErrNotFound].
func (s *spool) open(d digest.Digest) (io.ReadCloser, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if content, ok := s.inMemory[d]; ok {
		return store.InMemory(content), nil
	}
	if s.dir == "" {
		return nil, store.ErrNotFound
	}
	file, err := os.Open(filepath.Join(s.dir, d.Encoded()))
	if errors.Is(err, os.ErrNotExist) {
		return nil, store.ErrNotFound
	}
	return file, err
}

func (s *spool) remove() error { return os.RemoveAll(s.dir) }
