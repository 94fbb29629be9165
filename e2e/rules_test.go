package e2e

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func craneAs(t *testing.T, a *Atoll, user string) *Client {
	t.Helper()
	crane := NewClient(t, "crane")
	crane.Run("auth", "login", a.Host, "-u", user, "-p", Password(user))
	return crane
}

func appendLayer(crane *Client, content, image string) []string {
	return []string{"append", "-f", crane.Write(content+".tgz", upstream.Tarball(map[string]string{"file": content})), "-t", image}
}

func TestEachTeamHasItsOwnRepositories(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.Push("team-a/base", "1", upstream.Image{Seed: "base"}.Build())
	up.Push("library/nginx", "1", upstream.Image{Seed: "nginx"}.Build())
	config := func(pullers string) []string {
		return []string{standIns(up), "defaultUpstream: docker.io", "transparent: [docker.io]", `
auth:
  htpasswd: users
  rules:
    - {match: "team-a/**", pull: [` + pullers + `], push: [ann]}
    - {match: "team-b/**", push: [bob]}
    - {match: "docker.io/team-a/**", pull: [ann]}
    - {match: "docker.io/**", pull: [anonymous]}
    - {match: "**"}`}
	}
	a := New(t, config("")...).WriteUsers("ann", "bob").Start()
	ann, bob, nobody := craneAs(t, a, "ann"), craneAs(t, a, "bob"), NewClient(t, "crane")
	app := a.Host + "/team-a/app:1"

	t.Run("crane", func(t *testing.T) {
		ann.Run(appendLayer(ann, "a", app)...)
		bob.Run(appendLayer(bob, "b", a.Host+"/team-b/app:1")...)
		bob.Exit(1, appendLayer(bob, "b", app), "403")
		bob.Exit(1, []string{"copy", app, a.Host + "/team-b/stolen:1"}, `user "bob" may not pull team-a/app`)
		nobody.Exit(1, []string{"manifest", app}, "needs a login")
		if got := bob.Run("catalog", a.Host); got != "team-b/app\n" {
			t.Errorf("bob's catalog is %q", got)
		}
	})

	t.Run("each spelling of an upstream's name", func(*testing.T) {
		ann.Run("pull", a.Host+"/docker.io/team-a/base:1", "base.tar")
		for _, prefix := range Args("/ /index.docker.io/ /original/docker.io/") {
			nobody.Run("manifest", a.Host+prefix+"nginx:1")
			bob.Exit(1, []string{"manifest", a.Host + prefix + "team-a/base:1"}, "may not pull")
		}
		a.Expect(http.StatusUnauthorized, "/v2/team-a/base/manifests/1?ns=docker.io")
		for user, code := range map[string]int{"ann": 0, "bob": 1, "": 1} {
			proxied := NewClient(t, "crane")
			proxied.Env = a.ProxyEnv(user)
			proxied.Run("manifest", "nginx:1")
			proxied.Exit(code, []string{"manifest", "team-a/base:1"})
		}
		hub, hubsLogin := "Host: registry-1.docker.io", Basic("someone-at-the-hub")
		a.Get("/v2/library/nginx/manifests/1", hub, hubsLogin)
		a.Get("/v2/team-a/base/manifests/1", hub, Basic("ann"))
		Lacks(t, a.Daemon.Log(), "login failed")
	})

	EachHelm(t, func(t *testing.T, helm *Client) {
		login := func(user string) string { return " --username " + user + " --password " + Password(user) }
		name := strings.ToLower(t.Name()[strings.LastIndex(t.Name(), "/")+1:])
		helm.Run(Args("registry login --plain-http " + a.Host + login("ann"))...)
		helmPush(helm, a.Host, "/team-a", upstream.Chart{Name: name, Version: "1.0.0"})
		helm.Run(Args("pull " + name + " --repo " + a.URL("/team-a") + login("ann"))...)
		helm.Exit(1, Args("pull "+name+" --repo "+a.URL("/team-a")+login("bob")), "403")
		helm.Exit(1, Args("pull "+name+" --repo "+a.URL("")+login("bob")), "not found")
		helm.Run(Args("pull " + name + " --repo " + a.URL("") + login("ann"))...)
	})

	t.Run("a changed rule", func(*testing.T) {
		token := bearerOf(t, a, "bob")
		a.Reload(config("bob")...)
		bob.Run("manifest", app)
		Contains(t, a.Get("/index.yaml", token), "helm4")
		a.Reload(config("")...)
		a.Expect(http.StatusForbidden, "/v2/team-a/app/manifests/1", token)
		Lacks(t, a.Get("/index.yaml", token), "helm4")
	})
}
