package e2e

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestAMissedFileCrossesTheGapAndIsShownAsAFile(t *testing.T) {
	t.Parallel()
	const cni = "/files.example/Open/cni-plugins-v1.4.0.tgz"
	const chart = "/files.example/Open/charts/web-1.0.0.tgz"
	up := upstream.Start(t)
	up.SetFile("/Open/cni-plugins-v1.4.0.tgz", []byte("plugins"))
	up.AddChart("Open/charts", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	near := New(t, "onDemand: [files.example/Open]", fmt.Sprintf("upstreams: {files.example: {url: %q}}", up.URL()))
	far := New(t, "offline: true").Start()
	for _, path := range []string{cni, chart, "/files.example/closed/tool"} {
		Contains(t, far.Expect(404, path).Body, "Atoll is offline")
	}
	inventory := far.Run("inventory")
	Contains(t, inventory, "atoll-inventory 2", "wanted file "+cni[1:])
	Lacks(t, inventory, "wanted manifest")

	near.Write("far.txt", []byte(inventory))
	cross(t, near, far, "--for", "far.txt", "--wanted")
	if got := far.Get(cni); got != "plugins" || up.Count("*/closed/*") > 0 {
		t.Errorf("got %q, after %v", got, up.Requests())
	}
	Contains(t, far.Get("/files.example/Open/charts/index.yaml"), "web-1.0.0.tgz")

	status := Decode[struct {
		Files  []struct{ URL string }
		Images []struct{ Name string }
		Wanted []struct{ Name string }
	}](t, far.Get("/api/v1/status"))
	if got := fmt.Sprint(status); got != "{[{https:/"+cni+"}] [] [{files.example/closed/tool}]}" {
		t.Errorf("the status has %s", got)
	}
	Contains(t, far.Get("/ui/files"), `href="`+cni+`"`, "7 B", "Imported", "curl ")
	Lacks(t, far.Get("/api/v1/images"), "cni")
	far.Expect(404, "/api/v1/images"+strings.ToLower(cni))
	Contains(t, far.Get("/metrics"), `atoll_http_requests_total{code="200",method="GET",route="file"} 1`)
}

func TestARewrittenKustomizationGetsItsFilesFromAtollWithALogin(t *testing.T) {
	t.Parallel()
	const manifest = "{apiVersion: v1, kind: Namespace, metadata: {name: operator}}"
	up := upstream.Start(t)
	up.SetFile("/v1/install.yaml", []byte(manifest))
	a := New(t, "onDemand: [files.example]", "auth: {htpasswd: users, anonymous: none}", fmt.Sprintf("upstreams: {files.example: {url: %q}}", up.URL()))
	a.WriteUsers("ann").Start()
	a.Write("site/base/kustomization.yaml", []byte("resources: [https://files.example/v1/install.yaml]\n"))

	Contains(t, a.Exit(1, Args("rewrite site --check")).Stdout, "would rewrite base/kustomization.yaml", `- "https://files.example/v1/install.yaml"`)
	a.Run("rewrite", "site")
	const path = "/files.example/v1/install.yaml"
	Contains(t, string(a.Read("site/base/kustomization.yaml")), a.Host+path)

	a.Expect(401, path)
	Contains(t, a.Get(path, Basic("ann")), manifest)
	Contains(t, a.Get("/api/v1/files?q=install", Basic("ann")), `"origin":"demanded"`, "ATOLL_PASSWORD")
	Lacks(t, a.Exit(0, Args("rewrite site --check"), "Atoll needs a login").Stderr, "does not hold")
}
