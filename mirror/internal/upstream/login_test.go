package upstream_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

func dockerConfig(t *testing.T, format string, args ...any) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "config.json"), fmt.Sprintf(format, args...))
	t.Setenv("DOCKER_CONFIG", dir)
}

func logins(password string) string {
	return fmt.Sprintf(`{"auths":{"up.test":{"auth":%q}}}`, basic("robot", password)[6:])
}

func helmRepositories(t *testing.T, format string, args ...any) string {
	path := tempFile(t, fmt.Sprintf(format, args...))
	t.Setenv("HELM_REPOSITORY_CONFIG", path)
	return path
}

func TestAChangedPasswordIsReadAgainOnRefusal(t *testing.T) {
	sources := map[string]func(t *testing.T) (config.Credentials, func(password string)){
		"passwordFile": func(t *testing.T) (config.Credentials, func(string)) {
			path := tempFile(t, "")
			return config.Credentials{Username: "robot", Password: config.Secret{File: path}}, func(password string) { write(t, path, password) }
		},
		"exec": func(t *testing.T) (config.Credentials, func(string)) {
			path := tempFile(t, "")
			return config.Credentials{Username: "robot", Exec: []string{"cat", path}, TTL: time.Hour}, func(password string) { write(t, path, password) }
		},
		"docker": func(t *testing.T) (config.Credentials, func(string)) {
			return config.Credentials{Docker: true}, func(password string) { dockerConfig(t, "%s", logins(password)) }
		},
	}
	for name, source := range sources {
		t.Run(name+" for a token", func(t *testing.T) {
			credentials, set := source(t)
			reg := newTokenRegistry(t, serveManifest)
			repo := newPool(t, standingIn(reg.server, credentials)).Repository(host, "app", configured)
			for _, password := range []string{"old", "new"} {
				set(password)
				reg.login.Store(basic("robot", password))
				reg.expireTokens()
				wants(t, manifest)(pull(t, repo))
			}
		})
		for _, status := range []int{401, 403} {
			t.Run(fmt.Sprint(name, " for Basic and ", status), func(t *testing.T) {
				credentials, set := source(t)
				var current atomic.Value
				s := serve(t, guarded(func() string { return current.Load().(string) }, script(askBasic, reply(status, "")), serveManifest))
				pool := newPool(t, standingIn(s, credentials))
				for i, password := range []string{"old", "new", "newer", "newest"} {
					set(password)
					current.Store(basic("robot", password))
					if i < 2 {
						wants(t, manifest)(pull(t, pool.Repository(host, "app", configured)))
					} else {
						wants(t, manifest)(get(t, pool, "https://up.test/index.yaml", configured))
					}
				}
			})
		}
	}
}

func TestAPasswordIsReadAgainWhenItsTokenGrantsNothing(t *testing.T) {
	path := tempFile(t, "old")
	realm := serve(t, guarded(always(basic("robot", "new")), ok(`{"token":"nothing"}`), ok(`{"token":"t"}`)))
	s := serve(t, guarded(always("Bearer t"), askBearer(realm.URL), serveManifest))
	repo := newPool(t, standingIn(s, config.Credentials{Username: "robot", Password: config.Secret{File: path}})).Repository(host, "app", configured)
	fails(t, "denied")(pull(t, repo))
	write(t, path, "new")
	wants(t, manifest)(pull(t, repo))
}

func TestAnUnchangedPasswordIsNotTriedAgain(t *testing.T) {
	s := serve(t, askBasic)
	fails(t, "denied", "credentials for up.test under upstreams")(get(t, newPool(t, standingIn(s, robot)), "https://up.test/index.yaml", configured))
	equal(t, s.headers("Authorization"), basic("robot", password))
}

func TestExecRunsOncePerTTL(t *testing.T) {
	for ttl, want := range map[time.Duration]int{time.Hour: 1, time.Nanosecond: 3} {
		runs := tempFile(t, "")
		credentials := config.Credentials{Username: "robot", Exec: []string{"sh", "-c", `echo >>"$0"; echo pw`, runs}, TTL: ttl}
		pool := newPool(t, standingIn(serve(t, guarded(always(basic("robot", "pw")), askBasic, ok("index"))), credentials))
		for range 3 {
			wants(t, "index")(get(t, pool, "https://up.test/index.yaml", configured))
		}
		text, _ := os.ReadFile(runs)
		count(t, "runs with ttl "+ttl.String(), len(text), want)
	}
}

func TestUnreadableCredentialsAreAnError(t *testing.T) {
	s := serve(t, ok("index"))
	for class, credentials := range map[string]config.Credentials{
		"":          {Username: "u", Exec: []string{"sh", "-c", "echo s3cret; echo s3cret >&2; exit 3"}},
		"temporary": {Username: "u", Password: config.Secret{File: tempFile(t, "\n")}},
	} {
		fails(t, class, "credentials for up.test: ")(get(t, newPool(t, standingIn(s, credentials)), "https://up.test/index.yaml", configured))
	}
	equal(t, s.requests())
}

func TestTheUsersLoginsServeOnlyWithLogins(t *testing.T) {
	for name, logIn := range map[string]func(*testing.T){
		"Docker": func(t *testing.T) { dockerConfig(t, "%s", logins(password)) },
		"Helm":   func(t *testing.T) { t.Setenv("HELM_REGISTRY_CONFIG", tempFile(t, logins(password))) },
		"Helm, with Docker's expired": func(t *testing.T) {
			dockerConfig(t, "%s", logins("expired"))
			t.Setenv("HELM_REGISTRY_CONFIG", tempFile(t, logins(password)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			logIn(t)
			reg := newTokenRegistry(t, serveManifest)
			reg.private.Store(true)
			pool := poolFor(t, reg.server)
			wants(t, manifest)(pull(t, pool.Repository(host, "app", withLogins)))
			fails(t, "denied gone", "set credentials for up.test")(pull(t, pool.Repository(host, "app", configured)))
		})
	}
}

func TestTheConfigsLoginComesBeforeTheUsers(t *testing.T) {
	dockerConfig(t, "%s", logins("other"))
	reg := newTokenRegistry(t, serveManifest)
	wants(t, manifest)(pull(t, newPool(t, standingIn(reg.server, robot)).Repository(host, "app", withLogins)))
	equal(t, reg.realm.headers("Authorization"), basic("robot", password))
}

func TestABrokenLoginOfTheUsersDoesNotBlockPublicContent(t *testing.T) {
	for remedy, file := range map[string]string{
		"log in again":              logins("s3cret-expired"),
		"docker-credential-missing": `{"credsStore":"missing"}`,
		"not a valid file":          `{"auths":`,
	} {
		t.Run(remedy, func(t *testing.T) {
			dockerConfig(t, "%s", file)
			reg := newTokenRegistry(t, serveManifest)
			pool := poolFor(t, reg.server)
			wants(t, manifest)(pull(t, pool.Repository(host, "public", withLogins)))
			reg.private.Store(true)
			fails(t, "denied", remedy)(pull(t, pool.Repository(host, "private", withLogins)))
		})
	}
}

func TestHelmsLoginAndCAServeTheirRepositoryOnly(t *testing.T) {
	s, other := serveTLS(t, ok("file")), serveTLS(t, ok("file"))
	helmRepositories(t, `repositories:
- {name: open, url: "%[1]s/team"}
- {name: team, url: "%[1]s/team/", username: robot, password: 1234, caFile: %[2]s, pass_credentials_all: true}
- {name: rest, url: "%[1]s/rest", insecure_skip_tls_verify: true}`, s.URL, s.caFile(t))
	pool := newPool(t, upstream.Options{Listed: listing(s.host(), other.host())})
	ask := func(base, repo string, via upstream.Via) (string, error) {
		return fetch(t, pool, upstream.Request{URL: parse(base + "/a.tgz"), Repo: parse(s.URL + repo), Via: via})
	}
	wants(t, "file")(ask(s.URL, "/team", withLogins))
	wants(t, "file")(ask(s.URL, "/rest", withLogins))
	wants(t, "file")(ask(other.URL, "/team", withLogins))
	fails(t, "", "caFile")(ask(s.URL, "/team", configured))
	equal(t, s.headers("Authorization"), basic("robot", "1234"), "")
	equal(t, other.headers("Authorization"), "")
}

func TestALoginInTheURLIsSentUnlessAnonymous(t *testing.T) {
	s := serve(t, ok("file"))
	pool := newPool(t, upstream.Options{Listed: listing(s.host())})
	for _, via := range []upstream.Via{configured, anonymous} {
		wants(t, "file")(get(t, pool, strings.Replace(s.URL, "://", "://u:p@", 1), via))
	}
	equal(t, s.headers("Authorization"), basic("u", "p"), "")
}

func TestHelmRepositoriesAreListedByName(t *testing.T) {
	if got, err := upstream.HelmRepositories(); err != nil || len(got) != 0 {
		t.Errorf("with no file, got %v, %v", got, err)
	}
	path := helmRepositories(t, "repositories: [{name: a, url: 'https://a.test', future: 1}, {name: b, url: 's3://b'}]")
	got, err := upstream.HelmRepositories()
	wants(t, "map[a:https://a.test b:s3://b]")(fmt.Sprint(got), err)

	write(t, path, "repositories: s3cret")
	_, err = upstream.HelmRepositories()
	fails(t, "", path)("", err)
}

func TestAnUnreadableHelmListIsNamedOnlyWhenALoginIsNeeded(t *testing.T) {
	path := helmRepositories(t, "{")
	pool := poolFor(t, serve(t, script(ok("index"), reply(http.StatusForbidden, ""))))
	req := upstream.Request{URL: parse("https://up.test/index.yaml"), Repo: parse("https://up.test"), Via: withLogins}
	wants(t, "index")(fetch(t, pool, req))
	fails(t, "denied", path)(fetch(t, pool, req))
}
