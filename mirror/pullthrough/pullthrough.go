package pullthrough

import (
	"context"
	"errors"
	"log/slog"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/flight"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

const (
	// notFoundTTL is how long an upstream's "not found" is believed, or tagTTL if that is less.
	notFoundTTL = 15 * time.Second

	// How long a client waits for the upstream when the store has an answer too. A list
	// gets longer, since the store's may lack the very chart that the client is after.
	tagTimeout  = 250 * time.Millisecond
	listTimeout = time.Second

	rememberedAnswers  = 20_000
	rememberedRepos    = 8192
	rememberedTagLists = 256
	rememberedIndexes  = 32
)

// Held says whether only a sync may move a tag, so that it is never refreshed for a client, and what
// digest a lock pins it to, if any. For a plain file that is its content's.
type Held func(repo, tag string) (pin digest.Digest, held bool)

// Cache fetches what clients ask for, within the config's onDemand.
//
// It remembers what upstreams said, but never what the store has, which may be
// collected at any time.
type Cache struct {
	// IgnoreReserve is for the operator's own fetches, which must be stored. Set it before the first use.
	IgnoreReserve bool
	// Chosen reports whether the sources choose the versions of a repository's chart. Set it before the first use.
	Chosen func(repo string) bool

	upstreams *mirror.Upstreams
	store     *store.Store
	cfg       *config.Config
	log       *slog.Logger
	held      Held
	tasks     *flight.Tasks

	// permissions spares each pull the matching of patterns, whose outcome only the config decides.
	permissions *lru.Cache[string, permission]
	// chartRepos says of upstream repositories whether they hold charts.
	chartRepos *lru.Cache[string, bool]

	fetches   *flight.Memo[reference, digest.Digest]
	checks    *flight.Memo[storedTag, digest.Digest]
	sizes     *flight.Memo[store.Ref, int64]
	referrers *flight.Memo[store.Ref, []digest.Digest]
	tagLists  *flight.Memo[string, []string]
	indexes   *flight.Memo[classicRepo, classicIndex]
	listed    *flight.Memo[store.Ref, struct{}] // Carvel bundles whose images are on their way, or cannot be had

	admissions *flight.Memo[storedTag, digest.Digest] // stored manifests whose signatures have been asked for

	unstoredTags   *flight.Memo[reference, digest.Digest]
	unstoredCharts *lru.Cache[store.Ref, *store.Chart]

	relays      relays
	completions completions
	history     pullHistory
}

var _ registry.Upstream = (*Cache)(nil)

// New returns the cache of u. Its downloads outlive the requests that
// began them, and end with ctx. held may be nil.
func New(ctx context.Context, u *mirror.Upstreams, held Held) *Cache {
	if held == nil {
		held = func(string, string) (digest.Digest, bool) { return "", false }
	}
	cfg := u.Config()
	tasks := flight.NewTasks(ctx)
	answers := lifetime(cfg, cfg.TagTTL)
	p := &Cache{
		Chosen:       func(string) bool { return false },
		upstreams:    u,
		store:        u.Store(),
		cfg:          cfg,
		log:          u.Log(),
		held:         held,
		tasks:        tasks,
		fetches:      flight.NewMemo[reference, digest.Digest](tasks, rememberedAnswers, lifetime(cfg, 0)),
		unstoredTags: flight.NewMemo[reference, digest.Digest](tasks, rememberedAnswers, answers),
		checks:       flight.NewMemo[storedTag, digest.Digest](tasks, rememberedAnswers, answers),
		sizes:        flight.NewMemo[store.Ref, int64](tasks, rememberedAnswers, answers),
		referrers:    flight.NewMemo[store.Ref, []digest.Digest](tasks, rememberedAnswers, answers),
		tagLists:     flight.NewMemo[string, []string](tasks, rememberedTagLists, answers),
		indexes:      flight.NewMemo[classicRepo, classicIndex](tasks, rememberedIndexes, answers),
		admissions:   flight.NewMemo[storedTag, digest.Digest](tasks, rememberedAnswers, lifetime(cfg, 0)),
		listed:       flight.NewMemo[store.Ref, struct{}](tasks, rememberedAnswers, lastingFailure(cfg.TagTTL)),
	}
	p.permissions, _ = lru.New[string, permission](rememberedRepos) // fails only for a size below 1
	p.chartRepos, _ = lru.New[string, bool](rememberedRepos)
	p.unstoredCharts, _ = lru.New[store.Ref, *store.Chart](unstoredCharts)
	p.completions.init()
	p.history.init()
	return p
}

// Wait returns once no download is under way.
func (p *Cache) Wait() { p.tasks.Wait() }

// lifetime says how long an upstream's answers hold. A failure never does.
func lifetime(cfg *config.Config, good time.Duration) func(error) time.Duration {
	return func(err error) time.Duration {
		switch {
		case err == nil:
			return good
		case errors.Is(err, upstream.ErrNotFound), errors.Is(err, graph.ErrUnverified):
			return min(notFoundTTL, cfg.TagTTL)
		default:
			return 0
		}
	}
}

// timeoutFor is how long a client waits for a list, by whether the store has one too.
func timeoutFor(stored bool) time.Duration {
	if stored {
		return listTimeout
	}
	return flight.Forever
}

// forClient turns a failure into one of the errors that the registry knows.
func forClient(err error) error {
	switch {
	case err == nil, errors.Is(err, store.ErrFull), errors.Is(err, store.ErrReserve), errors.Is(err, store.ErrDamaged), errors.Is(err, store.ErrUnavailable):
		return err
	case errors.Is(err, graph.ErrUnverified):
		return err
	case errors.Is(err, registry.ErrNotAllowed):
		return registry.ErrNotAllowed
	case errors.Is(err, upstream.ErrNotFound), errors.Is(err, store.ErrNotFound), errors.Is(err, flight.ErrTimeout):
		return store.ErrNotFound
	case errors.Is(err, upstream.ErrDenied):
		return problem.New(problem.Denied, "%w", err)
	default:
		return problem.New(problem.Failed, "%w", err)
	}
}

// session returns a session for one fetch on a client's behalf.
func (p *Cache) session(access upstream.Access) *mirror.Session {
	return p.upstreams.ClientSession(access, p.open, p.reserve())
}

func (p *Cache) registry(g permission) *mirror.Registry {
	return p.upstreams.Registry(g.repo, g.remote)
}
