package config

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"regexp"

	"github.com/opencontainers/go-digest"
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
	key, err := parsePublicKey(path, text, "openssl pkey -in KEY -pubout")
	l.cfg.TrustedKeys = append(l.cfg.TrustedKeys, key)
	l.cfg.KeyFiles = append(l.cfg.KeyFiles, path)
	return err
}

// parsePublicKey reads a file of one key. command makes such a file from a private key.
func parsePublicKey(path string, text []byte, command string) (crypto.PublicKey, error) {
	text, err := plainPEM(path, text)
	if err != nil {
		return nil, err
	}
	file := Position{File: path}
	block, rest := pem.Decode(text)
	if bytes.Contains(text, []byte("PRIVATE KEY-----")) {
		return nil, file.errorf("the file holds a private key, which should stay with the signer; name its public key, from %s", command)
	}
	if len(rest) > 0 {
		return nil, file.errorf("the file holds several keys; list each in a file of its own")
	}
	switch key, _ := x509.ParsePKIXPublicKey(block.Bytes); key.(type) {
	case ed25519.PublicKey, *ecdsa.PublicKey, *rsa.PublicKey:
		return key, nil
	default:
		return nil, file.errorf("the file holds no Ed25519, ECDSA or RSA public key; make one from the signing key with %s", command)
	}
}

// Fingerprint returns the SHA-256 of a public key of the config, in DER form.
func Fingerprint(key crypto.PublicKey) digest.Digest {
	der, _ := x509.MarshalPKIXPublicKey(key) // it was parsed from that form
	return digest.FromBytes(der)
}
