package config

import (
	"bytes"
	"os"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/sigstore/sigstore-go/pkg/root"
)

const (
	trustedRootRemedy = "for Sigstore's public one, save what cosign trusted-root create --with-default-services prints"
	keyringRemedy     = "write one with gpg --export KEY > publisher.gpg"
)

func (r *SignatureRule) addKey(path string, text []byte) error {
	key, err := parsePublicKey(path, text, "cosign public-key --key KEY")
	r.Keys = append(r.Keys, key)
	return err
}

var armorBegin = []byte("-----BEGIN PGP ")

// readKeyringFile returns armored keys as any other text, and binary ones as they are.
func readKeyringFile(path string) ([]byte, error) {
	text, err := decodeFile(path)
	if err != nil || bytes.Contains(text, armorBegin) {
		return text, err
	}
	return os.ReadFile(path)
}

func (r *SignatureRule) addKeyring(path string, content []byte) error {
	keys, err := readKeyring(content)
	file := Position{File: path}
	switch {
	case bytes.Contains(content[:min(len(content), 12)], []byte("KBXf")):
		return file.refuse("the file is GnuPG's keybox, which Helm cannot read", keyringRemedy)
	case err != nil || len(keys) == 0:
		return file.refuse("the file is no keyring of OpenPGP public keys", keyringRemedy)
	}
	for _, key := range keys {
		if key.PrivateKey != nil {
			return file.refuse("the file holds a private key, which should stay with the publisher", keyringRemedy)
		}
	}
	r.Keyrings = append(r.Keyrings, keys...)
	return nil
}

// readKeyring takes binary keys, or any number of armored blocks, as a project's KEYS file has.
func readKeyring(content []byte) (keys openpgp.EntityList, err error) {
	blocks := bytes.Split(content, armorBegin)[1:]
	if len(blocks) == 0 {
		return openpgp.ReadKeyRing(bytes.NewReader(content))
	}
	for _, block := range blocks {
		block = lineMargin.ReplaceAll(append(bytes.Clone(armorBegin), block...), nil)
		more, err := openpgp.ReadArmoredKeyRing(bytes.NewReader(block))
		if err != nil {
			return nil, err
		}
		keys = append(keys, more...)
	}
	return keys, nil
}

func (k *Keyless) readTrustedRoot(path string, text []byte) (err error) {
	file := Position{File: path}
	k.TrustedRoot, err = root.NewTrustedRootFromJSON(text)
	switch {
	case err != nil:
		return file.refuse("the file is no Sigstore trusted root: "+err.Error(), trustedRootRemedy)
	case len(k.TrustedRoot.FulcioCertificateAuthorities()) == 0:
		return file.refuse("the trusted root has no certificate authority", trustedRootRemedy)
	case len(k.TrustedRoot.RekorLogs())+len(k.TrustedRoot.TimestampingAuthorities()) == 0:
		return file.refuse("the trusted root has no log and no timestamp authority, so nothing tells when a certificate was used", trustedRootRemedy)
	}
	return nil
}
