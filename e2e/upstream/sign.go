package upstream

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Media types and predicates from cosign's SIGNATURE_SPEC.md and BUNDLE_SPEC.md.
const (
	CosignPayload  = "application/vnd.dev.cosign.simplesigning.v1+json"
	SigstoreBundle = "application/vnd.dev.sigstore.bundle.v0.3+json"
	SignPredicate  = "https://sigstore.dev/cosign/sign/v1"
)

// Key signs as cosign does. The tests with cosign itself show that the two agree.
type Key struct{ crypto.Signer }

// NewKey returns one of cosign's default kind.
func NewKey() Key { return Key{must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))} }

// PublicPEM returns what cosign.pub would hold.
func (k Key) PublicPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: must(x509.MarshalPKIXPublicKey(k.Public()))})
}

// PrivatePEM returns the key itself, with no password.
func (k Key) PrivatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(k.Signer))})
}

func (k Key) sign(message []byte) string {
	hash := crypto.SHA256
	if _, whole := k.Signer.(ed25519.PrivateKey); whole {
		hash = 0
	}
	return base64.StdEncoding.EncodeToString(must(crypto.SignMessage(k.Signer, rand.Reader, message, hash)))
}

// SignatureTag returns the tag under which cosign's tag form signs the artifact.
func (a Artifact) SignatureTag() string { return a.ReferrersTag() + ".sig" }

// TagForm returns the manifest for the subject's SignatureTag, with a signature by each of keys.
func TagForm(subject Artifact, keys ...Key) Artifact {
	payload := fmt.Appendf(nil, `{"critical":{"identity":{"docker-reference":"x"},"image":{"docker-manifest-digest":%q},"type":"cosign container image signature"},"optional":null}`, subject.Digest())
	m := Manifest{Config: NewBlob(ocispec.MediaTypeImageConfig, []byte("{}"))}
	for _, key := range keys {
		layer := NewBlob(CosignPayload, payload)
		layer.Annotations = map[string]string{"dev.cosignproject.cosign/signature": key.sign(payload)}
		m.Layers = append(m.Layers, layer)
	}
	return m.Build()
}

// Bundle returns a Sigstore bundle with a statement about subject. SignPredicate makes that a signature.
func (k Key) Bundle(subject Artifact, predicate string) string {
	const payloadType = "application/vnd.in-toto+json"
	statement := fmt.Appendf(nil, `{"_type":"https://in-toto.io/Statement/v1","subject":[{"digest":{"sha256":%q}}],"predicateType":%q,"predicate":{}}`, subject.Digest().Encoded(), predicate)
	signature := k.sign(fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(payloadType), payloadType, len(statement), statement))
	return fmt.Sprintf(`{"mediaType":%q,"verificationMaterial":{"publicKey":{"hint":"x"}},"dsseEnvelope":{"payload":%q,"payloadType":%q,"signatures":[{"sig":%q}]}}`,
		SigstoreBundle, base64.StdEncoding.EncodeToString(statement), payloadType, signature)
}

// BundleForm returns the referrer that signs subject.
func (k Key) BundleForm(subject Artifact) Artifact {
	return Referrer(subject, SigstoreBundle, k.Bundle(subject, SignPredicate))
}

// PushSigned pushes an artifact, and a signature of it in the tag form by each of keys.
func (s *Server) PushSigned(repo, tag string, a Artifact, keys ...Key) Artifact {
	s.Push(repo, a.SignatureTag(), TagForm(a, keys...))
	return s.Push(repo, tag, a)
}
