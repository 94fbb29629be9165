package model

import (
	"context"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

// site is the Atoll on one side of the air gap.
type site struct {
	label string
	dir   string

	cfg       *config.Config
	store     *store.Store
	scheduler *sync.Scheduler
	mirror    *mirror.Mirror
	// client reaches only the store, as if the network were cut.
	client client

	// pushed holds what clients have pushed here, and nobody has removed.
	pushed map[name]bool
	// damaged means that a layer here has been lost or cut short at some time.
	damaged bool
	// view and verdict are those after the last step here.
	view    view
	verdict *sync.Report
}

func (s *site) String() string { return s.label }

func (s *site) data() string { return filepath.Join(s.dir, "atoll-data") }

func (s *site) blobFile(d digest.Digest) string {
	return filepath.Join(s.data(), "docker/registry/v2/blobs/sha256", d.Encoded()[:2], d.Encoded(), "data")
}

func (s *site) passes() bool { return len(s.verdict.Failures) == 0 }

func (s *site) passesStrictly() bool { return s.passes() && len(s.verdict.Warnings) == 0 }

func (q *sequence) newSite(label, configText string) *site {
	s := &site{label: label, dir: filepath.Join(q.dir, label), pushed: map[name]bool{}}
	s.client.onlyAMD64 = q.onlyAMD64
	cache := filepath.Join(s.data(), "atoll/cache")
	q.must(os.MkdirAll(cache, 0o777))
	for _, folder := range sharedCaches {
		q.must(os.Symlink(filepath.Join(q.root, folder), filepath.Join(cache, folder)))
	}
	q.loadConfig(s, configText)
	q.open(s)
	return s
}

// sharedCaches are the folders of the cache that all sites share, since a render starts a process.
var sharedCaches = []string{"images", "charts"}

func (q *sequence) loadConfig(s *site, text string) {
	file := filepath.Join(s.dir, "atoll.yaml")
	q.must(os.WriteFile(file, []byte(text), 0o666))
	cfg, err := config.Load(file)
	q.must(err)
	cfg.Data = s.data() // whatever the environment says
	cfg.GC.Grace = 0
	s.cfg = cfg
}

func (q *sequence) open(s *site) {
	var err error
	s.store, err = store.Open(context.Background(), s.cfg)
	q.must(err)
	s.scheduler, err = sync.LoadScheduler(context.Background(), s.store, sync.SchedulerOptions{})
	q.must(err)
	s.applyConfig()
}

func (s *site) applyConfig() {
	if s.mirror != nil {
		s.mirror.Close()
	}
	s.mirror = mirror.New(s.store, s.cfg, mirror.Options{})
	s.client.handler = registry.NewHandler(s.store, s.cfg, registry.Options{Archives: s.mirror})
}

func (s *site) close() error {
	s.mirror.Close()
	return s.store.Close()
}
