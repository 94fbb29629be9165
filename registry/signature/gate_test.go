package signature_test

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	mathrand "math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/registry/store"
)

const repo = "team/app"

type fixture struct {
	*storetest.Store
	t    *testing.T
	cfg  *config.Config
	gate *signature.Gate
}

func withRules(t *testing.T, rules string, files map[string][]byte) *fixture {
	t.Helper()
	dir := t.TempDir()
	files["atoll.yaml"] = []byte("signatures: " + rules)
	for name, content := range files {
		storetest.Must(t, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	cfg, err := config.Load(filepath.Join(dir, "atoll.yaml"))
	storetest.Must(t, err)
	s := storetest.Open(t)
	return &fixture{s, t, cfg, signature.NewGate(s.Store, cfg)}
}

func withKey(t *testing.T, key upstream.Key) *fixture {
	t.Helper()
	return withRules(t, `[{match: "team/**", key: a.pub}]`, map[string][]byte{"a.pub": key.PublicPEM()})
}

func (f *fixture) push(tag string, a upstream.Artifact) upstream.Artifact {
	f.Put(repo, tag, a, store.Pushed)
	return a
}

// expect checks that the registry and a walk agree on a, and give this reason, or with "" none.
func (f *fixture) expect(tag string, a upstream.Artifact, reason string) {
	f.t.Helper()
	ctx := f.t.Context()
	m, err := f.Manifests.Get(ctx, repo, a.Digest())
	storetest.Must(f.t, err)
	_, served := f.gate.CheckName(ctx, repo, cmp.Or(tag, a.Digest().String()), m)
	root := &graph.Root{Edge: graph.Edge{Repo: repo, Tag: tag, Digest: a.Digest()}}
	g, err := graph.Walk(ctx, graph.Stored(f.Store.Store), []*graph.Root{root}, graph.Only(graph.Child))
	storetest.Must(f.t, err, signature.NewGate(f.Store.Store, f.cfg).CheckGraph(ctx, g))
	for _, err := range []error{served, root.Fault()} {
		if reason == "" && err != nil || reason != "" && (!errors.Is(err, graph.ErrUnverified) || !strings.Contains(err.Error(), reason)) {
			f.t.Errorf("%s: got %v, want %q", a.Digest(), err, reason)
		}
	}
}

func TestEachKindOfKeyVerifiesInBothForms(t *testing.T) {
	_, ed, edErr := ed25519.GenerateKey(rand.Reader)
	p384, ecErr := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	rsa2048, rsaErr := rsa.GenerateKey(rand.Reader, 2048)
	storetest.Must(t, edErr, ecErr, rsaErr)
	for _, signer := range []crypto.Signer{upstream.NewKey().Signer, ed, p384, rsa2048} {
		key := upstream.Key{Signer: signer}
		f := withKey(t, key)
		tagged, bundled := f.push("", storetest.Image("tagged")), f.push("", storetest.Image("bundled"))
		f.push(tagged.SignatureTag(), upstream.TagForm(tagged, key))
		f.push("", key.BundleForm(bundled))
		f.expect("", tagged, "")
		f.expect("", bundled, "")
	}
}

func TestWhatOnlyLooksSignedIsWithheld(t *testing.T) {
	key := upstream.NewKey()
	f := withKey(t, key)
	signed := f.push("", storetest.Image("signed"))
	signature := f.push("", key.BundleForm(signed))
	for reason, bundle := range map[string]func(upstream.Artifact) string{
		"for another digest": func(upstream.Artifact) string { return key.Bundle(signed, upstream.SignPredicate) },
		"attestation is no signature": func(a upstream.Artifact) string {
			return key.Bundle(a, "https://cosign.sigstore.dev/attestation/vuln/v1")
		},
		"by another key":        func(a upstream.Artifact) string { return upstream.NewKey().Bundle(a, upstream.SignPredicate) },
		"malformed":             func(upstream.Artifact) string { return "<html>" },
		"larger than the limit": func(upstream.Artifact) string { return strings.Repeat(" ", 2<<20) },
	} {
		image := f.push("", storetest.Image(reason))
		f.push("", upstream.Referrer(image, upstream.SigstoreBundle, bundle(image)))
		f.expect("", image, reason)
	}

	const unsigned = "no cosign signature"
	image := storetest.Image("disguised")
	f.expect("", f.push("", upstream.Manifest{Config: image.Config, Layers: image.Layers, Subject: &signed}.Build()), unsigned)
	f.expect(signed.SignatureTag(), f.push(signed.SignatureTag(), image), unsigned)
	f.expect("", f.push("", upstream.Index(signed, image)), unsigned) // a child's signature does not cover its index
	f.expect("", image, unsigned)
	f.expect("", f.push("", upstream.Manifest{Layers: storetest.Chart("app", "1.0.0").Layers, Subject: &signed}.Build()), unsigned)
	f.expect("", f.push("", upstream.Manifest{Config: upstream.NewBlob("application/spdx+json", nil), Layers: image.Layers, Subject: &signed}.Build()), "")
	f.expect("", signature, "")
	f.expect("latest", f.push("latest", signature), unsigned)
}

func TestEveryRuleThatMatchesMustBeMet(t *testing.T) {
	a, b := upstream.NewKey(), upstream.NewKey()
	f := withRules(t, `[{match: "**", key: a.pub}, {match: "team/**", key: b.pub}]`, map[string][]byte{"a.pub": a.PublicPEM(), "b.pub": b.PublicPEM()})
	image := f.push("", storetest.Image("app"))
	f.push("", a.BundleForm(image))
	f.expect("", image, "rule team/**")
	f.push(image.SignatureTag(), upstream.TagForm(image, b))
	f.expect("", image, "")
}

func TestAProvenanceFileCoversOneChartAndNoMore(t *testing.T) {
	publisher, stranger := upstream.NewPublisher(), upstream.NewPublisher()
	f := withRules(t, `[{match: "team/**", keyring: a.gpg}]`, map[string][]byte{"a.gpg": publisher.Keyring()})
	archive := upstream.Chart{Name: "app", Version: "1.0.0"}.Archive()
	signed := upstream.ChartArtifact(archive, publisher.Sign(t, archive))
	f.expect("1.0.0", f.push("1.0.0", signed), "")

	changed := upstream.Chart{Name: "app", Version: "1.0.0", Images: []string{"evil.example/app:1"}}.Archive()
	other := upstream.Chart{Name: "other", Version: "1.0.0"}.Archive()
	for reason, chart := range map[string]upstream.Artifact{
		"not in the keyring": upstream.ChartArtifact(archive, stranger.Sign(t, archive)),
		"sum does not match": upstream.ChartArtifact(changed, publisher.Sign(t, archive)),
		"another chart":      upstream.ChartArtifact(other, publisher.Sign(t, other)),
		"no .prov file":      upstream.ChartArtifact(archive, nil),
		"does not cover":     upstream.Manifest{Config: signed.Config, Layers: append(slices.Clone(signed.Layers), upstream.NewBlob(ocispec.MediaTypeImageLayer, nil))}.Build(),
		"a subject":          upstream.Manifest{Config: signed.Config, Layers: signed.Layers, Subject: &signed}.Build(),
		"no chart":           storetest.Image("image"),
	} {
		f.expect("", f.push("", chart), reason)
	}
}

func TestASignedChartDoesNotVouchForItsConfigAsAManifest(t *testing.T) {
	publisher := upstream.NewPublisher()
	f := withRules(t, `[{match: "team/**", keyring: a.gpg}]`, map[string][]byte{"a.gpg": publisher.Keyring()})
	archive := upstream.Chart{Name: "app", Version: "1.0.0"}.Archive()
	both := append([]byte(`{"name":"app","version":"1.0.0",`), storetest.Image("unsigned").Bytes()[1:]...)
	layers := upstream.ChartArtifact(archive, publisher.Sign(t, archive)).Layers
	f.expect("1.0.0", f.push("1.0.0", upstream.Manifest{Config: upstream.NewBlob(upstream.HelmConfig, both), Layers: layers}.Build()), "")
	f.expect("", f.push("", upstream.Raw(ocispec.MediaTypeImageManifest, both)), "no chart")
}

// One gate lives through all steps, so whatever it remembers must follow the store.
func TestTheGateFollowsRandomSigningAndDeleting(t *testing.T) {
	key := upstream.NewKey()
	f := withKey(t, key)
	a, b, c := storetest.Image("a"), storetest.Image("b"), storetest.Image("c")
	inner := upstream.Index(a, b)
	all := []upstream.Artifact{a, b, c, inner, upstream.Index(inner), upstream.Index(b, c)}
	coveredBy := [][]int{{0, 3, 4}, {1, 3, 4, 5}, {2, 5}, {3, 4}, {4}, {5}}
	for _, artifact := range all {
		f.push("", artifact)
	}
	signatures := map[int]upstream.Artifact{}
	random := mathrand.New(mathrand.NewPCG(1, 2))
	for range 60 {
		i := random.IntN(len(all))
		if old, signed := signatures[i]; signed {
			storetest.Must(t, f.DeleteManifest(t.Context(), repo, old.Digest()))
			delete(signatures, i)
		} else if random.IntN(3) == 0 {
			signatures[i] = f.push(all[i].SignatureTag(), upstream.TagForm(all[i], key))
		}
		for _, i := range random.Perm(len(all)) {
			reason := "no cosign signature"
			if slices.ContainsFunc(coveredBy[i], func(above int) bool { return signatures[above].Digest() != "" }) {
				reason = ""
			}
			for _, layer := range all[i].Layers {
				if err := f.gate.CheckBlob(t.Context(), repo, layer.Digest()); (err == nil) != (reason == "") {
					t.Errorf("a layer of image %d: got %v, want %q", i, err, reason)
				}
			}
			f.expect("", all[i], reason)
		}
	}
}
