package config

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
)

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
	text, err := plainPEM(path, text)
	if err != nil {
		return err
	}
	file := Position{File: path}
	block, rest := pem.Decode(text)
	if bytes.Contains(text, []byte("PRIVATE KEY-----")) {
		return file.errorf("the file holds a private key, which should stay with the exporter; name its public key, from openssl pkey -in KEY -pubout")
	}
	if len(rest) > 0 {
		return file.errorf("the file holds several keys; list each in a file of its own")
	}
	switch key, _ := x509.ParsePKIXPublicKey(block.Bytes); key.(type) {
	case ed25519.PublicKey, *ecdsa.PublicKey, *rsa.PublicKey:
		l.cfg.TrustedKeys = append(l.cfg.TrustedKeys, key)
		return nil
	default:
		return file.errorf("the file holds no Ed25519, ECDSA or RSA public key; make one from the signing key with openssl pkey -in KEY -pubout")
	}
}
