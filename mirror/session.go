package mirror

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/repoindex"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// parallelImages bounds the images of one host that a session works on at once.
const parallelImages = 32

// Upstreams is the part of a [Mirror] that asks them.
type Upstreams struct {
	*Archives
	pool      *upstream.Pool
	downloads chartDownloads
	listed    *sync.Map // the hosts of ListHost
}

func newUpstreams(a *Archives, opts Options) *Upstreams {
	u := &Upstreams{Archives: a, downloads: newChartDownloads(), listed: &sync.Map{}}
	u.pool = upstream.New(upstream.Options{
		Upstreams: a.cfg.Upstreams,
		Listed:    u.lists,
		UserAgent: opts.UserAgent,
		Traffic:   opts.Traffic,
	})
	return u
}

// ListHost says that the user's own files name host. Like one in the config, it may then be on a private address.
func (u *Upstreams) ListHost(host string) { u.listed.Store(host, true) }

func (u *Upstreams) lists(host string) bool {
	_, listed := u.listed.Load(host)
	return listed || u.cfg.ListsHost(host)
}

// Quotas returns those that they have reported, sorted by host.
func (u *Upstreams) Quotas() []Quota { return u.pool.Quotas() }

// Registry returns remote, which fills the repository repo of the store.
func (u *Upstreams) Registry(repo string, remote *Remote) *Registry {
	return &Registry{
		Remote:         remote,
		stored:         graph.StoredRepository{Store: u.store, Name: repo},
		needsSignature: u.gate.Applies(repo),
	}
}

// Mode says how far a [Session] goes.
type Mode int

const (
	// Fetch stores what is missing.
	Fetch Mode = iota
	// Preview changes nothing.
	Preview
	// Pin is Preview that stops at an image's digest, and reads none of its blobs.
	Pin
)

// Session is one pass over the upstreams, such as a sync. It asks each question once,
// however many callers have it, so all its calls should share one context. It is safe
// for concurrent use.
type Session struct {
	*Upstreams
	// Calls tells which hosts the session is waiting for.
	Calls *upstream.Calls
	// Yields leaves an image's tag alone if something else moves it during the download, which then has later news.
	Yields bool
	// Background means that no client is waiting, so that those who are go first.
	Background bool

	mode   Mode
	access upstream.Access
	origin store.Origin
	// allows says which repositories may be fetched. For the others, only the store is asked.
	allows func(repo string) bool

	indexes   parallel.Once[naming.ChartRepo, *repoindex.Index]
	tagLists  parallel.Once[imageKey, []string]
	places    parallel.Once[naming.Chart, naming.Chart]
	charts    parallel.Once[ChartRef, *Chart]
	ownCharts parallel.Once[digest.Digest, *Artifact]
	fallbacks parallel.Once[string, *Chart]
	images    parallel.Once[imageKey, *Image]
	commits   parallel.Once[GitRef, fs.FS]
	files     parallel.Once[fileKey, []byte]
	artifacts parallel.Once[artifactKey, unpacked]

	working  *parallel.Limit[string]
	claims   tagClaims
	deferred deferredImages
	lookups  *sessionLookups // nil unless it remembers them
	spool    spool
	// held keeps what the session has found or stored until it ends, so that none of it is
	// removed before the chart that needs it is committed.
	held *store.Holder
}

// Session begins a pass with the user's logins. The caller must close it.
func (u *Upstreams) Session(mode Mode) *Session {
	if mode == Fetch {
		u = &Upstreams{Archives: u.Saving(), pool: u.pool, downloads: u.downloads, listed: u.listed}
	}
	return u.newSession(mode, upstream.WithLogins, store.Synced, func(string) bool { return true })
}

// ClientSession begins a fetch on a client's behalf, of the images that allows lets it fetch.
// Its own files keep out of the disk's reserve.
func (u *Upstreams) ClientSession(access upstream.Access, allows func(repo string) bool, reserve config.Reserve) *Session {
	s := u.newSession(Fetch, access, store.PulledThrough, allows)
	s.spool.claim = func(size int64) (*store.Claim, error) { return u.store.Disk.Claim(reserve, size) }
	return s
}

func (u *Upstreams) newSession(mode Mode, access upstream.Access, origin store.Origin, allows func(string) bool) *Session {
	return &Session{
		Upstreams:  u,
		Calls:      &upstream.Calls{},
		mode:       mode,
		access:     access,
		origin:     origin,
		allows:     allows,
		Background: origin == store.Synced,
		working:    parallel.NewLimit[string](parallelImages),
		spool:      spool{parent: u.store.Disk.TempDir()},
		held:       u.store.Holder(),
	}
}

// Close settles the tags that only references with a digest asked for, and removes the
// session's temporary files.
func (s *Session) Close(ctx context.Context) error {
	defer s.held.Release()
	s.lookups.save()
	return errors.Join(s.claims.settle(ctx, s.store), s.spool.remove())
}

// Copy stores what a graph of this session leads to, if the session fetches.
func (s *Session) Copy(ctx context.Context, g *graph.Graph) error {
	if s.mode != Fetch {
		return nil
	}
	if err := graph.Copy(ctx, g, s.Target(s.origin)); err != nil {
		return err
	}
	s.noteChartLookups(g)
	for _, root := range g.Roots {
		s.doneWith(root.To)
	}
	return nil
}

// doneWith keeps a sync from filling the store's caches with what it reads only once. n may be nil.
func (s *Session) doneWith(n *graph.Node) {
	if n == nil || s.origin != store.Synced {
		return
	}
	for _, part := range n.Parts() {
		s.store.Manifests.Uncache(part.Ref)
	}
}

// Filter returns how far a walk of this session's charts goes.
func (s *Session) Filter() graph.Filter {
	filter := graph.Filter{Only: []graph.Kind{graph.Dependency}, Hold: s.held.Hold}
	if s.mode == Fetch {
		filter.Only = append(filter.Only, graph.Child, graph.Referrer)
	}
	return filter
}

func (s *Session) via(namedBy string) upstream.Via {
	return upstream.Via{Access: s.access, NamedBy: namedBy, Calls: s.Calls, Background: s.Background}
}

func (s *Session) registry(image naming.Image, namedBy string) *Registry {
	registry := s.Registry(image.Name(), s.Remote(image, s.via(namedBy)))
	registry.lookups = s.lookupsAt(image.Host, registry.Remote)
	switch {
	case s.mode != Fetch:
		registry.keeps = keepCounted
	case s.origin == store.Synced: // what a client pulls is served at once
		registry.keeps = keepAll
	}
	return registry
}
