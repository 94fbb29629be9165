package e2e

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	authAnonymousPull = "auth: {htpasswd: users, push: [ci], admin: [ops]}"
	authAnonymousNone = "auth: {htpasswd: users, push: [ci], admin: [ops], anonymous: none}"
)

func startWithUsers(t *testing.T, config ...string) *Atoll {
	t.Helper()
	return New(t, config...).WriteUsers("ci", "ops", "dev").Start()
}

func bearerOf(t *testing.T, a *Atoll, user string) string {
	t.Helper()
	return "Authorization: Bearer " + Decode[struct{ Token string }](t, a.Get("/token", Basic(user))).Token
}

func TestHelmPullsAnonymouslyAndPushesWithALogin(t *testing.T) {
	t.Parallel()
	a := startWithUsers(t, authAnonymousPull)
	archive := upstream.Chart{Name: "web", Version: "1.0.0"}.Archive()
	for scheme, flags := range map[string]string{"http": " --plain-http", "https": " --ca-file " + a.CAFile()} {
		t.Run(scheme, func(t *testing.T) {
			EachHelm(t, func(t *testing.T, helm *Client) {
				folder := a.Host + "/" + strings.ToLower(t.Name())
				push := Args("push " + helm.Write("web.tgz", archive) + " oci://" + folder + flags)
				login := func(user, password string) []string {
					return Args("registry login " + a.Host + " -u " + user + " -p " + password + flags)
				}
				helm.Exit(1, push, "401")
				helm.Exit(1, login("ci", "wrong"), "wrong user name or password")
				helm.Run(login("dev", Password("dev"))...)
				helm.Exit(1, push, "auth.push")
				helm.Run(login("ci", Password("ci"))...)
				helm.Run(push...)
				helm.Run("registry", "logout", a.Host)
				helm.Run(Args("pull oci://" + folder + "/web" + flags)...)
				helm.Run(Args("pull web --repo " + scheme + "://" + folder + flags)...)
			})
		})
	}
}

func TestHelmNeedsALoginToPullWithAnonymousNone(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	a := New(t, authAnonymousNone, `charts: [{repo: "https://charts.example/stable", name: web, images: none}]`, standIns(up)).WriteUsers("ci", "ops", "dev")
	a.Run("sync")
	a.Start()
	folder, login := a.Host+"/charts.example/stable", " --username dev --password "+Password("dev")
	EachHelm(t, func(_ *testing.T, helm *Client) {
		oci := Args("pull --plain-http oci://" + folder + "/web")
		helm.Exit(1, oci, "401")
		helm.Run(Args("registry login --plain-http " + a.Host + login)...)
		helm.Run(oci...)
		for scheme, flags := range map[string]string{"http": "", "https": " --ca-file " + a.CAFile()} {
			add := "repo add " + scheme + " " + scheme + "://" + folder + flags
			helm.Exit(1, Args(add), "401")
			helm.Run(Args(add + login)...)
			helm.Run("pull", scheme+"/web")
		}
	})
}

func TestCranePushesAndDeletesOnlyWithThePushRight(t *testing.T) {
	t.Parallel()
	a, crane := startWithUsers(t, authAnonymousPull), NewClient(t, "crane")
	image := a.Host + "/team/app:1"
	push := []string{"append", "-f", crane.Write("layer.tgz", upstream.Tarball(map[string]string{"a": "b"})), "-t", image}
	login := func(user string) { crane.Run("auth", "login", a.Host, "-u", user, "-p", Password(user)) }

	crane.Exit(1, push, "needs a login")
	login("ci")
	pushed := strings.TrimSpace(crane.Run(push...))
	crane.Run("auth", "logout", a.Host)
	crane.Run("validate", "--remote", image)
	Contains(t, crane.Run("catalog", a.Host), "team/app")
	crane.Exit(1, []string{"delete", pushed}, "needs a login")
	login("dev")
	crane.Exit(1, []string{"delete", pushed}, `user "dev" may not push or delete`)
	login("ops")
	crane.Run("delete", pushed)
	a.Expect(http.StatusNotFound, "/v2/team/app/manifests/1")
}

func TestAnonymousNoneClosesEveryRouteAndFetchesNothing(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("library/app", "1", upstream.Image{Seed: "app"}.Build())
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	a := startWithUsers(t, authAnonymousNone, "onDemand: [docker.io, charts.example]", standIns(up))

	nobody := "Authorization: Bearer " + Decode[struct{ Token string }](t, a.Get("/token")).Token
	const manifest, index = "/v2/docker.io/library/app/manifests/1", "/charts.example/stable/index.yaml"
	for _, path := range []string{
		"/", "/ui/", "/metrics", "/api/v1/status", "/no/such/path", "/index.yaml", index, "/charts.example/stable/web-1.0.0.tgz",
		"/v2/", "/v2/_catalog", manifest, "/v2/library/app/manifests/1?ns=docker.io", "/v2/docker.io/library/app/tags/list",
		"/v2/docker.io/library/app/blobs/" + image.Config.Digest().String(),
	} {
		a.Expect(http.StatusUnauthorized, path)
		a.Expect(http.StatusUnauthorized, path, nobody)
	}
	for _, path := range []string{"/healthz", "/readyz", "/ca.crt"} {
		a.Get(path)
	}
	if got := up.Requests(); len(got) > 0 {
		t.Errorf("the upstream was asked for %v", got)
	}
	a.Get(manifest, Basic("dev"))
	Contains(t, a.Get(index, bearerOf(t, a, "dev")), "web-1.0.0.tgz")
}

func TestTokensOutliveARestartAndABadEditButNotTheirUser(t *testing.T) {
	t.Parallel()
	a := startWithUsers(t, authAnonymousNone)
	ci, dev := bearerOf(t, a, "ci"), bearerOf(t, a, "dev")
	a.Stop()
	a.Start().Get("/v2/", dev)
	a.Get("/v2/", Basic("dev"))

	good := string(a.Read("users"))
	a.Write("users", []byte(good+"new:plain-secret\n"))
	Eventually(t, "the mistake in the status", func() bool { return strings.Contains(a.Get("/api/v1/status", dev), "users:4") })
	Lacks(t, a.Get("/api/v1/status", dev)+a.Daemon.Log(), "plain-secret", "$2a$04$")

	withoutDev, _, _ := strings.Cut(good, "dev:")
	a.Write("users", []byte(withoutDev))
	Eventually(t, "the token to end", func() bool { return a.Do(http.MethodGet, "/v2/", "", dev).Status == http.StatusUnauthorized })
	a.Expect(http.StatusUnauthorized, "/v2/", Basic("dev"))
	a.Get("/v2/", ci)

	a.WriteUsers().Configure("auth: {htpasswd: users}")
	Eventually(t, "the last token to end", func() bool { return a.Do(http.MethodGet, "/v2/", "", ci).Status == http.StatusUnauthorized })
	Eventually(t, "a warning", func() bool { return strings.Contains(a.Daemon.Log(), "has no users") })
	Lacks(t, a.Daemon.Log(), Password("dev"))
}

func TestOnlyAnAdminStartsASyncOverHTTP(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.Push("library/app", "1", upstream.Image{Seed: "old"}.Build())
	config := `images: ["app:1"]` + standIns(up)
	a := New(t, config).WriteUsers("ci", "ops").Synced()
	post := func(status int, want string, headers ...string) {
		t.Helper()
		if got := a.Do(http.MethodPost, "/api/v1/sync", "", headers...); got.Status != status || !strings.Contains(got.Body, want) {
			t.Fatalf("got %d %s, want %d with %q", got.Status, got.Body, status, want)
		}
	}
	post(http.StatusForbidden, "set auth")

	a.Reload(config, authAnonymousPull)
	a.AwaitSync()
	post(http.StatusUnauthorized, "needs a login")
	post(http.StatusForbidden, "auth.admin", Basic("ci"))
	post(http.StatusForbidden, "another site", Basic("ops"), "Sec-Fetch-Site: cross-site")
	a.Expect(http.StatusMethodNotAllowed, "/api/v1/sync")
	moved := up.Push("library/app", "1", upstream.Image{Seed: "new"}.Build()).Digest().String()
	post(http.StatusAccepted, "/api/v1/status", Basic("ops"))
	Eventually(t, "the sync", func() bool { return a.AwaitSync().Images[0].Digest == moved })

	a.Reload(config, authAnonymousPull, "offline: true")
	post(http.StatusConflict, "offline: true", Basic("ops"))
}

func TestAClientLogsInThroughAProxyThatEndsTLS(t *testing.T) {
	t.Parallel()
	a := New(t).WriteUsers("ci", "ops")
	proxy := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: a.Host}))
	defer proxy.Close()
	a.Configure(authAnonymousPull, `addresses: ["`+proxy.URL+`"]`)
	a.Start()

	ref, err := name.ParseReference(proxy.Listener.Addr().String() + "/team/app:1")
	if err != nil {
		t.Fatal(err)
	}
	if err := remote.Write(ref, empty.Image, remote.WithTransport(proxy.Client().Transport), remote.WithAuth(&authn.Basic{Username: "ci", Password: Password("ci")})); err != nil {
		t.Fatal(err)
	}
	a.Get("/v2/team/app/manifests/1")
}

func TestRemovingAUserEndsTheLoginThoughTheConfigStillNamesIt(t *testing.T) {
	t.Parallel()
	a := startWithUsers(t, authAnonymousNone)
	a.Get("/v2/", Basic("ci"))
	a.WriteUsers("ops", "dev")
	Eventually(t, "the login to end", func() bool { return a.Do(http.MethodGet, "/v2/", "", Basic("ci")).Status == http.StatusUnauthorized })
	Eventually(t, "a warning", func() bool {
		return strings.Contains(a.Daemon.Log(), "names a user whom the file in auth.htpasswd lacks")
	})
}

func TestOtherUsersCannotReadANewDataFolder(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"sync", "setup containerd"} {
		a := New(t, `addresses: ["https://$HOST"]`)
		a.Run(Args(first)...)
		if info, err := os.Stat(a.Data()); err != nil || info.Mode().Perm()&0o007 != 0 {
			t.Errorf("after %s it is %v (%v)", first, info, err)
		}
	}
}

func TestABrowserUnderAForeignNameReadsNothingAndHelmWorks(t *testing.T) {
	t.Parallel()
	a := New(t).Start()
	for _, path := range Args("/ /ui/charts /api/v1/status /metrics /healthz /ca.crt /index.yaml /v2/_catalog") {
		refused := a.Expect(http.StatusForbidden, path, "Host: other.example:5000", "User-Agent: Mozilla/5.0", "Accept-Language: en")
		Contains(t, refused.Body, "other.example:5000", "add it to addresses")
		a.Get(path, "Host: other.example:5000", "User-Agent: Helm/4.3.2")
	}
}

func TestKeysAndTheSocketAreTheOwnersAlone(t *testing.T) {
	t.Parallel()
	a := startWithUsers(t, authAnonymousPull)
	for name, want := range map[string]fs.FileMode{"auth/token.key": 0o600, "tls/ca.key": 0o600, "run/control.sock": 0o600, "run": 0o700} {
		info, err := os.Stat(filepath.Join(a.Data(), name))
		if err != nil {
			t.Fatal(err)
		}
		if got := info.Mode().Perm(); got != want {
			t.Errorf("%s has mode %o, want %o", name, got, want)
		}
	}
	Lacks(t, a.Daemon.Log(), "anyone who can reach")
}
