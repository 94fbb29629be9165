//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// publishSignedShop pushes two versions of a chart with their dependency and images, and signs each with cosign.
func publishSignedShop(t *testing.T, cosign *Client, host string) {
	t.Helper()
	helm, crane := NewClient(t, "helm4"), NewClient(t, "crane")
	charts := []upstream.Chart{{Name: "db", Version: "1.4.0"}}
	for _, version := range []string{"1", "2"} {
		cosign.Run(Args("sign" + withKey("cosign") + cosignForms["bundle"] + pushRandomIndex(t, host+"/app"+version))...)
		charts = append(charts, upstream.Chart{
			Name: "shop", Version: version + ".0.0", Lock: true, Images: []string{"registry.example/app" + version + ":1"},
			Dependencies: []upstream.Dependency{{Name: "db", Version: "1.4.0", Repository: "oci://registry.example/charts"}},
		})
	}
	for _, chart := range charts {
		helm.Run("push", "--plain-http", helm.Write("chart.tgz", chart.Archive()), "oci://"+host+"/charts")
		pinned := crane.Run("digest", "--full-ref", host+"/charts/"+chart.Name+":"+chart.Version)
		cosign.Run(Args("sign" + withKey("cosign") + cosignForms["tag"] + pinned)...)
	}
}

func TestASignedChartPassesTheGateIntoTheSitesRegistry(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		internet, site, cosign := StartRegistry(t, t.TempDir()), StartRegistry(t, t.TempDir()), newCosign(t)
		publishSignedShop(t, cosign, internet.Host)
		const rule = `signatures: [{match: "registry.example/**", key: cosign.pub}]`
		mirror := site.Host + "/mirror"
		near := New(t, rule, `charts: [{repo: "oci://registry.example/charts", name: shop, versions: 2.0.0}]`,
			fmt.Sprintf(`upstreams: {registry.example: {url: "http://%s"}}`, internet.Host))
		far := New(t, rule, "offline: true", "trustedKeys: [export.pub]", "pushTo: [oci://"+mirror+"]",
			fmt.Sprintf(`upstreams: {%q: {url: "http://%[1]s"}}`, site.Host))
		exporter := upstream.NewKey()
		near.Write("cosign.pub", cosign.Read("cosign.pub"))
		near.Write("export.key", exporter.PrivatePEM())
		far.Write("cosign.pub", cosign.Read("cosign.pub"))
		far.Write("export.pub", exporter.PublicPEM())

		near.Exit(0, Args("diff shop 1.0.0 2.0.0"), "dropped  image  registry.example/app1", "added    image  registry.example/app2")
		near.Run("sync")
		near.Run(Args("export site.tar --sign export.key --sbom site.cdx.json")...)
		Contains(t, string(near.Read("site.cdx.json")), "pkg:oci/app2@", "pkg:oci/shop@")
		internet.Signal(syscall.SIGKILL)

		far.Write("site.tar", near.Read("site.tar"))
		far.Exit(0, Args("import site.tar --dry-run"), "signed by the trusted key", "signed by cosign.pub", "verify would pass")
		far.Run("import", "site.tar")
		far.Run("verify")

		// No Atoll runs, and the upstream is gone.
		helm := NewClient(t, "helm4")
		helm.Run(Args("pull --untar --plain-http oci://" + mirror + "/registry.example/charts/shop")...)
		if err := os.RemoveAll(filepath.Join(helm.Dir, "shop", "charts")); err != nil {
			t.Fatal(err)
		}
		helm.Run(Args("dependency build --plain-http shop")...)
		helm.Read("shop/charts/db-1.4.0.tgz")
		for _, signed := range []string{"registry.example/app2:1", "registry.example/charts/db:1.4.0", "original/registry.example/charts/shop:2.0.0"} {
			cosign.Run(Args("verify --key cosign.pub --insecure-ignore-tlog " + mirror + "/" + signed)...)
		}

		for _, name := range []string{"registry.example/app2:1", "registry.example/charts/db:1.4.0", "registry.example/charts/shop:2.0.0"} {
			Contains(t, near.Run("audit", name), " sync ", "added")
			Contains(t, far.Run("audit", name), " import ", "from site.tar, signed by export.pub")
		}
		t.Log(strings.TrimSpace(far.Run("audit")))
	})
}
