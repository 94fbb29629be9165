package certs

import (
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
)

const (
	certificateBlock = "CERTIFICATE"
	keyBlock         = "PRIVATE KEY"
)

// pair is a key with its certificate, followed by that certificate's issuers.
type pair struct {
	chain []*x509.Certificate
	key   crypto.Signer
}

func (p pair) certificate() *tls.Certificate {
	cert := &tls.Certificate{PrivateKey: p.key, Leaf: p.chain[0]}
	for _, c := range p.chain {
		cert.Certificate = append(cert.Certificate, c.Raw)
	}
	return cert
}

// encode returns the certificates and then the key, as PEM.
func (p pair) encode() ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(p.key)
	return append(encodeCerts(p.chain...), pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: der})...), err
}

func badFile(file, cause, remedy string) error {
	return &problem.Error{Text: file + " " + cause, Remedy: remedy}
}

// readPair finds the key's certificate wherever it stands in certFile, since some
// CAs hand out their chains root first.
func readPair(certFile, keyFile string) (pair, error) {
	certs, err := readCerts(certFile)
	if err != nil {
		return pair{}, err
	}
	key, err := readKey(keyFile)
	if err != nil {
		return pair{}, err
	}
	public, ok := key.Public().(interface{ Equal(crypto.PublicKey) bool })
	i := slices.IndexFunc(certs, func(c *x509.Certificate) bool { return ok && public.Equal(c.PublicKey) })
	if i < 0 {
		return pair{}, badFile(keyFile, "does not match the certificate in "+certFile, "use the key that the certificate was issued for")
	}
	return pair{chain: slices.Concat(certs[i:i+1], certs[:i], certs[i+1:]), key: key}, nil
}

func readCerts(file string) ([]*x509.Certificate, error) {
	blocks, err := readPEM(file)
	if err != nil {
		return nil, err
	}
	var certs []*x509.Certificate
	for _, block := range blocks {
		if block.Type != certificateBlock {
			continue
		}
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, badFile(file, fmt.Sprintf("holds a certificate that cannot be read (%v)", err), "get a new copy from its issuer")
		}
		certs = append(certs, cert)
	}
	switch {
	case len(certs) > 0:
		return certs, nil
	case slices.ContainsFunc(blocks, isKey):
		return nil, badFile(file, "holds a private key and no certificate", "check that certFile and keyFile are not swapped")
	default:
		return nil, badFile(file, "holds a "+blocks[0].Type+" and no certificate", "name the file with the issued certificate in certFile")
	}
}

func readKey(file string) (crypto.Signer, error) {
	blocks, err := readPEM(file)
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(blocks, isKey)
	if i < 0 {
		return nil, badFile(file, "holds a "+blocks[0].Type+" and no private key", "name the file with the private key in keyFile")
	}
	block := blocks[i]
	if strings.Contains(block.Type+block.Headers["Proc-Type"], "ENCRYPTED") {
		return nil, badFile(file, "holds an encrypted key", "decrypt it with: openssl pkey -in "+file+" -out plain.key")
	}
	key, ok := parseKey(block.Bytes).(crypto.Signer)
	if !ok {
		return nil, badFile(file, "holds a key that cannot be read", "use an RSA, ECDSA or Ed25519 key in PKCS #8, PKCS #1 or SEC 1 form")
	}
	return key, nil
}

func isKey(block *pem.Block) bool { return strings.HasSuffix(block.Type, keyBlock) }

// parseKey tries every form, as crypto/tls does, since tools mislabel their PEM blocks.
func parseKey(der []byte) crypto.PrivateKey {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key
	}
	return nil
}

// readPEM returns at least one block.
func readPEM(file string) (blocks []*pem.Block, err error) {
	text, err := config.ReadPEM(file)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		blocks = append(blocks, block)
	}
	return blocks, err
}

func encodeCerts(certs ...*x509.Certificate) []byte {
	var text []byte
	for _, cert := range certs {
		text = append(text, pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: cert.Raw})...)
	}
	return text
}
