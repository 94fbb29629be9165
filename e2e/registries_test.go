package e2e

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// https://github.com/kubernetes/registry.k8s.io/blob/main/cmd/archeio/docs/request-handling.md
func TestASignatureThatOnlyItsTagLeadsToIsCopied(t *testing.T) {
	t.Parallel()
	front, near, home := upstream.Start(t), upstream.Start(t), upstream.Start(t)
	pause := near.Push("pause", "3.10", upstream.Image{Seed: "pause"}.Build())
	tag := pause.ReferrersTag() + ".sig"
	signature := home.Push("pause", tag, upstream.Image{Seed: "signature"}.Build())
	front.Push("pause", "", upstream.Index(pause, signature)) // for the blobs
	front.Script("/v2/*/manifests/*.sig", upstream.Always, upstream.Redirect(home.URL()))
	front.Script("/v2/*/manifests/*", upstream.Always, upstream.Redirect(near.URL()))

	a := New(t, standIns(front), "images: [registry.example/pause:3.10]")
	reportHas(t, syncAndReport(t, a, 0), nil, nil)
	a.Configure("offline: true")
	servesArtifact(t, a.Start(), "registry.example/pause", tag, signature)
}

// Docker 29 looks for them there: daemon/containerd/image_pull.go in https://github.com/moby/moby
func TestTheSignatureOfAWantedPlatformsAttestationIsCopied(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	index := up.Push("app", "1", upstream.Image{Seed: "app"}.Attested("linux/amd64", "linux/arm64"))
	const bundle = "application/vnd.dev.sigstore.bundle.v0.3+json"
	wanted := up.Push("app", "", upstream.Referrer(index.Children[1], bundle, "amd64"))
	other := up.Push("app", "", upstream.Referrer(index.Children[3], bundle, "arm64"))

	a := New(t, standIns(up), onlyAMD64, "images: [registry.example/app:1]")
	a.Run("sync")
	Contains(t, a.Run("export", "all.tar"), "0 charts and 1 image, with 1 attachment")
	far := New(t, "offline: true")
	far.Run("import", a.Dir+"/all.tar")
	far.Run("gc")
	Contains(t, far.Start().Get("/v2/registry.example/app/referrers/"+index.Children[1].Digest().String()), wanted.Digest().String())
	servesArtifact(t, far, "registry.example/app", wanted.Digest().String(), wanted)
	far.Expect(http.StatusNotFound, manifestPath("app", other.Digest()))
}

// A virtual repository does so to a user who may not read all its members: https://github.com/sigstore/cosign/issues/2973
func TestA403ForAMissingTagIsAMissingTag(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.RequireBearer("robot", "right")
	up.Script("/v2/*/manifests/*", upstream.Always, upstream.Hide(http.StatusForbidden))
	up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	login := `upstreams: {registry.example: {url: "` + up.URL() + `", credentials: {username: robot, password: right}}}`
	a := New(t, login, "images: [registry.example/app:1]")
	reportHas(t, syncAndReport(t, a, 0), nil, nil)
	wantUpstreamCount(t, up, "/token", 1)

	up.Untag("app", "1")
	a.Configure(login, "images: [registry.example/app:1, registry.example/app:2]")
	reportHas(t, syncAndReport(t, a, 1),
		problemParts{"image registry.example/app:2": {"not found upstream", "correct the entry"}},
		problemParts{"image registry.example/app:1": {"no longer has it"}})

	up.ClearScript()
	up.Script("/v2/*", upstream.Always, upstream.Status(http.StatusForbidden))
	a.Configure(login, "images: [registry.example/app:1]")
	reportHas(t, syncAndReport(t, a, 1), problemParts{"image registry.example/app:1": {"403", "credentials"}}, nil)
}

// Docker Hub and Quay give anyone a token, and then refuse it.
func TestA401ForAMissingRepositoryIsExplainedAndLeavesStoredImagesInUse(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.RequireBearer("", "")
	up.Push("team/app", "1", upstream.Image{Seed: "app"}.Build())
	a := New(t, standIns(up), "images: [team/app:1]")
	a.Run("sync")

	challenge := `WWW-Authenticate: Bearer realm="` + up.URL() + `/token",service="upstream",error="insufficient_scope"`
	up.Script("/v2/team/*", upstream.Always, upstream.Status(http.StatusUnauthorized, challenge))
	a.Configure(standIns(up), "images: [team/app:1, team/typo:1]")
	reportHas(t, syncAndReport(t, a, 1),
		problemParts{"image docker.io/team/typo:1": {"does not exist, or is private", "check the name, or set credentials"}},
		problemParts{"image docker.io/team/app:1": {"no longer has it, or now wants a login", "set credentials"}})
}

func TestImageSourcesSupplyWhatANameHasLost(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	current := up.Push("bitnami/redis", "latest", upstream.Image{Seed: "current"}.Build())
	up.Push("bitnamilegacy/redis", "latest", upstream.Image{Seed: "stale"}.Build())
	legacy := up.Push("bitnamilegacy/redis", "7.4.0", upstream.Image{Seed: "legacy"}.Index("linux/amd64", "linux/arm64"))
	signature := up.Push("bitnamilegacy/redis", "", upstream.Referrer(legacy, "application/vnd.cncf.notary.signature", "signed"))
	shell := up.Push("bitnamilegacy/os-shell", "12.0.0", upstream.Image{Seed: "shell"}.Build())
	pulled := up.Push("bitnamilegacy/kubectl", "1.33", upstream.Image{Seed: "pulled"}.Build())
	up.AddChart("stable", upstream.Chart{Name: "cache", Version: "1.0.0", Images: []string{"docker.io/bitnami/redis:7.4.0"}}.Archive())
	selected := "charts: [{repo: 'https://charts.example/stable', name: cache}]\nimages: [bitnami/redis, {repo: bitnami/os-shell}"

	a := New(t, standIns(up), selected+", bitnami/redis:0.1]")
	const hint = "add imageSources: {docker.io/bitnami: docker.io/bitnamilegacy} to the config"
	failures := syncAndReport(t, a, 1).Failures
	for _, failure := range failures {
		if strings.Contains(failure.Message, hint) != (failure.Subject == "chart cache 1.0.0") {
			t.Errorf("%s: %s", failure.Subject, failure.Message)
		}
	}

	line := strings.TrimSuffix(strings.TrimPrefix(hint, "add "), " to the config")
	a.Configure(standIns(up), line, selected+", bitnami/redis:0.1]")
	reportHas(t, syncAndReport(t, a, 1), problemParts{"image docker.io/bitnami/redis:0.1": {"not found", "docker.io/bitnamilegacy/redis lacks it too"}}, nil)

	a.Configure(standIns(up), line, selected+"]", "onDemand: [docker.io/bitnami/**]")
	a.Run("lock", "-o", "atoll.lock")
	a.Synced()
	a.Run("verify", "--strict")
	servesArtifact(t, a, "docker.io/bitnami/kubectl", "1.33", pulled)
	a.Expect(http.StatusNotFound, "/v2/docker.io/bitnamilegacy/kubectl/manifests/1.33")
	up.Stop()
	servesArtifact(t, a, "docker.io/bitnami/redis", "latest", current)
	servesArtifact(t, a, "docker.io/bitnami/redis", "7.4.0", legacy)
	servesArtifact(t, a, "docker.io/bitnami/redis", signature.Digest().String(), signature)
	servesArtifact(t, a, "docker.io/bitnami/os-shell", "12.0.0", shell)
}

func TestAPassingFailureOfANameOrItsSourceIsNoAbsence(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	down := upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600")
	up.Push("new/app", "1", upstream.Image{Seed: "other"}.Build())
	up.Script("/v2/old/app/*", upstream.Always, down)
	up.Script("/v2/new/tool/*", upstream.Always, down)
	a := New(t, standIns(up), "imageSources: {registry.example/old: registry.example/new}", "images: [registry.example/old/app:1, registry.example/old/tool:1]")
	report := syncAndReport(t, a, 1)
	reportHas(t, report, problemParts{"image registry.example/old/app:1": {"503"}, "image registry.example/old/tool:1": {"its source registry.example/new/tool", "503"}}, nil)
	for _, failure := range report.Failures {
		if !failure.Temporary {
			t.Errorf("%s is final: %s", failure.Subject, failure.Message)
		}
	}
	wantUpstreamCount(t, up, "/v2/new/app/*", 0)
}

// mcr.microsoft.com holds Windows' base layers, as does any registry that they were pushed to.
func TestAForeignLayerThatTheRegistryHoldsIsCopied(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	windows := upstream.Windows("app", up.URL()+"/foreign/base")
	layer := windows.Layers[0]
	for _, repo := range []string{"app", "pulled"} {
		up.Push(repo, "1", windows)
		up.Push(repo, "", upstream.Manifest{Layers: []upstream.Blob{upstream.NewBlob("application/octet-stream", layer.Bytes())}}.Build())
	}
	a := New(t, standIns(up), "images: [registry.example/app:1]", "onDemand: [registry.example/pulled]")

	up.Script("HEAD /v2/app/blobs/*", 1, upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600"))
	reportHas(t, syncAndReport(t, a, 1), problemParts{"image registry.example/app:1": {layer.Digest().String(), "503"}}, nil)
	reportHas(t, syncAndReport(t, a, 0), nil, nil)
	a.Run("export", "all.tar")
	far := New(t, "offline: true")
	far.Run("import", a.Dir+"/all.tar")
	far.Run("verify", "--strict")
	servesBytes(t, far.Start(), blobPath("app", layer), layer.Bytes())

	a.Start().Get(manifestPath("pulled", "1"))
	Eventually(t, "a look for the layer", func() bool { return up.Count("HEAD /v2/pulled/blobs/"+layer.Digest().String()) > 0 })
	wantUpstreamCount(t, up, "/foreign/*", 0)
}
