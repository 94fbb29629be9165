package e2e

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	keyRule  = `signatures: [{match: "registry.example/**", key: cosign.pub}]`
	ruleName = "the signatures rule registry.example/**"
)

// trusting returns an Atoll that has key as cosign.pub.
func trusting(t *testing.T, key upstream.Key, config ...string) *Atoll {
	t.Helper()
	a := New(t, config...)
	a.Write("cosign.pub", key.PublicPEM())
	return a
}

// withholds checks that no name and no layer of an image is served.
func withholds(t *testing.T, a *Atoll, status int, repo, tag string, image upstream.Artifact) {
	t.Helper()
	for _, reference := range []string{tag, image.Digest().String()} {
		Contains(t, a.Expect(status, "/v2/"+repo+"/manifests/"+reference).Body, "the signatures rule")
	}
	for _, blob := range image.Blobs() {
		if a.Has("/v2/" + repo + "/blobs/" + blob.Digest().String()) {
			t.Errorf("%s:%s is withheld, and its blob %s is served", repo, tag, blob.Digest())
		}
	}
}

func mustServe(t *testing.T, a *Atoll, repo, reference string, artifact upstream.Artifact) {
	t.Helper()
	if !servesComplete(a, repo, reference, artifact) {
		t.Errorf("%s:%s is not served as %s: %s", repo, reference, artifact.Digest(), a.Do(http.MethodGet, "/v2/"+repo+"/manifests/"+reference, "").Body)
	}
}

func TestASyncKeepsTheLastGoodVersionWhenASignatureFails(t *testing.T) {
	t.Parallel()
	up, key := upstream.Start(t), upstream.NewKey()
	publish := func(version string) {
		up.AddChart("stable", upstream.Chart{Name: "app", Version: version, Images: []string{"registry.example/app:" + version}}.Archive())
	}
	first := up.PushSigned("app", "1.0.0", upstream.Image{Seed: "1"}.Index("linux/amd64", "linux/arm64"), key)
	tool := up.Push("tool", "stable", seeded("tool"))
	up.Push("tool", "", key.BundleForm(tool))
	publish("1.0.0")
	a := trusting(t, key, standIns(up), keyRule, "onDemand: []", "images: [registry.example/tool:stable]",
		`charts: [{repo: "https://charts.example/stable", name: app, versions: "*"}]`).Synced()
	mustServe(t, a, "registry.example/app", "1.0.0", first)
	Contains(t, a.Run("verify", "--json"), `"name": "cosign.pub"`, `"rule": "registry.example/**"`)
	Contains(t, a.Run("status"), "Signers:", "cosign.pub (sha256:", "registry.example/app:1.0.0, registry.example/tool:stable")
	Contains(t, a.Get("/ui/images/registry.example/app"), "Signed by", "cosign.pub")

	up.PushSigned("app", "1.1.0", seeded("other key"), upstream.NewKey())
	moved := up.Push("app", "1.2.0", seeded("moved"))
	up.Push("app", moved.SignatureTag(), upstream.TagForm(first, key))
	publish("1.1.0")
	publish("1.2.0")
	up.Push("tool", "stable", seeded("unsigned"))
	up.Push("app", first.SignatureTag(), upstream.TagForm(first, upstream.NewKey()))
	Contains(t, a.Exit(1, Args("sync --dry-run")).Output(), ruleName)
	reportHas(t, syncAndReport(t, a, 1), problemParts{
		"chart app 1.1.0":                    {"withheld", ruleName, "by another key"},
		"chart app 1.2.0":                    {"withheld", ruleName, "for another digest"},
		"image registry.example/tool:stable": {"the stored copy stays", "no cosign signature"},
	}, nil)
	Lacks(t, a.Get("/charts.example/stable/index.yaml"), "1.1.0", "1.2.0")
	mustServe(t, a, "registry.example/app", "1.0.0", first)
	mustServe(t, a, "registry.example/tool", "stable", tool)
}

func TestAnUpstreamThatCannotBeAskedIsNotUnsigned(t *testing.T) {
	t.Parallel()
	up, key := upstream.Start(t), upstream.NewKey()
	up.PushSigned("app", "1", seeded("app"), key)
	archive := bareChart("db", "1.0.0")
	provenance, keyring := signChart(t, "db-1.0.0.tgz", archive)
	up.AddSignedChart("stable", archive, provenance)
	a := trusting(t, key, standIns(up), "images: [registry.example/app:1]", chartEntries("https://charts.example/stable db"),
		`signatures: [{match: "**", key: cosign.pub, keyring: `+keyring+`}]`)
	for _, pattern := range []string{"*.sig", "*.prov"} {
		up.Script(pattern, 100, upstream.Status(http.StatusServiceUnavailable, "Retry-After", "0"))
	}
	failures := syncAndReport(t, a, 1).Failures
	if len(failures) != 2 || !failures[0].Temporary || !failures[1].Temporary {
		t.Errorf("want two failures to retry, and got %+v", failures)
	}
	up.ClearScript()
	up.Script("*.sig", 100, upstream.Status(http.StatusForbidden))
	Lacks(t, a.Exit(1, Args("sync"), "could not be read").Output(), "no cosign signature")
	up.ClearScript()
	up.Script("HEAD *.sig", 100, upstream.Status(http.StatusNotFound)) // as Nexus may
	Contains(t, a.Run("sync", "--json"), `"name": "cosign.pub"`, `"name": "Publisher`)
}

func TestARuleHoldsForWhatWasStoredBeforeIt(t *testing.T) {
	t.Parallel()
	up, key := upstream.Start(t), upstream.NewKey()
	unsigned := up.Push("app", "unsigned", seeded("unsigned"))
	pulled := up.PushSigned("app", "pulled", seeded("pulled"), key)
	signed := shop(up).Archive()
	provenance, keyring := signChart(t, "shop-1.0.0.tgz", signed)
	up.AddSignedChart("stable", signed, provenance)
	up.AddChart("stable", bareChart("shop", "2.0.0"))
	up.SetFile("/stable/tool", []byte("tool"))
	config := []string{standIns(up), "onDemand: [registry.example]", "transparent: true", "images: [registry.example/app:unsigned]",
		"files: [https://charts.example/stable/tool]", chartEntries("https://charts.example/stable shop *")}
	a := trusting(t, key, config...).Synced()
	mustServe(t, a, "registry.example/app", "pulled", pulled)

	a.Reload(append(config, `signatures:
  - {match: "registry.example/**", except: registry.example/library, key: cosign.pub}
  - {match: "charts.example/**", keyring: `+keyring+`}`)...)
	withholds(t, a, http.StatusForbidden, "registry.example/app", "unsigned", unsigned)
	mustServe(t, a, "registry.example/app", "pulled", pulled) // its signature is fetched now
	for _, prefix := range []string{"", "/original"} {
		Lacks(t, a.Get(prefix+"/charts.example/stable/index.yaml"), "shop-2.0.0", "db-1.4.0")
		Contains(t, a.Expect(http.StatusForbidden, prefix+"/charts.example/stable/shop-2.0.0.tgz").Body, "no .prov file")
		Contains(t, a.Expect(http.StatusNotFound, prefix+"/charts.example/stable/tool").Body, "a plain file cannot have")
	}
	proxied := byProxy(t, a, nil)
	proxied.expect(http.StatusOK, http.MethodGet, "https://registry.example/v2/app/manifests/pulled")
	proxied.expect(http.StatusForbidden, http.MethodGet, "https://registry.example/v2/app/manifests/unsigned")
	proxied.expect(http.StatusForbidden, http.MethodGet, "https://charts.example/stable/shop-2.0.0.tgz")
	Lacks(t, a.Get("/v2/charts.example/stable/shop/tags/list"), "2.0.0")
	helm := NewClient(t, "helm4")
	helm.Run("pull", "--plain-http", "oci://"+a.Host+"/charts.example/stable/shop") // its variant, by the original's signature
	helm.Read("shop-1.0.0.tgz")
	Contains(t, a.Get("/ui/charts/charts.example/stable/shop?version=2.0.0"), "It is withheld")
	Contains(t, a.Run("status"), "warning: registry.example/app:unsigned: withheld")

	// The parent has its dependency inside it, so that needs no signature for an install.
	lacking := problemParts{
		"chart shop 2.0.0":                        {"no .prov file"},
		"image registry.example/app:unsigned":     {"no cosign signature"},
		"file https://charts.example/stable/tool": {"give its sha256"},
	}
	reportHas(t, syncAndReport(t, a, 1), lacking, problemParts{"chart shop 1.0.0": {"served without its dependency db"}})
	reportHas(t, Decode[Report](t, a.Exit(1, Args("verify --json")).Stdout), lacking, problemParts{"chart shop 1.0.0": {"is not stored"}})
}

func TestPullThroughServesOnlyWhatVerifies(t *testing.T) {
	t.Parallel()
	up, key := upstream.Start(t), upstream.NewKey()
	up.DisableReferrers()
	index := upstream.Image{Seed: "index"}.Attested("linux/amd64", "linux/arm64")
	up.Push("app", index.ReferrersTag(), upstream.Index(key.BundleForm(index)))
	up.Push("app", "1", index)
	unsigned := up.Push("app", "unsigned", seeded("unsigned"))
	chart := up.PushSigned("charts/db", "1.0.0", upstream.ChartArtifact(bareChart("db", "1.0.0"), nil), key)
	up.PushChart("charts", bareChart("db", "2.0.0"))
	a := trusting(t, key, standIns(up), keyRule, "onDemand: [registry.example]", "tagTTL: 0s").Start()

	mustServe(t, a, "registry.example/app", "1", index)
	withholds(t, a, http.StatusForbidden, "registry.example/app", "unsigned", unsigned)
	if n := up.Count("*/blobs/" + unsigned.Layers[0].Digest().String()); n > 0 {
		t.Errorf("a layer of an unsigned image was fetched %d times", n)
	}
	mustServe(t, a, "registry.example/charts/db", "1.0.0", chart)
	mustServe(t, a, "registry.example/app", "sbom", up.PushSigned("app", "sbom", upstream.Referrer(index, "application/spdx+json", "{}"), key))
	Contains(t, a.Expect(http.StatusForbidden, "/v2/registry.example/charts/db/manifests/2.0.0").Body, ruleName)

	up.Push("app", "1", unsigned)
	Eventually(t, "the moved tag is refused", func() bool {
		mustServe(t, a, "registry.example/app", "1", index)
		return strings.Contains(a.Daemon.Log(), "no cosign signature")
	})
	up.Stop()
	a.Stop()
	a.Start()
	child := index.Children[0] // with nothing remembered of its index
	mustServe(t, a, "registry.example/app", child.Digest().String(), child)
}

func TestAPushIsServedOnceItIsSigned(t *testing.T) {
	t.Parallel()
	key := upstream.NewKey()
	a := trusting(t, key, `signatures: [{match: "team/**", key: cosign.pub}]`).Start()
	first := pushArtifact(t, a, "team/app", "latest", seeded("first"))
	withholds(t, a, http.StatusNotFound, "team/app", "latest", first)
	Lacks(t, a.Get("/v2/team/app/tags/list"), "latest")
	pushArtifact(t, a, "team/app", first.SignatureTag(), upstream.TagForm(first, upstream.NewKey(), key))
	mustServe(t, a, "team/app", "latest", first)

	second := pushArtifact(t, a, "team/app", "latest", seeded("second"))
	mustServe(t, a, "team/app", "latest", first)
	Contains(t, a.Run("status"), "the tag serves its earlier "+first.Digest().String())
	Contains(t, a.Run("export", "all.tar"), "team/app:latest: it is left out")
	a.Exit(0, startSiteRegistry(t).push(), "team/app:latest: it is left out")
	signature := key.BundleForm(second)
	pushArtifact(t, a, "team/app", signature.Digest().String(), signature)
	mustServe(t, a, "team/app", "latest", second)

	a.Do(http.MethodDelete, "/v2/team/app/manifests/"+signature.Digest().String(), "")
	withholds(t, a, http.StatusNotFound, "team/app", second.Digest().String(), second)
}

func TestTheInsideChecksAgainByItsOwnRules(t *testing.T) {
	t.Parallel()
	up, ours, theirs := upstream.Start(t), upstream.NewKey(), upstream.NewKey()
	good := up.Push("good", "1", upstream.Image{Seed: "good"}.Index("linux/amd64"))
	up.Push("good", "", ours.BundleForm(good))
	listed := up.PushSigned("listed", "", seeded("listed"), ours)
	bundle := up.PushSigned("bundle", "1", upstream.CarvelBundle("registry.example/listed@"+listed.Digest().String()), ours)
	up.PushSigned("bad", "1", seeded("bad"), theirs)
	up.AddChart("stable", appChart("registry.example/bad:1").Archive())
	near := trusting(t, ours, standIns(up), `signatures: [{match: "registry.example/**", key: [cosign.pub, theirs.pub]}]`,
		"images: [registry.example/good:1, registry.example/bundle:1]", `charts: [{repo: "https://charts.example/stable", name: app}]`)
	near.Write("theirs.pub", theirs.PublicPEM())
	near.Run("sync")
	near.Run("export", "site.tar")
	up.Stop()

	far := trusting(t, ours, "offline: true", keyRule)
	carry(t, near, far, "site.tar")
	far.Exit(1, Args("import site.tar --dry-run"), good.Digest().String()+", signed by cosign.pub", ruleName)
	site := startSiteRegistry(t)
	far.Exit(1, site.push("--from", "site.tar"), "chart app 1.0.0: withheld", ruleName)
	site.expect("registry.example/good", "1", good)
	Lacks(t, strings.Join(site.takeWrites(), "\n"), "bad/manifests/1", "stable/app/")
	imported := far.Exit(1, Args("import site.tar --json"), `"name": "cosign.pub"`)
	reportHas(t, Decode[Report](t, imported.Stdout), problemParts{
		"image registry.example/bad:1": {ruleName, "by another key"},
		"chart app 1.0.0":              {"withheld", ruleName},
	}, nil)
	far.Start()
	mustServe(t, far, "registry.example/good", "1", good)
	mustServe(t, far, "registry.example/bundle", "1", bundle)
	mustServe(t, far, "registry.example/bundle", listed.Digest().String(), listed)
	mustServe(t, far, "registry.example/listed", listed.Digest().String(), listed)
	far.Expect(http.StatusNotFound, "/v2/registry.example/bad/manifests/1")
	far.Expect(http.StatusNotFound, "/charts.example/stable/app-1.0.0.tgz")
}

func TestTheIndexThatSignsAPinnedPlatformStaysAndCrossesWithIt(t *testing.T) {
	t.Parallel()
	up, key := upstream.Start(t), upstream.NewKey()
	index := up.PushSigned("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"), key)
	child := index.Children[0]
	pinned := "registry.example/app@" + child.Digest().String()
	config := []string{standIns(up), keyRule, "platforms: [linux/amd64]", "gc: {grace: 0s, maxSize: 1B}"}
	near := trusting(t, key, append(config, "images: [registry.example/app:1]")...)
	near.Run("sync")
	near.Configure(append(config, "images: ["+pinned+"]")...)
	near.Run("sync")
	near.Run("gc")

	far := trusting(t, key, "offline: true", keyRule)
	cross(t, near, far)
	Contains(t, far.Run("verify", "--json"), `"signed": "`+index.Digest().String())
	mustServe(t, far.Start(), "registry.example/app", child.Digest().String(), child)
}

func TestHelmPushesUnderARule(t *testing.T) {
	t.Parallel()
	publisher := upstream.NewPublisher()
	a := New(t, `signatures: [{match: "**", keyring: publisher.gpg}]`)
	a.Write("publisher.gpg", publisher.Keyring())
	a.Start()
	signed := bareChart("db", "1.0.0")
	EachHelm(t, func(t *testing.T, helm *Client) {
		repo := "oci://" + a.Host + "/" + strings.ToLower(t.Name())
		helm.Write("db-1.0.0.tgz.prov", publisher.Sign(t, signed))
		helm.Run("push", "--plain-http", helm.Write("db-1.0.0.tgz", signed), repo)
		helm.Run("push", "--plain-http", helm.Write("db-2.0.0.tgz", bareChart("db", "2.0.0")), repo)
		helm.Exit(0, Args("show chart --plain-http "+repo+"/db"), "version: 1.0.0")
		helm.Exit(1, Args("show chart --plain-http --version 2.0.0 "+repo+"/db"), "not found")
	})
}

func TestAStoredChartIsServedOnceItsPublisherSignsIt(t *testing.T) {
	t.Parallel()
	up, publisher := upstream.Start(t), upstream.NewPublisher()
	archives := map[string][]byte{"synced": bareChart("synced", "1.0.0"), "pulled": bareChart("pulled", "1.0.0")}
	for _, archive := range archives {
		up.AddChart("stable", archive)
	}
	config := []string{standIns(up), "onDemand: [charts.example]", "tagTTL: 0s", chartEntries("https://charts.example/stable synced")}
	near := New(t, config...).Synced()
	near.Get("/charts.example/stable/pulled-1.0.0.tgz")
	far := acrossTheGap(t, near)

	const rule = `signatures: [{match: charts.example, keyring: publisher.gpg}]`
	near.Write("publisher.gpg", publisher.Keyring())
	far.Write("publisher.gpg", publisher.Keyring())
	near.Reload(append(config, rule)...)
	far.Reload("offline: true", rule)
	for name, archive := range archives {
		near.Expect(http.StatusForbidden, "/charts.example/stable/"+name+"-1.0.0.tgz")
		up.AddSignedChart("stable", archive, publisher.Sign(t, archive))
	}
	near.Run("sync")
	servesBytes(t, near, "/charts.example/stable/pulled-1.0.0.tgz", archives["pulled"])
	far.Exit(1, Args("verify"), "no .prov file")
	cross(t, near, far)
	far.Run("verify")
	servesBytes(t, far, "/charts.example/stable/synced-1.0.0.tgz", archives["synced"])
}
