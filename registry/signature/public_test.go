package signature

import (
	"regexp"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"github.com/sigstore/sigstore-go/pkg/testing/data"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
)

// The bundle and the root come with sigstore-go. Sigstore's public services made both, so this
// takes in what no stand-in has: the proof of the certificate's own log.
func TestABundleOfThePublicSigstoreVerifiesOffline(t *testing.T) {
	const (
		workflow = "https://github.com/sigstore/sigstore-js/.github/workflows/release.yml@refs/heads/main"
		issuer   = "https://token.actions.githubusercontent.com"
	)
	recorded := data.Bundle(t, "sigstore.js@2.0.0-provenance.sigstore.json")
	envelope, err := recorded.Envelope()
	if err != nil {
		t.Fatal(err)
	}
	statement, err := envelope.Statement()
	if err != nil {
		t.Fatal(err)
	}
	subject := digest.NewDigestFromEncoded(digest.SHA512, statement.GetSubject()[0].GetDigest()["sha512"])
	for _, c := range []struct {
		root, issuer string
		subject      digest.Digest
		refusal      string
	}{
		{"public-good.json", issuer, subject, ""},
		{"public-good.json", "https://accounts.google.com", subject, "a signature is by"},
		{"public-good.json", issuer, digest.SHA512.FromString("another"), "does not verify"},
		{"scaffolding.json", issuer, subject, "does not verify"},
	} {
		allowed := &config.Keyless{Issuer: c.issuer, Identity: regexp.MustCompile("sigstore-js"), TrustedRoot: data.TrustedRoot(t, c.root)}
		signer, err := (&claim{bundle: recorded.Bundle, subject: c.subject}).byIdentity(allowed)
		if c.refusal == "" && (err != nil || signer.Name != workflow) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
			t.Errorf("%+v: got %v and %v", c, signer, err)
		}
	}
}

func FuzzNothingThatAStrangerWritesIsASignature(f *testing.F) {
	subject, stranger := upstream.Image{}.Build(), upstream.NewKey()
	layer := upstream.TagForm(subject, stranger).Layers[0]
	f.Add(layer.Bytes(), layer.Annotations[signatureAnnotation], "", "", "")
	f.Add(layer.Bytes(), "AA==", "-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----", `{"Payload":{"body":"e30=","logID":"00"}}`, `{}`)
	f.Add([]byte(stranger.Bundle(subject, signPredicate)), "", "", "", "")
	key := upstream.NewKey().Public()
	f.Fuzz(func(t *testing.T, content []byte, signature, certificate, entry, timestamp string) {
		rule := &config.SignatureRule{
			Keys:    config.PublicKeys{{Key: key}},
			Keyless: &config.Keyless{Issuer: "https://a.example", Identity: regexp.MustCompile(".*"), TrustedRoot: data.TrustedRoot(t, "public-good.json")},
		}
		annotations := map[string]string{signatureAnnotation: signature, certificateAnnotation: certificate, logEntryAnnotation: entry, timestampAnnotation: timestamp}
		for _, mediaType := range []string{mediaTypePayload, upstream.SigstoreBundle} {
			signer, err := signerOf(rule, ocispec.Descriptor{MediaType: mediaType, Annotations: annotations}, content, subject.Digest())
			if err == nil || strings.ContainsAny(err.Error(), "\n\x1b") {
				t.Errorf("got %v and %q", signer, err)
			}
		}
	})
}
