package upstream_test

import (
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
)

// https://github.com/crazy-max/diun/issues/1614. The policy is that of ViewServlet in
// https://github.com/sonatype/nexus-public.
func TestNexusIsAskedByGETWhenHEADFindsNothing(t *testing.T) {
	const policy = "sandbox allow-forms allow-modals allow-popups allow-presentation allow-scripts allow-top-navigation"
	for name, headers := range map[string][]string{
		"directly":     {"Server", "Nexus/3.22.0-02 (OSS)"},
		"behind nginx": {"Server", "nginx", "Content-Security-Policy", policy},
	} {
		t.Run(name, func(t *testing.T) {
			unknown := reply(404, "", headers...)
			wants(t, digest.FromString(manifest).String())(resolve(t, repositoryOn(t, serve(t, byMethod(unknown, serveManifest)))))
			fails(t, "gone notfound")(resolve(t, repositoryOn(t, serve(t, unknown))))
		})
	}
}

// https://github.com/sonatype/nexus-public/issues/1011
func TestNexusLinksToAPathThatItsDockerPortRefuses(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path != "/v2/app/tags/list":
			reply(400, "")(w, r)
		case r.FormValue("last") == "1":
			page("", "2")(w, r)
		default:
			page(`<http://`+r.Host+`/repository/proxy/v2/app/tags/list?n=1000&last=1>; rel="next"`, "1")(w, r)
		}
	})
	wants(t, "1 2")(tags(t, s))
}

// Nexus 3.93 answers 429 from an account's fourth failed login on, also to the right password:
// AuthRateLimiterServiceImpl in https://github.com/sonatype/nexus-public. GitLab bans an
// address after 30: https://docs.gitlab.com/rate_limits/abuse_bans/
func TestAWrongPasswordLocksNoAccountAtNexusOrGitLab(t *testing.T) {
	for _, scheme := range []string{"Basic", "Bearer"} {
		t.Run(scheme, func(t *testing.T) {
			account := &nexusAccount{}
			s := serve(t, account.guard(serveManifest))
			if scheme == "Bearer" {
				s = behindTokens(t, serve(t, account.guard(ok(`{"token":"a-token"}`))), serveManifest)
			}
			file := tempFile(t, "s3cret-wrong")
			pool := newPool(t, standingIn(s, config.Credentials{Username: "robot", Password: config.Secret{File: file}}))
			var wg sync.WaitGroup
			errs := make([]error, 40)
			for i := range errs {
				wg.Go(func() { _, errs[i] = pull(t, pool.Repository(host, "app"+strconv.Itoa(i), configured)) })
			}
			wg.Wait()
			for _, err := range errs {
				fails(t, "denied", "401", "credentials for up.test")("", err)
			}
			count(t, "failed logins", int(account.failures.Load()), 2)

			write(t, file, password)
			wants(t, manifest)(pull(t, pool.Repository(host, "app0", configured)))
		})
	}
}

func TestARevokedPasswordLocksNoAccountAtNexus(t *testing.T) {
	account := &nexusAccount{}
	pool := newPool(t, standingIn(serve(t, account.guard(serveManifest)), robot))
	wants(t, manifest)(pull(t, pool.Repository(host, "app", configured)))
	account.revoked.Store(true)
	for i := range 10 {
		fails(t, "denied")(pull(t, pool.Repository(host, "app"+strconv.Itoa(i), configured)))
	}
	count(t, "failed logins", int(account.failures.Load()), 3)
}

// nexusAccount is the account robot, which three failed logins leave open.
type nexusAccount struct {
	failures atomic.Int32
	revoked  atomic.Bool
}

func (a *nexusAccount) guard(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		sent := r.Header.Get("Authorization")
		right := sent == basic("robot", password) && !a.revoked.Load()
		if sent != "" && !right {
			a.failures.Add(1)
		}
		switch {
		case sent != "" && a.failures.Load() > 3:
			reply(429, "")(w, r)
		case right:
			next(w, r)
		default:
			askBasic(w, r)
		}
	}
}
