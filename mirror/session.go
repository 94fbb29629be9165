package mirror

import (
	"context"
	"errors"
	"io/fs"
	"net/url"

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
	// Calls tells which hosts it is waiting for.
	Calls *upstream.Calls
	// Yields leaves an image's tag alone if something else moves it during the download, since that
	// has asked the upstream later.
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
	// held keeps what it has found or stored until it ends, so that none of it is
	// removed before the chart that needs it is committed.
	held *store.Holder
}

// Session begins one that uses the user's logins. The caller must close it.
func (u *Upstreams) Session(mode Mode) *Session {
	if mode == Fetch {
		u = &Upstreams{Archives: u.Saving(), pool: u.pool, downloads: u.downloads, listed: u.listed}
	}
	return u.newSession(mode, upstream.WithLogins, store.Synced, anyRepository)
}

func anyRepository(string) bool { return true }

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

// Close settles the tags that only references with a digest asked for, and removes the temporary files.
func (s *Session) Close(ctx context.Context) error {
	defer s.held.Release()
	s.lookups.save()
	return errors.Join(s.claims.settle(ctx, s.store), s.spool.remove())
}

// Copy stores what g leads to, if the mode is [Fetch]. g must have been walked with [Session.Filter].
func (s *Session) Copy(ctx context.Context, g *graph.Graph) error {
	if s.mode != Fetch {
		return nil
	}
	if err := graph.Copy(ctx, g, s.Target(s.origin)); err != nil {
		return err
	}
	s.noteChartLookups(g)
	for _, root := range g.Roots {
		s.uncache(root.To)
	}
	return nil
}

// uncache keeps a sync from filling the store's caches with what it reads only once. n may be nil.
func (s *Session) uncache(n *graph.Node) {
	if n == nil || s.origin != store.Synced {
		return
	}
	for _, part := range n.Parts() {
		s.store.Manifests.Uncache(part.Ref)
	}
}

// Filter returns how far a walk of charts goes in s's mode.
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

// viaURL keeps a stranger from having a host's login sent in the clear, by naming it with http://.
// A host that the user names is listed.
func (s *Session) viaURL(u *url.URL, namedBy string) upstream.Via {
	via := s.via(namedBy)
	if namedBy == "" && s.origin == store.PulledThrough {
		return via // a client names it, and not the user
	}
	host := naming.URLHost(u)
	if namedBy == "" {
		s.ListHost(host)
	}
	if namedBy == "" && u.Scheme == "ssh" { // its settings go by its name alone
		s.ListHost(naming.Host(u.Hostname()))
	}
	if u.Scheme == "http" && namedBy != "" && namedBy != host && s.cfg.Upstreams[host].URL == nil {
		via.Access = upstream.Anonymous
	}
	return via
}
