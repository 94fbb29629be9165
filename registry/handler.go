// Package registry serves a store over HTTP: as an OCI registry, as Helm chart
// repositories, and as plain files.
package registry

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/internal/cache"
	"github.com/atoll/atoll/registry/internal/helmindex"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/registry/store"
)

// Options are the parts of a handler that can be left out.
type Options struct {
	// Archives checks pushed charts and rewrites mirrored ones. Without it, pushed
	// charts are taken on trust and only the variants already stored are served.
	Archives Archives

	// Unpacker serves ChartMuseum's API. Without it, that takes no uploads and shows no chart's files.
	Unpacker Unpacker

	// Upstream is asked for names that belong to an upstream. Without it, only the
	// store answers.
	Upstream Upstream

	// Signatures is the gate of the same store and config, if the caller has one to share.
	Signatures *signature.Gate

	// Leader is set on a replica, and is sent all writes.
	Leader Leader

	// Pulled is told of each hit and miss of the pull-through cache.
	Pulled func(Pull)

	Log *slog.Logger
}

type handler struct {
	Options
	store   *store.Store
	cfg     *config.Config
	routes  routes
	indexes *helmindex.Cache
	names   *cache.Cache[askedName, location]
	files   *cache.Cache[string, askedFile]
	// missedIndexes are the folders whose index clients lately asked for in vain.
	missedIndexes *cache.Cache[string, struct{}]
	untagged      *cache.Cache[untaggedPush, time.Time]
	// museumTurns has the writes of ChartMuseum's API to one repository follow one another.
	museumTurns *parallel.Limit[string]
	museumLists *semaphore.Weighted
}

// NewHandler returns a handler for /v2/ and ChartMuseum's /api/, and for the Helm routes and plain files, which may have any other path.
// It is an [auth.Router].
func NewHandler(s *store.Store, cfg *config.Config, opts Options) http.Handler {
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	if opts.Upstream == nil {
		opts.Upstream = NoUpstream{}
	}
	if opts.Signatures == nil {
		opts.Signatures = signature.NewGate(s, cfg)
	}
	h := &handler{
		Options: opts, store: s, cfg: cfg, indexes: helmindex.NewCache(),
		names:         cache.New[askedName](cachedNames, cache.One[location]),
		files:         cache.New[string](cachedNames, cache.One[askedFile]),
		missedIndexes: cache.New[string](cachedNames, cache.One[struct{}]),
		untagged:      cache.New[untaggedPush](cachedNames, cache.One[time.Time]),
		museumTurns:   parallel.NewLimit[string](1),
		museumLists:   semaphore.NewWeighted(parallelLists),
	}
	h.addRoutes()
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.Route(r).Handler.ServeHTTP(w, r)
}

// serving returns the handler of a route, whose clients read errors as writeError writes them.
func (h *handler) serving(serve func(http.ResponseWriter, *http.Request) error, writeError func(http.ResponseWriter, *refusal)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["X-Content-Type-Options"] = noSniff
		if naming.UnderV2(r.URL.Path) {
			w.Header()["Docker-Distribution-Api-Version"] = apiVersion
		}
		r = r.WithContext(audit.WithCause(r.Context(), causeOf(r)))
		err := h.answer(w, r, serve)
		if denial, denied := errors.AsType[*auth.Denial](err); denied {
			denial.ServeHTTP(w, r)
		} else if err != nil {
			writeError(w, h.explain(r, err))
		}
	})
}

// causeOf says whom the changes that r makes are put down to. Access control has named the user.
func causeOf(r *http.Request) audit.Cause {
	client := audit.Actor{Kind: audit.Client, User: audit.CauseOf(r.Context()).Actor.User}
	cause := audit.Cause{Action: audit.Push, Actor: client.From(r.RemoteAddr)}
	if reads(r) {
		cause.Action = audit.PullThrough
	} else if r.Method == http.MethodDelete {
		cause.Action = audit.Delete
	}
	return cause
}

// explain turns an error into an answer, and logs those that are not the client's doing.
func (h *handler) explain(r *http.Request, err error) *refusal {
	refusal, ok := errors.AsType[*refusal](err)
	if !ok {
		refusal = classify(err)
	}
	if refusal.status >= http.StatusInternalServerError && r.Context().Err() == nil {
		h.Log.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	return refusal
}
