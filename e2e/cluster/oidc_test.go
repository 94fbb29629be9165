//go:build cluster

package cluster

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

// checkServiceAccountLogins follows the recipes in docs/teams.md. The cluster must be able to start a pod.
func checkServiceAccountLogins(t *testing.T, k *kubernetes) {
	t.Helper()
	token := func(account, flags string) string {
		return strings.TrimSpace(k.kubectl.Run(Args("create token " + account + " " + flags)...))
	}
	for _, account := range []string{"atoll", "builder", "puller"} {
		k.kubectl.Run("create", "serviceaccount", account)
	}
	issuer := Decode[struct{ Issuer string }](t, k.kubectl.Run("get", "--raw", "/.well-known/openid-configuration")).Issuer
	site, host := onNodeIP("https", 5443)
	config := func(keys string) string {
		return fmt.Sprintf(`
offline: true
auth:
  anonymous: none
  oidc: [{name: k8s, issuer: %q, audience: atoll.corp, %s}]
  rules:
    - match: "team/**"
      push: ["k8s:system:serviceaccount:default:builder"]
      pull: ["k8s:system:serviceaccount:default:puller"]`, issuer, keys)
	}
	fetched := fmt.Sprintf("keysURL: 'https://%s:6443/openid/v1/jwks', caFile: %s", nodeIP, kubeCAFile)
	a := New(t, site, config(fetched))
	a.Env = []string{noProxy}
	a.Start()
	puller := token("puller", "--audience atoll.corp")
	Contains(t, a.Expect(http.StatusUnauthorized, "/v2/", BasicWith("oidc", puller)).Body, "cannot fetch its issuer's keys")
	Eventually(t, "the remedy", func() bool { return strings.Contains(a.Daemon.Log(), "a tokenFile whose token may read it") })
	a.Write("token", []byte(token("atoll", "")))
	a.Reload(site, config(fetched+", tokenFile: token"))

	// Docker does not check the certificate of a registry on loopback.
	docker, image := startDocker(t), "/team/app:1"
	login := func(password string) []string { return []string{"login", a.Host, "-u", "oidc", "-p", password} }
	docker.Run("load", "--input", busyboxArchive(t, a.Host+image, "sleep inf"))
	docker.Exit(1, login(token("builder", "")), "ask the issuer for one with the audience")
	docker.Run(login(puller)...)
	docker.Exit(1, []string{"push", a.Host + image}, "may not push")
	docker.Run(login(token("builder", "--audience atoll.corp"))...)
	docker.Run("push", a.Host+image)

	a.Write("cluster-keys.json", []byte(k.kubectl.Run("get", "--raw", "/openid/v1/jwks")))
	for _, file := range []string{kubeDir + "/sa.pub", "cluster-keys.json"} {
		a.Reload(site, config("keysFile: "+file))
		a.Get("/v2/team/app/manifests/1", BasicWith("oidc", puller))
	}

	node := k.client("ctr")
	node.Dir = k.hostsDir
	node.Write(host+"/hosts.toml", fmt.Appendf(nil, "[host.\"https://%s\"]\nca = %q\n", host, a.CAFile()))
	k.kubectl.Run(Args("create secret docker-registry atoll --docker-username oidc --docker-server " + host + " --docker-password " + puller)...)
	k.kubectl.Run(Args("run anonymous --image-pull-policy Always --image " + host + image)...)
	k.kubectl.Run(Args(`run with-token --overrides {"spec":{"imagePullSecrets":[{"name":"atoll"}]}} --image ` + host + image)...)
	k.await("wait --for condition=Ready --timeout 5s pod/with-token")
	Eventually(t, "the pull with no token to fail", func() bool {
		return Holds(k.kubectl.Run(Args("get pod/anonymous --output jsonpath={.status.containerStatuses}")...), "401")
	})
	Lacks(t, a.Daemon.Log(), "eyJ")
}
