package bundle

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"errors"
	"fmt"

	"k8s.io/client-go/util/keyutil"
)

var errNoPrivateKey = errors.New("it holds no private key of Ed25519, ECDSA or RSA in PEM form; make one with openssl genpkey -algorithm ed25519")

// ParseSigningKey returns the first private key in a PEM file.
func ParseSigningKey(file []byte) (crypto.Signer, error) {
	key, _ := keyutil.ParsePrivateKeyPEM(file) // its error leaves out Ed25519
	if signer, ok := key.(crypto.Signer); ok {
		return signer, nil
	}
	if bytes.Contains(file, []byte("ENCRYPTED")) {
		return nil, errors.New("the key has a password; write a copy without one with openssl pkey")
	}
	return nil, errNoPrivateKey
}

// sign gives the same signature each time: with no source of randomness, ECDSA follows RFC 6979.
func sign(key crypto.Signer, record []byte) ([]byte, error) {
	hash := crypto.SHA256
	if _, whole := key.(ed25519.PrivateKey); whole {
		hash = 0
	}
	signature, err := crypto.SignMessage(key, nil, record, hash)
	if err != nil {
		return nil, fmt.Errorf("the key cannot sign (%w); make another with openssl genpkey -algorithm ed25519", err)
	}
	return signature, nil
}
