package replica

import (
	"context"
	"crypto/subtle"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap"
)

// Leader answers replicas, and passes all other requests on.
type Leader struct {
	Keys     *Keys // nil with no bucket
	Store    *store.Store
	Upstream registry.Upstream
	Misses   *airgap.Misses
	Archives registry.Archives

	// Commands runs what [Link.Command] sends. Next has the clients' routes, behind access control.
	Commands, Next http.Handler
}

func (l *Leader) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch secret := r.Header.Get(secretHeader); {
	case secret == "":
		l.Next.ServeHTTP(w, r)
	case l.Keys == nil:
		refuse(w, "the instance there has no bucket; give it the same storage.s3")
	case equal(secret, l.Keys.forwarded):
		l.Next.ServeHTTP(w, clientRequest(r))
	case !equal(secret, l.Keys.own):
		refuse(w, "the instance there has another key; give both the same bucket and rootdirectory, and restart them")
	case r.URL.Path == askPath:
		l.servePeerRequest(w, withCause(r))
	case strings.HasPrefix(r.URL.Path, commandPath+"/"):
		http.StripPrefix(commandPath, l.Commands).ServeHTTP(w, withCause(r))
	default:
		refuse(w, "the instance there does not know this request; run the same version of Atoll on both")
	}
}

func equal(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

func refuse(w http.ResponseWriter, why string) {
	w.Header().Set(refusedHeader, why)
	http.Error(w, why, http.StatusForbidden)
}

// clientRequest restores what chooses a client's address, and slows its failed logins.
func clientRequest(r *http.Request) *http.Request {
	r = r.WithContext(r.Context())
	r.RemoteAddr = r.Header.Get(clientHeader)
	r.TLS = nil
	if r.Header.Get(schemeHeader) == "https" {
		r.TLS = &tls.ConnectionState{}
	}
	return r
}

func (l *Leader) servePeerRequest(w http.ResponseWriter, r *http.Request) {
	const unreadable = "the instance there cannot read this request; run the same version of Atoll on both"
	var in peerRequest
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxPeerRequestSize)).Decode(&in); err != nil {
		refuse(w, unreadable)
		return
	}
	for _, miss := range in.Misses {
		l.Misses.Add(miss)
	}
	out, err := l.answer(r.Context(), in.Question)
	if err != nil {
		out.Failure = problem.Of(err)
		out.NotAllowed = errors.Is(err, registry.ErrNotAllowed)
	}
	out.News, err = l.Store.Bucket.TakeReport(in.Report)
	if err != nil {
		refuse(w, unreadable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(out) // the replica has left
}

func (l *Leader) answer(ctx context.Context, q question) (out reply, err error) {
	switch q.Kind {
	case "":
	case askManifest:
		out.Digest, err = l.Upstream.Manifest(ctx, q.Repo, q.Reference)
	case askReferrers:
		err = l.Upstream.Referrers(ctx, q.Repo, digest.Digest(q.Reference))
	case askTags:
		out.Tags, err = l.Upstream.Tags(ctx, q.Repo)
	case askCharts:
		_, err = l.Upstream.Charts(ctx, q.Repo)
	case askFile:
		out.Digest, err = l.storedFile(ctx, q.Reference)
	case askVariant:
		var chart *store.Chart
		chart, err = l.Store.Manifests.Chart(ctx, q.Repo, digest.Digest(q.Reference))
		if err == nil {
			out.Digest, err = l.Archives.Variant(ctx, chart, q.Target)
		}
	default:
		err = fmt.Errorf("the leader does not know the question %q; run the same version of Atoll on all instances", q.Kind)
	}
	return out, err
}

// storedFile returns the manifest of the file at url if that is what the leader would serve, and else "".
func (l *Leader) storedFile(ctx context.Context, url string) (digest.Digest, error) {
	name, err := naming.ParseFile(url)
	if err != nil {
		return "", err
	}
	arriving, err := l.Upstream.File(ctx, name)
	if arriving != nil {
		return "", arriving.Close()
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", nil // the request is forwarded, and so gets this answer
	}
	return l.Store.Tags.Resolve(ctx, name.Stored(), name.Tag())
}
