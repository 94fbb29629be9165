package destination

import (
	"context"
	"net/url"
	"path"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// Options are the parts of a [Registry] that can be left out.
type Options struct {
	// DryRun only reads, and notes what it would write.
	DryRun bool
	// PlainHTTP and CAFile replace what the config says of the host.
	PlainHTTP bool
	CAFile    string
	UserAgent string

	// Sent is told of each count of bytes, from many goroutines.
	Sent func(int64)
	// Blame is asked when the registry says that a blob does not match its digest. It returns the source's fault, if it has one.
	Blame func(context.Context, store.Ref) error
}

// Registry is a destination for the time of one push. It asks each question once, so all its calls
// should share one context. It is safe for concurrent use.
type Registry struct {
	to   config.Destination
	cfg  *config.Config
	opts Options
	pool *upstream.Pool

	found     parallel.Once[store.Ref, bool]
	manifests parallel.Once[store.Ref, struct{}]
	blobs     parallel.Once[store.Ref, struct{}]
	uploading *parallel.Limit[digest.Digest]
	holders   sync.Map // by a blob's digest, the name there of a repository that has it
	down      atomic.Pointer[error]
}

// Open returns the destination, once that has answered. Its settings and its login are those of its host under
// upstreams, or else the user's. offline does not apply, since the site's own registry is no upstream.
func Open(ctx context.Context, cfg *config.Config, to config.Destination, opts Options) (*Registry, error) {
	r := &Registry{to: to, cfg: cfg, opts: opts, uploading: parallel.NewLimit[digest.Digest](1)}
	r.pool = upstream.New(upstream.Options{
		Upstreams: cfg.Reaching(to, opts.PlainHTTP, opts.CAFile),
		Listed:    cfg.ListsHost,
		UserAgent: opts.UserAgent,
	})
	if err := r.ping(ctx); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close closes its connections.
func (r *Registry) Close() { r.pool.Close() }

func (r *Registry) ping(ctx context.Context) error {
	return upstream.OfDestination(r.at(r.to.Repository("atoll")).remote.Ping(ctx))
}

// ask makes a call, unless the registry has gone down: each of thousands would then wait for its own retries.
func (r *Registry) ask(ctx context.Context, call func() error) error {
	if down := r.down.Load(); down != nil {
		return *down
	}
	err := call()
	if !upstream.Temporary(err) {
		return err
	}
	if down := r.ping(ctx); upstream.Temporary(down) {
		r.down.CompareAndSwap(nil, &down)
	}
	return err
}

// nameOf returns the name there of a repository or a folder at Atoll. What was mirrored from
// under the destination itself is at home there, and would otherwise nest deeper with each round.
func (r *Registry) nameOf(repo string) (name string, home bool) {
	host, own, _ := strings.Cut(repo, "/")
	if host == naming.HostSegment(r.to.Host) && (r.to.Path == "" || strings.HasPrefix(own+"/", r.to.Path+"/")) {
		return own, true
	}
	name = r.to.Repository(repo)
	standIn := r.cfg.Upstreams[naming.SegmentHost(host)].URL
	return name, standIn != nil && r.isHost(standIn) && path.Join("/", strings.TrimPrefix(standIn.Path, "/v2/"), own) == "/"+name
}

func (r *Registry) isHost(u *url.URL) bool {
	own := r.cfg.Upstreams[r.to.Host].URL
	return naming.URLHost(u) == r.to.Host || own != nil && own.Host == u.Host
}

// Home reports whether a repository at Atoll was mirrored from the very place that it would be pushed to.
func (r *Registry) Home(repo string) bool {
	_, home := r.nameOf(repo)
	return home
}

// repositoryOf returns the place of a repository at Atoll.
func (r *Registry) repositoryOf(repo string) repository {
	name, _ := r.nameOf(repo)
	return r.at(name)
}

// originalsOf returns where the upstream's own bytes of a repository's charts go.
func (r *Registry) originalsOf(repo string) repository {
	return r.at(r.to.Repository(path.Join(naming.Original, repo)))
}

// failed keeps the graph from taking the registry's refusal for an upstream's, which a chart may do without.
func failed(err error) error {
	if err == nil {
		return nil
	}
	err = problem.Of(upstream.OfDestination(err)).About("")
	if graph.Absent(err) {
		return problem.New(problem.Failed, "%w", err)
	}
	return err
}
