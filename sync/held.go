package sync

import (
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/pullthrough"
	"github.com/atoll/atoll/sync/internal/selection"
)

// tagName is a tag of a repository at Atoll.
type tagName struct{ repo, tag string }

// Held tells pull-through which tags it must not move: those that cfg or its lock names, and those that the last
// sync stored. The config outranks pull-through.
func (s *Scheduler) Held(cfg *config.Config) pullthrough.Held {
	named := map[tagName]digest.Digest{}
	for _, image := range cfg.Images {
		named[tagName{image.Ref.Name(), image.Ref.Tag}] = image.Ref.Digest
	}
	// A lock that cannot be read fails each sync, which says why.
	lock, _ := selection.ReadLock(cfg.Lock)
	for _, ref := range lock.Images() {
		name := tagName{ref.Name(), ref.Tag}
		if ref.Digest == "" || named[name] == "" {
			named[name], _ = lock.ImageDigest(ref)
		}
	}
	for _, file := range lock.Files() {
		named[tagName{file.Name.Stored(), file.Name.Tag()}] = file.Digest
	}
	return func(repo, tag string) (digest.Digest, bool) {
		if pin, ok := named[tagName{repo, tag}]; ok {
			return pin, true
		}
		s.ensureLastSync()
		s.mu.Lock()
		defer s.mu.Unlock()
		return "", s.tags[tagName{repo, tag}]
	}
}

// Chooses reports whether the sources choose the versions of the chart in repo, as far as the
// syncs have found. Pull-through fetches no other version of it, as for a chart in the config.
func (s *Scheduler) Chooses(repo string) bool {
	s.ensureLastSync()
	return (*s.chosenCharts.Load())[repo]
}

func (s *Scheduler) setChosenCharts(repos []string) {
	chosen := map[string]bool{}
	for _, repo := range repos {
		chosen[repo] = true
	}
	s.chosenCharts.Store(&chosen)
}
