package bundle

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"slices"

	"github.com/opencontainers/go-digest"
)

// Identity says which bundle a file is, and who signed it. It is zero for any other kind of file.
type Identity struct {
	// Digest is that of the record, which reaches all else. Signing, splitting and compressing leave it the same.
	Digest digest.Digest
	// Signed means that it has a signature. That does not name its key, so Signer is nil unless a trusted key made it.
	Signed bool
	Signer crypto.PublicKey
}

// UntrustedError refuses a file that no trusted key has signed.
type UntrustedError struct{ Identity }

func (e UntrustedError) Error() string {
	switch {
	case e.Digest == "":
		return "it is not a signed bundle, and trustedKeys allows nothing else; import it into an Atoll outside, and export that with --sign"
	case !e.Signed:
		return "it is not signed, and trustedKeys is set; export it again with --sign"
	default:
		return "none of trustedKeys signed it, or it was altered since; export it again with a trusted key, or add its key to trustedKeys"
	}
}

// identify returns an [UntrustedError] unless a key of each trusted set has signed the record.
func (r Reader) identify(record, signature []byte) (Identity, error) {
	identity := Identity{Digest: digest.FromBytes(record), Signed: signature != nil}
	var signer crypto.PublicKey
	for _, keys := range r.Trusted {
		i := slices.IndexFunc(keys, func(key crypto.PublicKey) bool { return signedBy(key, record, signature) })
		if i < 0 {
			return identity, UntrustedError{identity}
		}
		signer = keys[i]
	}
	identity.Signer = signer
	return identity, nil
}

func signedBy(key crypto.PublicKey, record, signature []byte) bool {
	sum := sha256.Sum256(record)
	switch key := key.(type) {
	case ed25519.PublicKey:
		return ed25519.Verify(key, record, signature)
	case *ecdsa.PublicKey:
		return ecdsa.VerifyASN1(key, sum[:], signature)
	case *rsa.PublicKey:
		return rsa.VerifyPKCS1v15(key, crypto.SHA256, sum[:], signature) == nil
	default:
		return false
	}
}
