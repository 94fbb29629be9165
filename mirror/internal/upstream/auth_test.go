package upstream_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

// tokenRegistry is a registry with a token service on another port. A token is good
// for the scope that it was asked for, until the tokens expire.
type tokenRegistry struct {
	*server
	realm      *server
	generation atomic.Int32
	login      atomic.Value // the Authorization that the realm accepts, beside none
	private    atomic.Bool  // whether anonymous tokens grant nothing
}

func newTokenRegistry(t *testing.T, content http.HandlerFunc) *tokenRegistry {
	reg := &tokenRegistry{}
	reg.login.Store(basic("robot", password))
	reg.realm = serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch sent := r.Header.Get("Authorization"); {
		case sent == "" && reg.private.Load():
			fmt.Fprint(w, `{"token":"nothing"}`)
		case sent == "" || sent == reg.login.Load():
			fmt.Fprintf(w, `{"token":"%s/%d","expires_in":300}`, r.FormValue("scope"), reg.generation.Load())
		default:
			reply(http.StatusUnauthorized, `{"details":"incorrect username or password"}`)(w, r)
		}
	})
	reg.server = serve(t, func(w http.ResponseWriter, r *http.Request) {
		segments := strings.Split(r.URL.Path, "/")
		name := strings.Join(segments[2:max(2, len(segments)-2)], "/")
		want := fmt.Sprintf("Bearer repository:%s:pull/%d", name, reg.generation.Load())
		challenge := fmt.Sprintf(`Bearer realm="%s/token",service="reg"`, reg.realm.URL)
		if r.Header.Get("Authorization") == "Bearer nothing" {
			challenge += `,error="insufficient_scope"`
		}
		guarded(always(want), reply(http.StatusUnauthorized, "", "WWW-Authenticate", challenge), content)(w, r)
	})
	return reg
}

func (reg *tokenRegistry) expireTokens() { reg.generation.Add(1) }

func TestAHostIsChallengedOnceAndEachRepositoryGetsOneToken(t *testing.T) {
	reg := newTokenRegistry(t, serveManifest)
	pool := poolFor(t, reg.server)
	for _, name := range []string{"a", "a", "b/c", "b/c"} {
		wants(t, manifest)(pull(t, pool.Repository(host, name, anonymous)))
	}
	count(t, "registry requests", len(reg.requests()), 5)
	equal(t, reg.realm.requests(), "GET /token?scope=repository%3Aa%3Apull&service=reg", "GET /token?scope=repository%3Ab%2Fc%3Apull&service=reg")
}

func TestATokenIsRenewedOnceForManyCallers(t *testing.T) {
	reg := newTokenRegistry(t, serveManifest)
	repo := newPool(t, standingIn(reg.server, robot)).Repository(host, "app", configured)
	for round := range 3 {
		var wg sync.WaitGroup
		for range 30 {
			wg.Go(func() {
				if _, err := pull(t, repo); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		count(t, "tokens", len(reg.realm.requests()), round+1)
		reg.expireTokens()
	}
}

func TestAnExpiredTokenIsNotSent(t *testing.T) {
	realm := serve(t, script(ok(`{"access_token":"first","expires_in":"1e-9"}`), ok(`{"token":"second"}`)))
	s := serve(t, script(askBearer(realm.URL), serveManifest))
	repo := repositoryOn(t, s)
	for range 3 {
		wants(t, manifest)(pull(t, repo))
	}
	equal(t, s.headers("Authorization"), "", "Bearer first", "Bearer second", "Bearer second")
}

func TestATokenIsRenewedHoweverItsExpiryIsReported(t *testing.T) {
	for name, expired := range map[string]http.HandlerFunc{
		"a Basic challenge": askBasic,
		"no challenge":      reply(401, ""),
		"403":               reply(403, ""),
	} {
		t.Run(name, func(t *testing.T) {
			realm := serve(t, script(ok(`{"token":"first"}`), ok(`{"token":"second"}`)))
			s := serve(t, script(askBearer(realm.URL), serveManifest, guarded(always("Bearer second"), expired, serveManifest)))
			repo := repositoryOn(t, s)
			wants(t, manifest)(pull(t, repo))
			wants(t, manifest)(pull(t, repo))
		})
	}
}

func TestAccessLevelsShareNoToken(t *testing.T) {
	reg := newTokenRegistry(t, serveManifest)
	reg.private.Store(true)
	pool := newPool(t, standingIn(reg.server, robot))
	wants(t, manifest)(pull(t, pool.Repository(host, "app", configured)))
	fails(t, "denied gone", "up.test/app:v1", "onDemand")(pull(t, pool.Repository(host, "app", anonymous)))
	equal(t, reg.realm.headers("Authorization"), basic("robot", password), "", "")
}

func TestATokenThatExpiresAtOnceIsRenewedAgain(t *testing.T) {
	realm := serve(t, ok(`{"token":"t"}`))
	expired := askBearer(realm.URL)
	wants(t, manifest)(pull(t, repositoryOn(t, serve(t, script(expired, expired, expired, serveManifest)))))
	fails(t, "denied gone")(pull(t, repositoryOn(t, serve(t, expired))))
	count(t, "tokens", len(realm.requests()), 6)
}

func TestRepositoriesMayHaveRealmsOfTheirOwn(t *testing.T) {
	realm := serve(t, func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path[1:]
		if r.FormValue("scope") != "repository:"+name+":pull" {
			http.NotFound(w, r)
			return
		}
		fmt.Fprintf(w, `{"token":%q}`, name)
	})
	pool := poolFor(t, serve(t, func(w http.ResponseWriter, r *http.Request) {
		name := strings.Split(r.URL.Path, "/")[2]
		guarded(always("Bearer "+name), askBearer(realm.URL+"/"+name), serveManifest)(w, r)
	}))
	wants(t, manifest)(pull(t, pool.Repository(host, "a", anonymous)))
	wants(t, manifest)(pull(t, pool.Repository(host, "b", anonymous)))
}

func TestARegistryThatHidesItsChallengeIsPinged(t *testing.T) {
	for _, status := range []int{401, 403, 404} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			s := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/v2/" {
					askBasic(w, r)
					return
				}
				guarded(always(basic("robot", password)), reply(status, ""), serveManifest)(w, r)
			})
			pool := newPool(t, standingIn(s, robot))
			wants(t, manifest)(pull(t, pool.Repository(host, "a", configured)))
			wants(t, manifest)(pull(t, pool.Repository(host, "b", configured)))
			equal(t, s.requests(), "GET /v2/a/manifests/v1", "GET /v2/", "GET /v2/a/manifests/v1", "GET /v2/b/manifests/v1")
		})
	}
}

func TestAnOpenRegistryIsPingedAtMostOnce(t *testing.T) {
	s := serve(t, script(reply(404, ""), ok("{}"), reply(404, "")))
	pool := newPool(t, standingIn(s, robot))
	fails(t, "gone notfound")(pull(t, pool.Repository(host, "a", configured)))
	fails(t, "gone notfound")(pull(t, pool.Repository(host, "b", configured)))
	equal(t, s.requests(), "GET /v2/a/manifests/v1", "GET /v2/", "GET /v2/b/manifests/v1")
}

func TestAFaultyTokenServiceIsNotAMissingImage(t *testing.T) {
	for name, tt := range map[string]struct {
		realm       http.HandlerFunc
		class, part string
	}{
		"404":            {reply(404, ""), "", "no token"},
		"503":            {reply(503, ""), "temporary", "503"},
		"a login page":   {ok("<!DOCTYPE html><p>" + password), "", "HTML page"},
		"no token":       {ok(`{"echo":"` + password + `"}`), "", "not a token"},
		"a refusal":      {reply(401, `{"details":"wrong: `+password+`"}`), "denied", "credentials for up.test"},
		"a missing host": {redirectTo("https://nowhere.test/"), "temporary", "nowhere.test"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, askBearer(serve(t, tt.realm).URL))
			fails(t, tt.class, tt.part)(pull(t, newPool(t, standingIn(s, robot)).Repository(host, "app", configured)))
		})
	}
}

func TestATokenRefusedToAStrangerMeansGone(t *testing.T) {
	s := serve(t, askBearer(serve(t, reply(403, "")).URL))
	fails(t, "denied gone", "set credentials for up.test")(pull(t, poolFor(t, s).Repository(host, "app", withLogins)))
}

func TestAnIdentityTokenIsExchanged(t *testing.T) {
	const user = "00000000-0000-0000-0000-000000000000"
	for name, realm := range map[string]http.HandlerFunc{
		"by OAuth2": func(w http.ResponseWriter, r *http.Request) {
			if r.PostFormValue("grant_type") == "refresh_token" && r.PostFormValue("refresh_token") == "refresh" &&
				r.PostFormValue("scope") == "repository:app:pull" && r.PostFormValue("service") == "reg" {
				fmt.Fprint(w, `{"access_token":"t"}`)
			}
		},
		"as a password": guarded(always(basic(user, "refresh")), reply(405, ""), ok(`{"token":"t"}`)),
	} {
		t.Run(name, func(t *testing.T) {
			dockerConfig(t, `{"auths":{"up.test":{"auth":%q,"identitytoken":"refresh"}}}`, basic(user, "")[6:])
			s := serve(t, guarded(always("Bearer t"), askBearer(serve(t, realm).URL), serveManifest))
			wants(t, manifest)(pull(t, poolFor(t, s).Repository(host, "app", withLogins)))
		})
	}
}

func TestALoginGoesNoFurtherThanTheRealm(t *testing.T) {
	elsewhere := serve(t, ok(`{"token":"t"}`))
	realm := serve(t, redirectTo(elsewhere.URL))
	s := serve(t, guarded(always("Bearer t"), askBearer(realm.URL), serveManifest))
	for _, credentials := range []config.Credentials{robot, {Username: "<token>", Password: config.Secret{Value: password}}} {
		wants(t, manifest)(pull(t, newPool(t, standingIn(s, credentials)).Repository(host, "app", configured)))
	}
	equal(t, realm.each(func(r *http.Request) string { return r.Method }), "GET", "POST")
	equal(t, elsewhere.requests(), "GET /", "GET /")
	equal(t, elsewhere.headers("Authorization"), "", "")
}

func TestAnHTTPSRegistrysLoginIsNotSentToAPlainRealm(t *testing.T) {
	realm := serve(t, ok(`{"token":"t"}`))
	s := serveTLS(t, askBearer(realm.URL))
	pool := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{s.host(): {CAFile: s.caFile(t), Credentials: robot}}})
	fails(t, "denied", "url: "+realm.URL)(pull(t, pool.Repository(s.host(), "app", configured)))
	equal(t, slices.Compact(realm.headers("Authorization")), "")
}

func TestARegistryThatIsRedirectedToGetsItsOwnToken(t *testing.T) {
	backend := newTokenRegistry(t, serveManifest)
	s := serve(t, guarded(always(basic("robot", password)), askBasic, redirectTo(backend.URL+"/v2/real/app/manifests/v1")))
	repo := newPool(t, standingIn(s, robot)).Repository(host, "app", configured)
	wants(t, manifest)(pull(t, repo))
	wants(t, manifest)(pull(t, repo))
	equal(t, backend.realm.headers("Authorization"), "")
	equal(t, backend.headers("Authorization"), "", "Bearer repository:real/app:pull/0", "Bearer repository:real/app:pull/0")
}
