package bundle

import (
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
)

var errNoPrivateKey = errors.New("it holds no private key of Ed25519, ECDSA or RSA in PEM form; make one with openssl genpkey -algorithm ed25519")

// ParseSigningKey returns the first private key in a PEM file.
func ParseSigningKey(file []byte) (crypto.Signer, error) {
	for block, rest := pem.Decode(file); block != nil; block, rest = pem.Decode(rest) {
		var (
			key crypto.PrivateKey
			err error
		)
		switch {
		case strings.HasPrefix(block.Type, "ENCRYPTED "), block.Headers["DEK-Info"] != "":
			return nil, errors.New("the key has a password; write a copy without one with openssl pkey")
		case block.Type == "PRIVATE KEY":
			key, err = x509.ParsePKCS8PrivateKey(block.Bytes)
		case block.Type == "EC PRIVATE KEY":
			key, err = x509.ParseECPrivateKey(block.Bytes)
		case block.Type == "RSA PRIVATE KEY":
			key, err = x509.ParsePKCS1PrivateKey(block.Bytes)
		default:
			continue // such as the parameters that openssl ecparam puts first
		}
		if signer, ok := key.(crypto.Signer); ok && err == nil {
			return signer, nil
		}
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
