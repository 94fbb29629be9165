package graph

import (
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
)

// ErrUnverified matches the fault of something that no signature vouches for, though a rule asks for one.
var ErrUnverified error = problem.New(problem.Unverified, "no signature verifies")

// Signer is whose signature has met a rule of the config.
type Signer struct {
	// Rule is that rule's match.
	Rule string `json:"rule"`
	// Name is a key's file, a certificate's identity, or the user of a key in a keyring.
	Name        string `json:"name"`
	Issuer      string `json:"issuer,omitempty"`      // of a certificate
	Fingerprint string `json:"fingerprint,omitempty"` // of a key
	// Signed is the manifest that the signature is for, which may be an index above the one in question.
	Signed digest.Digest `json:"signed"`
	// Signature is the referrer that has the signature. A chart's provenance needs none.
	Signature digest.Digest `json:"signature,omitempty"`
}

func (s Signer) String() string {
	if s.Issuer != "" {
		return s.Name + " (" + s.Issuer + ")"
	}
	return s.Name + " (" + s.Fingerprint + ")"
}

// signs reports whether the edge leads to a signature without which its subject would not be served.
func (e *Edge) signs() bool {
	return e.Kind == Referrer && e.Digest != "" && slices.ContainsFunc(e.From.Signers, func(s Signer) bool { return s.Signature == e.Digest })
}
