package registry

import (
	"cmp"
	"errors"
	"log/slog"
	"net/http"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/auth"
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

// server is what all the APIs share: the store, the config, and the rules for what a client gets of stored content.
type server struct {
	Options
	store     *store.Store
	cfg       *config.Config
	locator   *locator
	publisher *publisher
}

// handler routes each request to one of the APIs.
type handler struct {
	*server
	oci    *ociAPI
	files  *fileAPI
	museum *museumAPI
	routes routes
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
	shared := &server{Options: opts, store: s, cfg: cfg, locator: newLocator(s, cfg)}
	shared.publisher = &publisher{store: s, cfg: cfg, locator: shared.locator, archives: opts.Archives}
	h := &handler{
		server: shared,
		oci:    newOCIAPI(shared),
		files:  &fileAPI{server: shared, helm: newHelmAPI(shared)},
		museum: newMuseumAPI(shared),
	}
	h.addRoutes()
	return h
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.Route(r).Handler.ServeHTTP(w, r)
}

// serving returns the handler of a route, whose clients read errors as writeError writes them.
func (s *server) serving(serve func(http.ResponseWriter, *http.Request) error, writeError func(http.ResponseWriter, *refusal)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["X-Content-Type-Options"] = noSniff
		if naming.UnderV2(r.URL.Path) {
			w.Header()["Docker-Distribution-Api-Version"] = apiVersion
		}
		r = r.WithContext(audit.WithCause(r.Context(), causeOf(r)))
		err := s.answer(w, r, serve)
		if denial, denied := errors.AsType[*auth.Denial](err); denied {
			denial.ServeHTTP(w, r)
		} else if err != nil {
			writeError(w, s.explain(r, err))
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
func (s *server) explain(r *http.Request, err error) *refusal {
	refusal, ok := errors.AsType[*refusal](err)
	if !ok {
		refusal = classify(err)
	}
	if refusal.status >= http.StatusInternalServerError && r.Context().Err() == nil {
		s.Log.Error("request failed", "method", r.Method, "path", r.URL.Path, "error", err)
	}
	return refusal
}
