package upstream_test

import (
	"errors"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/atoll/atoll/mirror/internal/upstream"
)

// reporting serves the manifest with pairs of header names and values.
func reporting(headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		serveManifest(w, r)
	}
}

func TestAQuotaIsReadInEachFormThatRegistriesGiveIt(t *testing.T) {
	const date = "Mon, 01 Jan 2024 00:00:00 GMT"
	for name, c := range map[string]struct {
		headers []string
		text    string
		reopens time.Duration
	}{
		"Docker Hub":      {[]string{"RateLimit-Limit", "100;w=21600", "RateLimit-Remaining", "76;w=21600"}, "76 of 100 pulls in 6h", 0},
		"spent":           {[]string{"RateLimit-Limit", "10;w=600", "RateLimit-Remaining", "0;w=600"}, "0 of 10 pulls in 10m", 10 * time.Minute},
		"with no limit":   {[]string{"RateLimit-Remaining", "7"}, "7 pulls", 0},
		"the IETF's":      {[]string{"RateLimit-Limit", "10, 10;w=1", "RateLimit-Remaining", "0", "RateLimit-Reset", "120"}, "0 of 10 pulls", 2 * time.Minute},
		"GitLab":          {[]string{"RateLimit-Limit", "60", "RateLimit-Remaining", "0", "RateLimit-Reset", "1704067500", "Date", date}, "0 of 60 pulls", 5 * time.Minute},
		"beyond a day":    {[]string{"RateLimit-Remaining", "0;w=2592000"}, "0 pulls", 24 * time.Hour},
		"not a number":    {[]string{"RateLimit-Remaining", "many"}, "", 0},
		"too many digits": {[]string{"RateLimit-Remaining", "99999999999999999999"}, "", 0},
	} {
		t.Run(name, func(t *testing.T) {
			pool := poolFor(t, serve(t, reporting(c.headers...)))
			wants(t, manifest)(pull(t, pool.Repository(host, "app", anonymous)))
			quotas := pool.Quotas()
			if c.text == "" {
				count(t, "quotas", len(quotas), 0)
				return
			}
			q := quotas[0]
			if reopens := max(0, q.Reopens.Sub(q.Seen)); !contains(errors.New(q.String()), "up.test has "+c.text+" left") || reopens != c.reopens {
				t.Errorf("got %q, reopening in %s", q, reopens)
			}
		})
	}
}

func TestAHostThatAsksForALongWaitIsLeftAlone(t *testing.T) {
	for name, headers := range map[string][]string{
		"with a quota": {"Retry-After", "3600", "RateLimit-Remaining", "0;w=21600"},
		"with none":    {"Retry-After", "3600"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, script(reply(http.StatusTooManyRequests, "", headers...), serveManifest))
			pool := poolFor(t, s)
			for _, repo := range []string{"one", "two", "three"} {
				_, err := pull(t, pool.Repository(host, repo, anonymous))
				fails(t, "temporary", "set credentials")("", err)
				if wait := time.Until(upstream.Reopens(err)); !errors.Is(err, upstream.ErrLimited) || wait.Round(time.Minute) != time.Hour {
					t.Errorf("it reopens in %s: %v", wait, err)
				}
			}
			count(t, "requests", len(s.requests()), 1)
			if _, err := pool.Repository(host, "one", anonymous).Resolve(t.Context(), "v1"); err != nil {
				t.Errorf("a HEAD, which is no pull, fails: %v", err)
			}
		})
	}
}

func TestAHostReopensOnceAHEADShowsPullsLeft(t *testing.T) {
	closed := reply(http.StatusTooManyRequests, "", "Retry-After", "3600", "RateLimit-Remaining", "0;w=21600")
	repo := repositoryOn(t, serve(t, script(closed, reporting("RateLimit-Remaining", "100;w=21600"))))
	fails(t, "temporary", "is spent")(pull(t, repo))
	if _, err := repo.Resolve(t.Context(), "v1"); err != nil {
		t.Fatal(err)
	}
	wants(t, manifest)(pull(t, repo))
}

func TestAQuotaIsForgottenAWindowAfterItWasLastReported(t *testing.T) {
	pool := poolFor(t, serve(t, reporting("RateLimit-Remaining", "7;w=1")))
	wants(t, manifest)(pull(t, pool.Repository(host, "app", anonymous)))
	time.Sleep(time.Second + time.Millisecond)
	count(t, "quotas", len(pool.Quotas()), 0)
}

func TestAHostThatRefusesEvenAHEADIsNotAskedOncePerImage(t *testing.T) {
	s := serve(t, reply(http.StatusTooManyRequests, "", "RateLimit-Remaining", "0;w=21600"))
	pool := poolFor(t, s)
	for _, repo := range []string{"one", "two", "three", "four"} {
		fails(t, "temporary", "is spent")(pull(t, pool.Repository(host, repo, anonymous)))
	}
	count(t, "requests", len(s.requests()), 2)
}

func TestALoginHasAQuotaOfItsOwn(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "":
			reporting("RateLimit-Remaining", "150;w=21600")(w, r)
		case r.URL.Path == "/v2/private/manifests/v1":
			reply(http.StatusUnauthorized, "", "WWW-Authenticate", `Basic realm="up"`)(w, r)
		default:
			reporting("RateLimit-Remaining", "0;w=21600")(w, r)
		}
	})
	pool := newPool(t, standingIn(s, robot))
	wants(t, manifest)(pull(t, pool.Repository(host, "public", anonymous)))
	wants(t, manifest)(pull(t, pool.Repository(host, "private", configured)))
	fails(t, "temporary", "is spent", "a login raises it")(pull(t, pool.Repository(host, "public", anonymous)))
	wants(t, manifest)(pull(t, pool.Repository(host, "public", configured)))
	count(t, "quotas", len(pool.Quotas()), 2)
}
