package e2e

import (
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestHelmKeepsTheUpstreamsNamesInAShellThatSetupPrepares(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	archive := shop(up).Archive()
	signed, keyring := signChart(t, "shop-1.0.0.tgz", archive)
	up.AddSignedChart("stable", archive, signed)
	up.Push("oci/shop", "1.0.0", upstream.ChartArtifact(archive, signed))
	config := []string{standIns(up), chartEntries("https://charts.example/stable shop", "oci://registry.example/oci shop"), "onDemand: []", "transparent: true"}
	a := New(t, config...).WriteUsers("dev").Synced()
	up.Stop()
	open := a.Run("setup", "helm", "--no-proxy", "cluster.test")

	const work = `set -eu
printf %s "$1" | sh
. ~/.config/atoll/transparent/env.sh
. ~/.config/atoll/transparent/env.sh
echo "NO_PROXY=$NO_PROXY."
grep -c '^my own roots$' "$CURL_CA_BUNDLE"
helm repo add --force-update stable https://charts.example/stable
helm pull stable/shop --verify --keyring "$2"
helm pull oci://registry.example/oci/shop --version 1.0.0 --verify --keyring "$2"
tar xzf shop-1.0.0.tgz && rm -r shop/charts
helm dependency build shop`
	run := func(t *testing.T, helm *Client, script string) {
		sh := shellWith(t, helm)
		sh.Env = append(sh.Env, "ATOLL_USERNAME=dev", "ATOLL_PASSWORD="+Password("dev"),
			"NO_PROXY=mine.test", "SSL_CERT_FILE="+helm.Write("roots.pem", []byte("my own roots")))
		result := sh.Exit(0, []string{"-c", work, "sh", script, keyring}, "env.sh", "cluster.test,mine.test.\n1\n")
		if n := strings.Count(result.Output(), "Signed by: Publisher"); n != 2 {
			t.Errorf("%d charts were verified:\n%s", n, result.Output())
		}
		Contains(t, string(helm.Read("shop/Chart.lock")), "https://charts.example/stable")
		helm.Read("shop/charts/db-1.4.0.tgz")
		Lacks(t, string(helm.Read(".config/atoll/transparent/env.sh")), Password("dev"))
	}
	run(t, NewClient(t, "helm4"), open)

	a.Reload(append(config, `addresses: ["https://$HOST"]`, "auth: {htpasswd: users, anonymous: none}")...)
	closed := a.Run("setup", "helm", "--no-proxy", "cluster.test")
	EachHelm(t, func(t *testing.T, helm *Client) { run(t, helm, closed) })
}

func TestAClassicDependencyWithALockNeedsTheRepositoryThatSetupAdds(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	shop(up)
	a := New(t, standIns(up), chartEntries("https://charts.example/stable shop"), "rewrite: classic").Synced()
	script := a.Exit(0, Args("setup helm"), "warning: with rewrite: classic").Stdout

	EachHelm(t, func(t *testing.T, helm *Client) {
		helm.Run("pull", "--untar", a.URL("/charts.example/stable/shop-1.0.0.tgz"))
		helm.Exit(1, Args("dependency build shop"), "no repository definition for "+a.URL("/charts.example/stable"))
		shellWith(t, helm).Run("-c", script+"\nhelm dependency build shop")
	})
}
