package config

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/go-jose/go-jose/v4"
)

const (
	// maxIssuerKeys bounds the work for a token that names no key.
	maxIssuerKeys = 100
	minRSABits    = 2048

	keysFileRemedy = "save what the issuer's jwks_uri gives, as kubectl get --raw /openid/v1/jwks does, or its public keys in PEM"
	privateKeyText = "the file holds a private key, which should stay with the issuer"
	usableKeys     = "RSA of 2048 bits or more, ECDSA or Ed25519"
)

// IssuerKey is a public key that signs an issuer's tokens.
type IssuerKey struct {
	// ID and Algorithm are "" where the key does not say, as in PEM.
	ID, Algorithm string
	Key           crypto.PublicKey
}

// ParseJWKS returns the public signing keys in a JSON Web Key Set. It passes over
// all others, as https://www.rfc-editor.org/rfc/rfc7517#section-5 asks.
func ParseJWKS(text []byte) ([]IssuerKey, error) {
	keys, _, err := parseJWKS(text)
	return keys, err
}

func parseJWKS(text []byte) (keys []IssuerKey, others []jose.JSONWebKey, err error) {
	var set struct{ Keys []json.RawMessage }
	if json.Unmarshal(text, &set) != nil || set.Keys == nil {
		return nil, nil, errors.New(`is not a whole JSON Web Key Set, like {"keys": […]}`)
	}
	if len(set.Keys) > maxIssuerKeys {
		return nil, nil, fmt.Errorf("has more keys than the limit of %d", maxIssuerKeys)
	}
	for _, entry := range set.Keys {
		var key jose.JSONWebKey
		if key.UnmarshalJSON(entry) == nil && verifiesTokens(key.Key) && (key.Use == "" || key.Use == "sig") {
			keys = append(keys, IssuerKey{ID: key.KeyID, Algorithm: key.Algorithm, Key: key.Key})
		} else {
			others = append(others, key)
		}
	}
	return keys, others, nil
}

func verifiesTokens(key crypto.PublicKey) bool {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return key.N.BitLen() >= minRSABits
	case *ecdsa.PublicKey, ed25519.PublicKey:
		return true
	default:
		return false
	}
}

func (i *Issuer) readKeys(path string, text []byte) (err error) {
	i.KeysFile = path
	if bytes.Contains(text, pemBegin) {
		i.Keys, err = keysInPEM(path, text)
	} else {
		i.Keys, err = keysInJWKS(path, text)
	}
	return err
}

// keysInJWKS takes an empty set, or withdrawing the last key would leave the last good config in force, and the key with it.
func keysInJWKS(path string, text []byte) ([]IssuerKey, error) {
	if err := checkText(path, text); err != nil {
		return nil, err
	}
	file := Position{File: path}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, file.refuse("the file is empty", keysFileRemedy)
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(struct{}))); ok {
		return nil, positionOf(path, text, int(syntax.Offset)-1).refuse("the file is neither PEM nor JSON: "+syntax.Error(), keysFileRemedy)
	}
	keys, others, err := parseJWKS(text)
	if err != nil {
		return nil, file.refuse("the file "+err.Error(), keysFileRemedy)
	}
	for _, other := range others {
		if _, private := other.Key.(crypto.Signer); private {
			return nil, file.refuse(privateKeyText, keysFileRemedy)
		}
	}
	if len(keys) == 0 && len(others) > 0 {
		return nil, file.refuse("the file has no undamaged public signing key that is "+usableKeys, keysFileRemedy)
	}
	return keys, nil
}

func keysInPEM(path string, text []byte) (keys []IssuerKey, err error) {
	text, err = plainPEM(path, text)
	if err != nil {
		return nil, err
	}
	file := Position{File: path}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		key := publicKeyIn(block)
		switch {
		case strings.HasSuffix(block.Type, "PRIVATE KEY"):
			return nil, file.refuse(privateKeyText, "name its public key, from openssl pkey -in KEY -pubout")
		case !verifiesTokens(key):
			return nil, file.refuse(fmt.Sprintf("block %d is no public key that is %s", len(keys)+1, usableKeys), keysFileRemedy)
		case len(keys) == maxIssuerKeys:
			return nil, file.refuse(fmt.Sprintf("the file has more keys than the limit of %d", maxIssuerKeys), "remove those that sign no more")
		}
		keys = append(keys, IssuerKey{Key: key})
	}
	return keys, nil
}

// publicKeyIn takes the public forms that kube-apiserver's --service-account-key-file does. It returns nil for any other.
func publicKeyIn(block *pem.Block) crypto.PublicKey {
	if key, err := x509.ParsePKIXPublicKey(block.Bytes); err == nil {
		return key
	}
	if key, err := x509.ParsePKCS1PublicKey(block.Bytes); err == nil {
		return key
	}
	if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
		return certificate.PublicKey
	}
	return nil
}
