package release

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/sha256"
	"fmt"
	"net/http/httputil"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/ProtonMail/go-crypto/openpgp/packet"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// configText has a key for each kind of content that a release stores.
const configText = `addresses: ["http://` + address + `", "https://` + otherAddress + `"]
data: ./atoll-data
schedule: "30 2 * * *"
platforms: [linux/amd64]
rewrite: oci
kubeVersion: "1.34"
inbox: ./inbox
gc: {schedule: 24h, grace: 1h, keep: [{match: "team/**", versions: 5}]}
immutable: [team/pushed]
aliases: {extras: "https://charts.example/extras"}
sources:
  - ./site
  - {git: "http://charts.example/platform.git"}
charts:
  - repo: https://charts.example/stable
    name: shop
    versions: ">=1.0"
    latest: 2
    values: [values.yaml, {replicas: 2}]
    images: needed
    skipImages: ["registry.example/debug*"]
  - {repo: "https://charts.example/signed", name: vault}
images:
  - registry.example/pinned@PIN
  - {repo: registry.example/tool, versions: "~2", latest: 1}
  - registry.example/signed/by-tag:1
  - registry.example/signed/by-bundle:1
  - registry.example/carvel:1
files:
  - https://charts.example/v1/tool
  - https://charts.example/v1/install.yaml?channel=stable
signatures:
  - {match: "registry.example/signed/**", key: cosign.pub}
  - {match: "charts.example/signed/**", keyring: publisher.gpg}
transparent: true
pushTo: [oci://harbor.example/mirror]
onDemand: ["registry.example/open/**", charts.example/open, {files: "charts.example/downloads/**"}]
tagTTL: 5m
upstreams:
  charts.example: {url: "http://charts.example"}
  registry.example: {url: "http://registry.example"}
  harbor.example: {url: "http://harbor.example"}
`

const troubledConfig = `charts: [{repo: "https://charts.example/stable", name: withheld}]
images: [registry.example/damaged:1]
upstreams:
  charts.example: {url: "http://charts.example"}
  registry.example: {url: "http://registry.example"}
`

// withoutPushTo is for an Atoll that is to leave the state of its pushes as it is.
func withoutPushTo(config string) string {
	return regexp.MustCompile(`(?m)^pushTo: .*\n`).ReplaceAllString(config, "")
}

func image(seed string) upstream.Image { return upstream.Image{Seed: seed, LayerSize: 64} }

func pod(image string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: %s}, spec: {containers: [{name: main, image: 'registry.example/%[1]s:1'}]}}\n", image)
}

// helmRelease has Flux install a chart, from a repository of its own.
func helmRelease(chart string) string {
	return fmt.Sprintf(`apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: %[1]s, namespace: apps}
spec: {url: "https://charts.example/stable"}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %[1]s, namespace: apps}
spec:
  chart: {spec: {chart: %[1]s, version: "1.x", sourceRef: {kind: HelmRepository, name: %[1]s}}}
`, chart)
}

// publishSite publishes all that the config names, writes the files beside it, and returns it.
func publishSite(t *testing.T, a *Atoll, up *upstream.Server) string {
	t.Helper()
	a.Write("values.yaml", []byte("theme: dark\n"))
	publishShop(up, "1.0.0")
	publishSources(a, up)
	publishSigned(t, a, up)
	up.Push("tool", "2.1.0", upstream.Image{Seed: "tool", LayerSize: 64, Docker: true}.Build())
	up.Push("carvel", "1", upstream.CarvelBundle(up.Push("listed", "", image("listed").Build()).In("registry.example/listed")))
	up.Push("installed", "1", image("installed").Build())
	up.SetFile("v1/install.yaml", []byte(pod("installed")))

	harbor := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: StartRegistry(t, t.TempDir()).Host})
	up.Script("/v2/mirror/*", upstream.Always, upstream.Handle(harbor.ServeHTTP))
	return strings.Replace(configText, "PIN", up.Push("pinned", "", image("pinned").Build()).Digest().String(), 1)
}

// publishShop publishes a chart with each kind of dependency, and a new image under its tag.
func publishShop(up *upstream.Server, version string) {
	up.SetFile("v1/tool", []byte("tool "+version))
	db := upstream.Chart{Name: "db", Version: "1.4.0", Images: []string{"registry.example/db:1"}}
	aliased := upstream.Chart{Name: "aliased", Version: "1.0.0"}
	dropped := upstream.Chart{Name: "dropped", Version: "0.9.0"}
	up.PushChart("library", db.Archive())
	up.AddChart("extras", aliased.Archive())
	up.AddSignedChart("stable", upstream.Chart{
		Name: "shop", Version: version, Images: []string{"registry.example/shop:stable", "registry.example/debug:1"},
		Dependencies: []upstream.Dependency{
			{Name: "db", Version: "^1.0.0", Repository: "oci://registry.example/library"},
			{Name: "aliased", Version: "1.0.0", Repository: "@extras"},
			{Name: "dropped", Version: "0.9.0", Repository: "https://charts.example/stable", Vendored: &dropped, AsArchive: true},
		},
	}.Archive(), []byte("-----BEGIN PGP SIGNED MESSAGE-----\n\nshop "+version+"\n"))
	up.Push("db", "1", image("db").Build())
	shop := up.Push("shop", "stable", image("shop "+version).Index("linux/amd64", "linux/arm64"))
	up.Push("shop", "", upstream.Referrer(shop, "application/spdx+json", `{"name": "shop"}`))
}

// publishSources makes a folder and a Git repository. The folder's chart installs another, whose test lacks its image.
func publishSources(a *Atoll, up *upstream.Server) {
	a.Write("site/apps.yaml", []byte(helmRelease("platform")+"---\n"+pod("worker")))
	up.Git("platform").Commit(map[string]string{"pod.yaml": pod("worker")})
	up.Push("worker", "1", image("worker").Build())
	test := strings.Replace(pod("absent"), "{name: absent}", "{name: absent, annotations: {helm.sh/hook: test}}", 1)
	up.AddChart("stable", upstream.Chart{Name: "platform", Version: "1.0.0", Files: map[string]string{"templates/nested.yaml": helmRelease("nested")}}.Archive())
	up.AddChart("stable", upstream.Chart{Name: "nested", Version: "1.0.0", Files: map[string]string{"templates/test.yaml": test}}.Archive())
}

// publishSigned signs in each form, and writes the public keys.
func publishSigned(t *testing.T, a *Atoll, up *upstream.Server) {
	t.Helper()
	key := upstream.NewKey()
	a.Write("cosign.pub", key.PublicPEM())
	up.PushSigned("signed/by-tag", "1", image("by tag").Build(), key)
	up.Push("signed/by-bundle", "", key.BundleForm(up.Push("signed/by-bundle", "1", image("by bundle").Build())))

	// OpenPGP refuses what is from the future, and the clock of a later test may be behind this one.
	longAgo := &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA, Time: func() time.Time { return time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC) }}
	entity, err := openpgp.NewEntity("Publisher", "", "publisher@charts.example", longAgo)
	must(t, err)
	publisher := upstream.Publisher{Entity: entity}
	a.Write("publisher.gpg", publisher.Keyring())

	vault := upstream.Chart{Name: "vault", Version: "1.0.0"}.Archive()
	signedNow, _ := clearsign.Decode(publisher.Sign(t, vault))
	var provenance bytes.Buffer
	signer, err := clearsign.Encode(&provenance, entity.PrivateKey, longAgo)
	must(t, err)
	_, err = signer.Write(signedNow.Plaintext)
	must(t, err, signer.Close())
	up.AddSignedChart("signed", vault, provenance.Bytes())
}

// writeCAKeys puts the keys of both CAs where a release keeps them. They follow from their
// names, so a release's certificates can be kept with no private key beside them.
func writeCAKeys(t *testing.T, a *Atoll) {
	t.Helper()
	for _, name := range Args("ca.key transparent-ca.key") {
		seed := sha256.Sum256([]byte(name))
		key, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), seed[:])
		must(t, err)
		a.Write("atoll-data/tls/"+name, upstream.Key{Signer: key}.PrivatePEM())
	}
}
