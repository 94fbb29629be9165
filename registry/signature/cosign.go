package signature

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/verify"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// From cosign's SIGNATURE_SPEC.md and BUNDLE_SPEC.md.
const (
	mediaTypePayload = "application/vnd.dev.cosign.simplesigning.v1+json"
	mediaTypeBundle  = "application/vnd.dev.sigstore.bundle" // and then a version

	predicateAnnotation = "dev.sigstore.bundle.predicateType"
	signPredicate       = "https://sigstore.dev/cosign/sign/v1"
)

// Bounds on one signature's manifest.
const (
	maxSignatures    = 256
	maxSignatureSize = 1 << 20
)

// An attestation may as well say that a scan has failed, so it is no approval.
var errAttestation = errors.New("an attestation is no signature")

// claim is a signature that says it is for a subject, in the form that sigstore-go takes.
type claim struct {
	bundle *protobundle.Bundle
	// payload is what the tag form signs. It names the subject. A bundle has that inside it.
	payload []byte
	subject digest.Digest
}

// checkCosign holds each signature in the manifest m to a rule. It fails only if one cannot be read.
func checkCosign(ctx context.Context, rule *config.SignatureRule, from graph.Repository, m *store.Manifest, subject digest.Digest) (outcome, error) {
	if predicate := m.Annotations[predicateAnnotation]; predicate != "" && predicate != signPredicate {
		return refused(errAttestation.Error()), nil
	}
	if len(m.Layers) > maxSignatures {
		return refused(fmt.Sprintf("it has more signatures than the limit of %d", maxSignatures)), nil
	}
	var reasons []string
	var failure error
	for _, layer := range m.Layers {
		if !isSignature(layer) {
			continue
		}
		if layer.Size > maxSignatureSize {
			reasons = append(reasons, fmt.Sprintf("a signature is larger than the limit of %d MiB", maxSignatureSize>>20))
			continue
		}
		content, err := graph.ReadBlob(ctx, from, layer, maxSignatureSize)
		if err != nil {
			failure = cmp.Or(failure, err)
			continue
		}
		signer, err := signerOf(rule, layer, content, subject)
		if err == nil {
			return outcome{signer: signer}, nil
		}
		reasons = append(reasons, err.Error())
	}
	return outcome{reasons: reasons}, failure
}

func isSignature(layer ocispec.Descriptor) bool {
	return layer.MediaType == mediaTypePayload || strings.HasPrefix(layer.MediaType, mediaTypeBundle)
}

// signerOf returns who of a rule's signers has made the signature in a layer.
func signerOf(rule *config.SignatureRule, layer ocispec.Descriptor, content []byte, subject digest.Digest) (*graph.Signer, error) {
	c := claim{subject: subject}
	var err error
	if layer.MediaType == mediaTypePayload {
		err = c.readTagForm(layer.Annotations, content)
	} else {
		err = c.readBundle(content)
	}
	if err != nil {
		return nil, err
	}
	signer, err := c.byKey(rule.Keys)
	if err != nil && rule.Keyless != nil && c.hasCertificate() {
		return c.byIdentity(rule.Keyless)
	}
	return signer, err
}

func (c *claim) readBundle(content []byte) error {
	var b bundle.Bundle
	if err := b.UnmarshalJSON(content); err != nil {
		return malformed(err)
	}
	c.bundle = b.Bundle
	if b.GetDsseEnvelope() == nil {
		return nil // it signs the manifest's bytes themselves
	}
	envelope, err := b.Envelope()
	if err != nil {
		return malformed(err)
	}
	statement, err := envelope.Statement()
	if err != nil {
		return malformed(err)
	}
	if statement.GetPredicateType() != signPredicate {
		return errAttestation
	}
	var named string
	for _, subject := range statement.GetSubject() {
		named = subject.GetDigest()[c.subject.Algorithm().String()]
		if named == c.subject.Encoded() {
			return nil
		}
	}
	return forAnother(digest.NewDigestFromEncoded(c.subject.Algorithm(), named))
}

func (c *claim) hasCertificate() bool {
	return c.bundle.GetVerificationMaterial().GetPublicKey() == nil
}

// artifact is what the signature must be over.
func (c *claim) artifact() verify.ArtifactPolicyOption {
	if c.payload != nil {
		return verify.WithArtifact(bytes.NewReader(c.payload))
	}
	sum, _ := hex.DecodeString(c.subject.Encoded()) // the digest is a valid one
	return verify.WithArtifactDigest(c.subject.Algorithm().String(), sum)
}

// These quote what a stranger has written, so they bound it too.

func malformed(cause error) error {
	return fmt.Errorf("a signature is malformed: %.200q", cause.Error())
}

func forAnother(named digest.Digest) error {
	return fmt.Errorf("a signature is for another digest, %.140q", named.String())
}
