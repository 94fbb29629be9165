package upstream_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

func contentOf(blob string) upstream.Content {
	return upstream.Content{Digest: digest.FromString(blob), Size: int64(len(blob)), Open: func() (io.ReadCloser, error) {
		return io.NopCloser(strings.NewReader(blob)), nil
	}}
}

func putBlob(t *testing.T, repo *upstream.Repository, blob upstream.Content) (string, error) {
	mounted, err := repo.Pushing().PutBlob(t.Context(), blob)
	return fmt.Sprint("mounted: ", mounted), err
}

// uploads is a registry's side of one upload after another.
type uploads struct {
	// location is where a session is. breakAfter has how many bytes each body gets before its connection breaks.
	location   string
	breakAfter []int64
	noStatus   bool

	mu      sync.Mutex
	arrived strings.Builder
	stored  digest.Digest
}

func (u *uploads) serve(w http.ResponseWriter, r *http.Request) {
	u.mu.Lock()
	defer u.mu.Unlock()
	w.Header().Set("Location", u.location)
	switch {
	case r.Method == http.MethodPost:
		u.arrived.Reset()
		w.WriteHeader(http.StatusAccepted)
	case r.Method == http.MethodHead && u.stored != "":
	case r.Method == http.MethodHead, r.Method == http.MethodGet && (u.noStatus || u.stored != ""):
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodGet:
		w.Header().Set("Range", fmt.Sprintf("0-%d", max(u.arrived.Len()-1, 0)))
		w.WriteHeader(http.StatusNoContent)
	case len(u.breakAfter) > 0:
		_, _ = io.CopyN(&u.arrived, r.Body, u.breakAfter[0])
		u.breakAfter = u.breakAfter[1:]
		drop(w, r)
	default:
		u.take(w, r)
	}
}

func (u *uploads) take(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(&u.arrived, r.Body)
	switch got := digest.FromString(u.arrived.String()); {
	case r.Method == http.MethodPatch:
		w.WriteHeader(http.StatusAccepted)
	case got.String() == r.URL.Query().Get("digest"):
		u.stored = got
		w.WriteHeader(http.StatusCreated)
	default:
		registryError(400, "DIGEST_INVALID", "provided digest did not match uploaded content")(w, r)
	}
}

func methods(s *server) []string {
	return s.each(func(r *http.Request) string { return strings.TrimSpace(r.Method + " " + r.Header.Get("Content-Range")) })
}

const session = "/v2/app/blobs/uploads/one?_state=a%3D"

func TestABrokenUploadGoesOnFromWhatHasArrived(t *testing.T) {
	// These are more breaks than a call has attempts, and each has brought it further.
	s := serve(t, (&uploads{location: session, breakAfter: []int64{1000, 100, 100, 100, 100, 100}}).serve)
	wants(t, "mounted: false")(putBlob(t, repositoryOn(t, s), contentOf(noise(3000))))
	equal(t, methods(s)[:4], "POST", "PUT", "GET", "PATCH 1000-2999")
	equal(t, methods(s)[13:], "PATCH 1500-2999", "PUT")
	equal(t, s.requests()[14:], "PUT "+session+"&digest=sha256%3A"+digest.FromString(noise(3000)).Encoded())
}

func TestABrokenUploadBeginsAgainWhereTheRegistryTellsNoProgress(t *testing.T) {
	s := serve(t, (&uploads{location: session, breakAfter: []int64{1000}, noStatus: true}).serve)
	wants(t, "mounted: false")(putBlob(t, repositoryOn(t, s), contentOf(noise(3000))))
	equal(t, methods(s), "POST", "PUT", "GET", "HEAD", "POST", "PUT")
}

func TestAnUploadWhoseLastAnswerWasLostIsNotSentAgain(t *testing.T) {
	registry := &uploads{location: session}
	lost := func(w http.ResponseWriter, r *http.Request) {
		registry.serve(httptest.NewRecorder(), r)
		drop(w, r)
	}
	s := serve(t, script(registry.serve, lost, registry.serve))
	wants(t, "mounted: false")(putBlob(t, repositoryOn(t, s), contentOf(noise(3000))))
	equal(t, methods(s), "POST", "PUT", "GET", "HEAD")
}

func TestAnUploadThatIsNotTakenIsBrokenOff(t *testing.T) {
	ended := make(chan struct{})
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPut {
			<-ended
		}
		(&uploads{location: session}).serve(w, r)
	})
	defer close(ended)
	options := standingIn(s, config.Credentials{})
	options.StallTimeout = 500 * time.Millisecond
	endless := upstream.Content{Digest: digest.FromString(""), Size: 1 << 40, Open: func() (io.ReadCloser, error) { return io.NopCloser(rand.Reader), nil }}
	fails(t, "temporary", "stalled")(putBlob(t, newPool(t, options).Repository(host, "app", anonymous), endless))
}

func TestABlobThatCannotBeReadOrDoesNotMatchIsNotTriedAgain(t *testing.T) {
	s := serve(t, (&uploads{location: session}).serve)
	errDisk := errors.New("the disk has failed")
	blob := contentOf(noise(3000))
	blob.Open = func() (io.ReadCloser, error) { return io.NopCloser(iotest.ErrReader(errDisk)), nil }
	if _, err := putBlob(t, repositoryOn(t, s), blob); !errors.Is(err, errDisk) || upstream.Temporary(err) {
		t.Errorf("got %v, want the disk's error", err)
	}
	for _, other := range []string{"short", strings.Repeat("x", 3000)} {
		s = serve(t, (&uploads{location: session}).serve)
		blob.Open = contentOf(other).Open
		if _, err := putBlob(t, repositoryOn(t, s), blob); !errors.Is(err, upstream.ErrMismatch) || len(s.requests()) > 2 {
			t.Errorf("got %v after %q, want a mismatch", err, s.requests())
		}
	}
}

func TestAnUploadOnAnotherHostGetsNoCredentials(t *testing.T) {
	store := serve(t, (&uploads{}).serve)
	registry := serve(t, guarded(always(basic("robot", password)), askBasic, (&uploads{location: store.URL + "/bucket/upload?id=1"}).serve))
	wants(t, "mounted: false")(putBlob(t, repositoryAs(t, registry, robot), contentOf("layer")))
	equal(t, store.headers("Authorization"), "")
}

func TestAnUploadDoesNotLeaveTLS(t *testing.T) {
	plain := serve(t, (&uploads{}).serve)
	registry := serveTLS(t, (&uploads{location: plain.URL + session}).serve)
	pool := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{host: {URL: parse(registry.URL), CAFile: registry.caFile(t)}}})
	fails(t, "", "over plain HTTP", "X-Forwarded-Proto")(putBlob(t, pool.Repository(host, "app", configured), contentOf("layer")))
	count(t, "requests with no TLS", len(plain.requests()), 0)
}

func TestAPushAsksForATokenThatMayWriteAndMount(t *testing.T) {
	realm := serve(t, ok(`{"token":"a-token"}`))
	s := behindTokens(t, realm, reply(http.StatusCreated, ""))
	options := standingIn(s, robot)
	options.Upstreams[host].URL.Path = "/local"
	blob := contentOf("layer")
	blob.MountFrom = "base"
	wants(t, "mounted: true")(putBlob(t, newPool(t, options).Repository(host, "app", configured), blob))
	scopes := realm.each(func(r *http.Request) string { return strings.Join(r.URL.Query()["scope"][:2], " ") })
	equal(t, scopes, "repository:local/app:pull,push repository:local/base:pull")
	equal(t, s.requests()[1:], "POST /v2/local/app/blobs/uploads/?from=local%2Fbase&mount=sha256%3A"+blob.Digest.Encoded())
}

func TestABlobThatCannotBeMountedIsUploaded(t *testing.T) {
	blob := contentOf("layer")
	blob.MountFrom = "base"
	declines := serve(t, (&uploads{location: session}).serve)
	wants(t, "mounted: false")(putBlob(t, repositoryOn(t, declines), blob))
	equal(t, methods(declines), "POST", "PUT")
	forbids := serve(t, script(registryError(403, "DENIED", "no access to base"), (&uploads{location: session}).serve))
	wants(t, "mounted: false")(putBlob(t, repositoryOn(t, forbids), blob))
}
