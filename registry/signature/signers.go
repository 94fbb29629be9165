package signature

import (
	"crypto"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/fulcio/certificate"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	sigstore "github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/options"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/graph"
)

// anyKey is the material of a signature that does not say whose it is.
func anyKey() *protobundle.VerificationMaterial {
	return &protobundle.VerificationMaterial{Content: &protobundle.VerificationMaterial_PublicKey{PublicKey: &protocommon.PublicKeyIdentifier{}}}
}

// byKey returns which of keys has made the signature. A key needs no log and no certificate.
func (c *claim) byKey(keys config.PublicKeys) (*graph.Signer, error) {
	bare, err := bundle.NewBundle(&protobundle.Bundle{MediaType: c.bundle.GetMediaType(), Content: c.bundle.GetContent(), VerificationMaterial: anyKey()})
	if err != nil {
		return nil, malformed(err)
	}
	for _, key := range keys {
		for _, scheme := range schemesOf(key.Key) {
			if c.verifiesWith(bare, scheme) {
				return &graph.Signer{Name: filepath.Base(key.File), Fingerprint: key.Fingerprint().String()}, nil
			}
		}
	}
	if c.hasCertificate() {
		return nil, errors.New("a signature is keyless, and the rule names no identity")
	}
	return nil, errors.New("a signature is by another key")
}

// schemesOf returns the ways in which cosign signs with a key. Version 2 hashes with SHA-256
// for any curve, and version 3 may hash for Ed25519 too.
func schemesOf(key crypto.PublicKey) (schemes []sigstore.Verifier) {
	if scheme, err := sigstore.LoadVerifier(key, crypto.SHA256); err == nil {
		schemes = append(schemes, scheme)
	}
	if scheme, err := sigstore.LoadDefaultVerifier(key, options.WithED25519ph()); err == nil {
		schemes = append(schemes, scheme)
	}
	return schemes
}

func (c *claim) verifiesWith(b *bundle.Bundle, scheme sigstore.Verifier) bool {
	material := root.NewTrustedPublicKeyMaterial(func(string) (root.TimeConstrainedVerifier, error) {
		return root.NewExpiringKey(scheme, time.Time{}, time.Time{}), nil
	})
	verifier, err := verify.NewVerifier(material, verify.WithNoObserverTimestamps())
	if err == nil {
		_, err = verifier.Verify(b, verify.NewPolicy(c.artifact(), verify.WithKey()))
	}
	return err == nil
}

// byIdentity returns whom the signature's certificate is for, if that is an allowed signer.
func (c *claim) byIdentity(allowed *config.Keyless) (*graph.Signer, error) {
	b, err := bundle.NewBundle(c.bundle)
	if err != nil {
		return nil, malformed(err)
	}
	verifier, err := verify.NewVerifier(allowed.TrustedRoot, proofsFor(allowed.TrustedRoot)...)
	if err != nil {
		return nil, err
	}
	identity := verify.CertificateIdentity{
		SubjectAlternativeName: verify.SubjectAlternativeNameMatcher{Regexp: *allowed.Identity},
		Issuer:                 verify.IssuerMatcher{Issuer: allowed.Issuer},
	}
	result, err := verifier.Verify(b, verify.NewPolicy(c.artifact(), verify.WithCertificateIdentity(identity)))
	if _, other := errors.AsType[*verify.ErrNoMatchingCertificateIdentity](err); other {
		return nil, byAnother(b)
	} else if err != nil {
		return nil, fmt.Errorf("a keyless signature does not verify against the trusted root: %.200q", err.Error())
	}
	summary := result.Signature.Certificate
	return &graph.Signer{Name: summary.SubjectAlternativeName, Issuer: summary.Issuer}, nil
}

// proofsFor asks for a proof from each kind of log that a trusted root has, and for a time of signing.
func proofsFor(trusted *root.TrustedRoot) []verify.VerifierOption {
	proofs := []verify.VerifierOption{verify.WithObserverTimestamps(1)}
	if len(trusted.RekorLogs()) > 0 {
		proofs = append(proofs, verify.WithTransparencyLog(1))
	}
	if len(trusted.CTLogs()) > 0 {
		proofs = append(proofs, verify.WithSignedCertificateTimestamps(1))
	}
	return proofs
}

// byAnother names the signer of a bundle that has verified in all else.
func byAnother(b *bundle.Bundle) error {
	content, err := b.VerificationContent()
	if err != nil {
		return malformed(err)
	}
	summary, err := certificate.SummarizeCertificate(content.Certificate())
	if err != nil {
		return malformed(err)
	}
	return fmt.Errorf("a signature is by %.300q of %.200q", summary.SubjectAlternativeName, summary.Issuer)
}
