package config

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"

	"github.com/opencontainers/go-digest"
)

// PublicKey is one that signs bundles, images or charts.
type PublicKey struct {
	File string
	Key  crypto.PublicKey
}

// Fingerprint returns the SHA-256 of the key in DER form.
func (k PublicKey) Fingerprint() digest.Digest {
	der, _ := x509.MarshalPKIXPublicKey(k.Key) // it was parsed from that form
	return digest.FromBytes(der)
}

// PublicKeys is a set of which any one will do.
type PublicKeys []PublicKey

// Keys returns them without their files.
func (ks PublicKeys) Keys() (keys []crypto.PublicKey) {
	for _, k := range ks {
		keys = append(keys, k.Key)
	}
	return keys
}

func (l *loader) trustedKeys(v value) error {
	if err := list(l.content(l.trustedKey))(v); err != nil {
		return err
	}
	if len(l.cfg.TrustedKeys) == 0 {
		return v.errorf("it lists no key, which would let anything be imported; name a public key's file, or remove trustedKeys")
	}
	return nil
}

func (l *loader) trustedKey(path string, text []byte) error {
	key, err := parsePublicKey(path, text, "openssl pkey -in KEY -pubout")
	l.cfg.TrustedKeys = append(l.cfg.TrustedKeys, key)
	return err
}

// parsePublicKey reads a file of one key. command makes such a file from a private key.
func parsePublicKey(path string, text []byte, command string) (PublicKey, error) {
	text, err := plainPEM(path, text)
	if err != nil {
		return PublicKey{}, err
	}
	file := Position{File: path}
	block, rest := pem.Decode(text)
	if bytes.Contains(text, []byte("PRIVATE KEY-----")) {
		return PublicKey{}, file.errorf("the file holds a private key, which should stay with the signer; name its public key, from %s", command)
	}
	if len(rest) > 0 {
		return PublicKey{}, file.errorf("the file holds several keys; list each in a file of its own")
	}
	switch key, _ := x509.ParsePKIXPublicKey(block.Bytes); key.(type) {
	case ed25519.PublicKey, *ecdsa.PublicKey, *rsa.PublicKey:
		return PublicKey{File: path, Key: key}, nil
	default:
		return PublicKey{}, file.errorf("the file holds no Ed25519, ECDSA or RSA public key; make one from the signing key with %s", command)
	}
}
