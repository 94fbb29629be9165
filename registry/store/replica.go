package store

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/feed"
)

// The kinds of change that a writer tells its replicas of.
const (
	changedTag      = "tag"
	changedManifest = "manifest"
	changedBlob     = "blob"
	storedAgain     = "again"
	emptiedRepo     = "emptied"
)

// forget drops from a replica's caches what the writer has changed.
func (s *Store) forget(c feed.Change) {
	key := digestKey{c.Repo, digest.Digest(c.Name)}
	switch c.Kind {
	case changedTag:
		s.tagChanged(c.Repo, c.Name)
	case changedManifest:
		s.manifests.Forget(key)
		s.records.Forget(key)
		s.catalog.manifestChanged(key.repo, key.digest)
	case changedBlob:
		s.blobs.Forget(key)
	case storedAgain:
		s.catalog.manifestStoredAgain(key.repo, key.digest)
	case emptiedRepo:
		s.catalog.drop(c.Repo)
	default:
		s.forgetAll()
	}
}

func (s *Store) blobChanged(repo string, d digest.Digest) {
	s.blobs.Forget(digestKey{repo, d})
	s.catalog.tell(feed.Change{Kind: changedBlob, Repo: repo, Name: d.String()})
}

// Fresh returns nil once reads show all that was written 5 seconds ago. Only on a replica
// that has lost touch with its bucket does it wait, or fail.
func (s *Store) Fresh(ctx context.Context) error {
	if s.reader == nil {
		return nil
	}
	return s.reader.Fresh(ctx)
}

// report is what a replica tells the writer.
type report struct {
	Seen   feed.Position `json:"seen"`
	Pulled []Ref         `json:"pulled,omitempty"`

	// Found are the blobs that clients were told of, and so will not push.
	Found []digest.Digest `json:"found,omitempty"`
}

// maxReported bounds each list of a report.
const maxReported = 10_000

// CatchUp makes a replica's reads show all that is written so far. ask carries a report to
// the writer's [Store.Hear], and its answer back. If it fails, the next report says the same again.
func (s *Store) CatchUp(ask func(report json.RawMessage) (news json.RawMessage, err error)) error {
	r := report{Seen: s.reader.Position(), Pulled: s.pulls.take(), Found: s.leases.take()}
	var news feed.Page
	text, err := json.Marshal(r)
	if err == nil {
		text, err = ask(text)
	}
	if err == nil {
		err = json.Unmarshal(text, &news)
	}
	if err != nil {
		s.noteUse(r)
		return err
	}
	s.reader.Apply(news)
	return nil
}

// Hear counts a replica's use of content as the writer's own, and returns what it has missed.
func (s *Store) Hear(text json.RawMessage) (news json.RawMessage, err error) {
	var r report
	if err := json.Unmarshal(text, &r); err != nil {
		return nil, err
	}
	s.noteUse(r)
	return json.Marshal(s.writer.Since(r.Seen))
}

func (s *Store) noteUse(r report) {
	for _, ref := range r.Pulled {
		s.NotePull(ref.Repo, ref.Digest)
	}
	if len(r.Found) > 0 { // a lease waits for the collector
		s.Hold(r.Found...)()
	}
}

func (p *pulls) take() (refs []Ref) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, key := range takeKeys(p.recent) {
		refs = append(refs, Ref{Repo: key.repo, Digest: key.digest})
	}
	return refs
}

func (l *leases) take() []digest.Digest {
	l.mu.Lock()
	defer l.mu.Unlock()
	return takeKeys(l.lastUsed)
}

func takeKeys[K comparable](times map[K]time.Time) []K {
	keys := slices.Collect(maps.Keys(times))
	keys = keys[:min(len(keys), maxReported)]
	for _, key := range keys {
		delete(times, key)
	}
	return keys
}
