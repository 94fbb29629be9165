//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// browsedSite is the one site, and the one browser, that the tests of what the pages say share.
type browsedSite struct {
	*Atoll
	up      *upstream.Server
	browser *browser
	config  []string

	// tool has two platforms and a tag. pinned is in the same repository, and has no tag.
	tool, pinned upstream.Artifact
}

const (
	shopCharts = "charts.example.com/stable/"
	toolImage  = "ghcr.io/example/tool"
)

// longChart has capitals, and is longer than a release's name may be.
var longChart = "Big-" + strings.Repeat("Name", 12) + "-Chart"

const prodRelease = `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: stable, namespace: apps}
spec: {url: "https://charts.example.com/stable"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: shop, namespace: apps}
spec:
  chart:
    spec: {chart: storefront, version: 2.4.0, sourceRef: {kind: HelmRepository, name: stable}}
`

const helmTestPod = `apiVersion: v1
kind: Pod
metadata: {name: probe, annotations: {helm.sh/hook: test}}
spec: {containers: [{name: main, image: "ghcr.io/example/probe:1"}]}
`

func newBrowsedSite(t *testing.T) *browsedSite {
	up, standIns := shop(t)
	a, addresses := browsedAtoll(t)
	s := &browsedSite{Atoll: a, up: up}
	key := upstream.NewKey()
	s.tool = up.PushSigned("example/tool", "1.0", upstream.Image{Seed: "tool"}.Index("linux/amd64", "linux/arm64"), key)
	s.pinned = up.PushSigned("example/tool", "", upstream.Image{Seed: "pinned"}.Build(), key)
	quota := &upstream.PullQuota{Limit: 1000, Window: 6 * time.Hour}
	up.Script("/v2/library/*/manifests/*", upstream.Always, quota.Enforce)
	up.SetFile("/tools/install.sh", []byte("echo installed"))
	for _, chart := range []upstream.Chart{
		{Name: "lean", Version: "1.0.0", Images: []string{"docker.io/library/busybox:1"}},
		{Name: "tested", Version: "1.0.0", Files: map[string]string{"templates/test.yaml": helmTestPod}},
		{Name: "ranged", Version: "1.0.0", Dependencies: []upstream.Dependency{{Name: "common", Version: "2.x", Repository: "https://charts.example.com/stable"}}},
		{Name: longChart, Version: "1.0.0"},
	} {
		up.AddChart("stable", chart.Archive())
	}
	a.Write("cosign.pub", key.PublicPEM())
	a.Write("prod/shop.yaml", []byte(prodRelease))
	s.config = []string{
		"sources: [./prod]",
		"images:",
		"  - " + toolImage + ":1.0",
		"  - " + toolImage + "@" + s.pinned.Digest().String(),
		"charts:",
		"  - {repo: https://charts.example.com/stable, name: gateway}",
		"  - {repo: https://charts.example.com/stable, name: lean, skipImages: [docker.io/library/busybox*]}",
		"  - {repo: https://charts.example.com/stable, name: tested}",
		"  - {repo: https://charts.example.com/stable, name: ranged}",
		"  - {repo: https://charts.example.com/stable, name: " + longChart + "}",
		"files: [https://charts.example.com/tools/install.sh]",
		"signatures: [{match: " + toolImage + ", key: cosign.pub}]",
		"platforms: [linux/amd64, linux/arm64]",
		"onDemand: []", // or a read of a manifest would bring back a lost layer
		"gc: {maxSize: 10GB}",
		standIns, addresses,
	}
	a.Configure(s.config...)
	s.browser = startBrowser(t)
	a.Synced()
	return s
}

// reload puts the site's config in force with more lines. The sync that follows is over once a command has had its turn.
func (s *browsedSite) reload(more ...string) {
	s.config = append(s.config, "# the daemon takes only a config that has changed")
	s.Reload(slices.Concat(s.config, more)...)
	s.Try("sync")
}

// push puts an artifact in Atoll as a client does.
func (s *browsedSite) push(t *testing.T, repo, tag string, artifact upstream.Artifact) {
	t.Helper()
	pusher := instance{Atoll: s.Atoll, t: t}
	pusher.push(repo, tag, artifact)
}

// newTerminal returns a shell in an empty folder, with atoll and a Helm on its PATH.
// With no cluster at hand, helm template stands in for helm install. It checks the release's name too.
func newTerminal(t *testing.T, helm string) *Client {
	sh := NewClient(t, "sh")
	bin := t.TempDir()
	for name, script := range map[string]string{
		"atoll": fmt.Sprintf(`exec %q "$@"`, Program(t, "atoll")),
		"helm":  fmt.Sprintf(`[ "$1" = install ] && shift && set -- template "$@"; exec %q "$@"`, Program(t, helm)),
	} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+script+"\n"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	sh.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HTTP_PROXY=", "HTTPS_PROXY="}
	return sh
}

// runCopied presses each Copy button under selector, and runs what that has copied.
func (b *browser) runCopied(selector string, want int, sh *Client) {
	b.t.Helper()
	buttons := fmt.Sprintf("document.querySelectorAll(%q)", selector+" .copy")
	if got := b.eval(buttons + ".length"); got != fmt.Sprint(want) {
		b.t.Fatalf("%s has %s commands, want %d", selector, got, want)
	}
	for i := range want {
		b.eval(fmt.Sprintf("%s[%d].click()", buttons, i))
		line := b.eval("getSelection()")
		if result := sh.Try("-c", line); result.Code != 0 || line == "" {
			b.t.Errorf("%q ends with %d:\n%s", line, result.Code, result.Output())
		}
	}
}
