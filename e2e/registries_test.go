package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// https://github.com/kubernetes/registry.k8s.io/issues/324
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
	if tokens := up.Count("/token"); tokens > 2 {
		t.Errorf("%d tokens were asked for", tokens)
	}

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

// noSuchRepository answers as Docker Hub and Quay do. They give anyone a token, and then refuse it.
func noSuchRepository(up *upstream.Server) upstream.Fault {
	return upstream.Status(http.StatusUnauthorized, `WWW-Authenticate: Bearer realm="`+up.URL()+`/token",service="upstream",error="insufficient_scope"`)
}

func TestA401ForAMissingRepositoryIsExplainedAndLeavesStoredImagesInUse(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.RequireBearer("", "")
	up.Push("team/app", "1", upstream.Image{Seed: "app"}.Build())
	a := New(t, standIns(up), "images: [team/app:1]")
	a.Run("sync")

	up.Script("/v2/team/*", upstream.Always, noSuchRepository(up))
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

func TestAStoredTagDoesNotMoveToItsSourceWhileItsNameMayStillHaveIt(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		misbehave func(*upstream.Server)
		exit      int
	}{
		"a firewall": {func(own *upstream.Server) {
			own.Script("/v2/*", upstream.Always, upstream.Status(http.StatusForbidden))
		}, 1},
		"a rotated password": {func(own *upstream.Server) { own.SetPassword("rotated") }, 1},
		"a 404 to HEAD": {func(own *upstream.Server) {
			own.Script("HEAD /v2/*", upstream.Always, upstream.Status(http.StatusNotFound))
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			own, source := upstream.Start(t), upstream.Start(t)
			current := own.Push("app", "1", upstream.Image{Seed: "current"}.Build())
			source.Push("app", "1", upstream.Image{Seed: "stale"}.Build())
			own.RequireBasic("robot", "right")
			hosts := fmt.Sprintf("upstreams: {own.example: {url: %q, credentials: {username: robot, password: right}}, source.example: {url: %q}}", own.URL(), source.URL())
			a := New(t, hosts, "imageSources: {own.example: source.example}", "images: [own.example/app:1]")
			a.Run("sync")
			c.misbehave(own)
			a.Exit(c.exit, Args("sync"))
			a.Configure("offline: true")
			wantDigestAt(t, a.Start(), "/v2/own.example/app/manifests/1", current)
		})
	}
}

func TestATagFollowsItsSourceWhileItsNameForbidsAll(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.Script("/v2/old/*", upstream.Always, upstream.Status(http.StatusForbidden))
	a := New(t, standIns(up), "imageSources: {registry.example/old: registry.example/new}", "images: [registry.example/old/app:1]")
	for _, seed := range []string{"first", "second"} {
		image := up.Push("new/app", "1", upstream.Image{Seed: seed}.Build())
		if got := syncAndReport(t, a, 0).Images[0].Digest; got != image.Digest().String() {
			t.Errorf("the tag is at %s, and not at the %s image", got, seed)
		}
	}
}

func TestARepositoryThatOnlyANameOrItsSourceHasGivesALoginNoWarning(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.RequireBearer("robot", "right")
	up.Push("bitnamilegacy/gone", "1", upstream.Image{Seed: "gone"}.Build())
	up.Push("bitnami/new", "1", upstream.Image{Seed: "new"}.Build())
	up.Script("/v2/bitnami/gone/*", upstream.Always, noSuchRepository(up))
	up.Script("/v2/bitnamilegacy/new/*", upstream.Always, noSuchRepository(up))
	a := New(t, fmt.Sprintf("upstreams: {docker.io: {url: %q, credentials: {username: robot, password: right}}}", up.URL()),
		"imageSources: {docker.io/bitnami: docker.io/bitnamilegacy}", "images: [bitnami/gone:1, bitnami/new:1]", "onDemand: [docker.io]")
	reportHas(t, syncAndReport(t, a, 0), nil, nil)
	a.Start().Expect(http.StatusNotFound, "/v2/docker.io/bitnami/new/manifests/2")
}

func TestAClientGetsASourcesLoginOnlyWithinOnDemand(t *testing.T) {
	t.Parallel()
	public, private := upstream.Start(t), upstream.Start(t)
	private.RequireBearer("robot", "right")
	private.Push("team/secret", "1", upstream.Image{Seed: "secret"}.Build())
	shared := private.Push("shared/app", "1", upstream.Image{Seed: "shared"}.Build())
	hosts := fmt.Sprintf("upstreams: {docker.io: {url: %q}, corp.example: {url: %q, credentials: {username: robot, password: right}}}", public.URL(), private.URL())
	a := New(t, hosts, "imageSources: {docker.io: corp.example}", "onDemand: [docker.io, corp.example/shared/**]").Start()
	a.Expect(http.StatusNotFound, "/v2/docker.io/team/secret/manifests/1")
	wantDigestAt(t, a, "/v2/docker.io/shared/app/manifests/1", shared)
}

func TestASignatureIsNotLostToARefusal(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.RequireBearer("", "")
	tag := up.Push("app", "1", upstream.Image{Seed: "app"}.Build()).ReferrersTag() + ".sig"
	signature := up.Push("app", tag, upstream.Image{Seed: "signature"}.Build())
	a := New(t, standIns(up), "images: [registry.example/app:1]")

	for _, reference := range []string{tag, signature.Digest().String()} {
		up.Script("GET /v2/app/manifests/"+reference, upstream.Always, upstream.Status(http.StatusForbidden))
	}
	reportHas(t, syncAndReport(t, a, 0), nil, problemParts{"image registry.example/app:1": {"signatures", "403"}})

	up.ClearScript()
	// The token expires just then.
	up.Script("/v2/app/manifests/"+tag, 1, upstream.Status(http.StatusForbidden))
	reportHas(t, syncAndReport(t, a, 0), nil, nil)
	a.Configure("offline: true")
	servesArtifact(t, a.Start(), "registry.example/app", tag, signature)
}

// mcr.microsoft.com holds Windows' base layers, as does any registry that they were pushed to.
func TestAForeignLayerThatTheRegistryHoldsIsCopied(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushWithItsForeignLayer := func(repo string) upstream.Blob {
		layer := up.Push(repo, "1", upstream.Windows(repo, up.URL()+"/foreign/base")).Layers[0]
		up.Push(repo, "", upstream.Manifest{Layers: []upstream.Blob{upstream.NewBlob("application/octet-stream", layer.Bytes())}}.Build())
		return layer
	}
	layer, pulled := pushWithItsForeignLayer("app"), pushWithItsForeignLayer("pulled")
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
	Eventually(t, "the layer's download", func() bool { return up.Count(blobGETs(pulled)) > 0 })
	wantUpstreamCount(t, up, "/foreign/*", 0)
}
