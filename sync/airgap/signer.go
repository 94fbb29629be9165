package airgap

import (
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

// Signer says who signed a bundle.
type Signer struct {
	State SignerState `json:"state"`
	// Key is the SHA-256 of a trusted public key in DER form, and KeyFile where the config has it.
	Key     digest.Digest `json:"key,omitempty"`
	KeyFile string        `json:"keyFile,omitempty"`
}

// SignerState says whether a file is signed, and by a key of trustedKeys.
type SignerState string

// The states.
const (
	Unsigned  SignerState = "unsigned"
	Untrusted SignerState = "untrusted"
	Trusted   SignerState = "trusted"
)

func signerOf(identity bundle.Identity, cfg *config.Config) Signer {
	if !identity.Signed {
		return Signer{State: Unsigned}
	}
	if identity.Signer == nil {
		return Signer{State: Untrusted}
	}
	signer := Signer{State: Trusted, Key: config.PublicKey{Key: identity.Signer}.Fingerprint()}
	for _, key := range cfg.TrustedKeys {
		if key.Fingerprint() == signer.Key {
			signer.KeyFile = key.File
		}
	}
	return signer
}
