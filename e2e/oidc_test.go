package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestCIJobsLogInWithTheirTokens(t *testing.T) {
	t.Parallel()
	github, gitlab := upstream.Start(t).GitHubIssuer(), upstream.StartTLS(t).GitLabIssuer()
	a := startWithUsers(t, fmt.Sprintf(`
offline: true
auth:
  htpasswd: users
  anonymous: none
  oidc:
    - {name: github, issuer: %q, audience: atoll}
    - {name: gitlab, issuer: %q, audience: atoll, caFile: %q}
  rules:
    - {match: "team-a/**", push: ["github:repo:org/a:*"], pull: ["gitlab:project_path:org/*"]}`, github.URL(), gitlab.URL(), gitlab.CAFile()))
	if got := append(github.Requests(), gitlab.Requests()...); len(got) > 0 {
		t.Errorf("with no login, the issuers were asked for %v", got)
	}
	job := upstream.GitHubJob("org/a", "atoll")
	pusher, puller := github.Sign(job), gitlab.Sign(upstream.GitLabJob("org/deploy", "atoll"))
	image := a.Host + "/team-a/app:1"

	t.Run("crane", func(t *testing.T) {
		crane := NewClient(t, "crane")
		push := []string{"append", "-f", crane.Write("layer.tgz", upstream.Tarball(map[string]string{"a": "b"})), "-t", image}
		login := func(token string) { crane.Run("auth", "login", a.Host, "-u", "ci", "-p", token) }
		for token, want := range map[string]string{
			github.Sign(upstream.GitHubJob("stranger/a", "atoll")):             "403 Forbidden",
			github.Sign(upstream.GitHubJob("org/a", "https://github.com/org")): `with the audience "atoll"`,
			github.Sign(job, upstream.Claims{"exp": 1}):                        "the token expired at",
			github.Sign(job, upstream.Claims{"iss": "https://other.example"}):  `"https://other.example" is unknown`,
			gitlab.Sign(job, upstream.Claims{"iss": github.URL()}):             "no key that Atoll has",
		} {
			login(token)
			Lacks(t, crane.Exit(1, push, want).Output(), "eyJ")
		}
		login(pusher)
		crane.Run(push...)
		login(puller)
		crane.Run("validate", "--remote", image)
		crane.Exit(1, []string{"tag", image, "2"}, `"gitlab:project_path:org/deploy:ref_type:branch:ref:main" may not push`)
	})

	archive := upstream.Chart{Name: "web", Version: "1.0.0"}.Archive()
	EachHelm(t, func(_ *testing.T, helm *Client) {
		folder := a.Host + "/team-a/charts"
		helm.Run(Args("registry login --plain-http -u oidc -p " + pusher + " " + a.Host)...)
		helm.Run("push", "--plain-http", helm.Write("web.tgz", archive), "oci://"+folder)
		helm.Run(Args("pull --plain-http oci://" + folder + "/web")...)
		helm.Run(Args("repo add team http://" + folder + " --username oidc --password " + puller)...)
		helm.Run("pull", "team/web")
	})

	const manifest = "/v2/team-a/app/manifests/1"
	a.Get(manifest, "Authorization: Bearer "+puller)
	form := url.Values{"grant_type": {"password"}, "username": {"oidc"}, "password": {puller}}
	issued := a.Do(http.MethodPost, "/token", form.Encode(), "Content-Type: application/x-www-form-urlencoded")
	a.Get(manifest, "Authorization: Bearer "+Decode[struct{ Token string }](t, issued.Body).Token)

	audit := a.Run("audit")
	Contains(t, audit, "client github:repo:org/a:ref:refs/heads/main")
	Contains(t, a.Daemon.Log(), "login failed: token refused")
	Lacks(t, a.Daemon.Log()+audit, "eyJ")
	if got := gitlab.Count(gitlab.KeysPath); got != 1 {
		t.Errorf("GitLab's keys were fetched %d times", got)
	}
}

func TestKeysRotateAndAnIssuerThatIsDownLocksOutNoOneElse(t *testing.T) {
	t.Parallel()
	live, hanging, apart := upstream.Start(t).GitHubIssuer(), upstream.Start(t).GitLabIssuer(), upstream.Start(t).GitLabIssuer()
	gate := upstream.NewGate()
	hanging.Script("*", upstream.Always, gate.Hold())
	config := func(audience string) string {
		return fmt.Sprintf(`
auth:
  htpasswd: users
  anonymous: none
  oidc:
    - {name: live, issuer: %q, audience: %s}
    - {name: hanging, issuer: %q, audience: atoll}
    - {name: apart, issuer: %q, audience: atoll, keysFile: keys.json}`, live.URL(), audience, hanging.URL(), apart.URL())
	}
	a := New(t, config("atoll")).WriteUsers("dev")
	a.Write("keys.json", apart.JWKS())
	a.Start()
	job := upstream.GitHubJob("org/a", "atoll")
	login := func(issuer *upstream.Issuer) string { return BasicWith("dev", issuer.Sign(job)) }

	waiting, held := login(hanging), make(chan Response, 1)
	go func() {
		response, _ := Send(http.DefaultClient, http.MethodGet, a.URL("/v2/"), "", waiting) // an error leaves the status 0
		held <- response
	}()
	gate.Wait(t, 1)
	old, fromFile := login(live), login(apart)
	for _, header := range []string{Basic("dev"), old, fromFile} {
		a.Get("/v2/", header)
	}
	hanging.Stop()
	if got := <-held; got.Status != http.StatusUnauthorized || !strings.Contains(got.Body, "cannot fetch its issuer's keys") {
		t.Errorf("the hanging issuer's token got %+v", got)
	}

	live.Rotate()
	live.WithdrawOldKeys()
	own := "Authorization: Bearer " + Decode[struct{ Token string }](t, a.Get("/token", login(live))).Token
	a.Expect(http.StatusUnauthorized, "/v2/", old)

	live.Stop()
	apart.Rotate()
	apart.WithdrawOldKeys()
	a.Write("keys.json", apart.JWKS())
	Eventually(t, "the file's old key to end", func() bool { return a.Do(http.MethodGet, "/v2/", "", fromFile).Status == http.StatusUnauthorized })
	for _, header := range []string{login(apart), login(live), own} {
		a.Get("/v2/", header)
	}
	if got := apart.Requests(); len(got) > 0 {
		t.Errorf("an issuer with a keysFile was asked for %v", got)
	}

	a.Configure(config("another"))
	Eventually(t, "Atoll's token to end", func() bool { return a.Do(http.MethodGet, "/v2/", "", own).Status == http.StatusUnauthorized })
	Contains(t, a.Daemon.Log(), "the keys of an issuer in auth.oidc cannot be fetched")
}
