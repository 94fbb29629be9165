package config

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"regexp"
)

var (
	pemBegin = []byte("-----BEGIN ")

	// Blocks are indented where they were copied from YAML.
	lineMargin = regexp.MustCompile(`(?m)^[\t\p{Zs}]+|[\t\p{Zs}]+$`)
)

// ReadPEM reads a file of certificates or keys as [ReadText] does, and returns its
// blocks in the plain form that Go's parsers take. Those pass over a damaged block in
// silence; here that, or a file with no block, is an [*Error].
func ReadPEM(path string) ([]byte, error) {
	text, err := decodeFile(path)
	if err != nil {
		return nil, err
	}
	return plainPEM(path, text)
}

func plainPEM(path string, text []byte) (plain []byte, err error) {
	text = lineMargin.ReplaceAll(text, nil)
	parts := bytes.Split(text, pemBegin)
	offset := len(parts[0])
	for _, part := range parts[1:] {
		whole := text[offset:][:len(pemBegin)+len(part)]
		block, rest := pem.Decode(whole)
		if block == nil {
			return nil, positionOf(path, text, offset).refuse("this PEM block is cut short or damaged", "copy it again, with BEGIN and END on lines of their own")
		}
		plain = append(append(plain, bytes.TrimSpace(whole[:len(whole)-len(rest)])...), '\n')
		offset += len(whole)
	}
	switch file := (Position{File: path}); {
	case len(plain) > 0:
		return plain, nil
	case len(bytes.TrimSpace(text)) == 0:
		return nil, file.refuse("the file is empty", "put the PEM text in it")
	case text[0] == 0x30: // an ASN.1 SEQUENCE
		return nil, file.refuse("the file is DER or PKCS #12, not PEM", "convert it with openssl x509 -inform DER, openssl pkey -inform DER or openssl pkcs12 -nodes")
	default:
		return nil, file.refuse("the file is not PEM", `it needs a block that starts with "-----BEGIN", in UTF-8`)
	}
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
		l.cfg.KeyFiles = append(l.cfg.KeyFiles, path)
		return nil
	default:
		return file.errorf("the file holds no Ed25519, ECDSA or RSA public key; make one from the signing key with openssl pkey -in KEY -pubout")
	}
}
