package certs

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// material is a certificate and its CA, each with its key, in PEM.
type material struct{ cert, key, ca, caKey []byte }

func newMaterial(t *testing.T) material {
	dir := t.TempDir()
	s := must(Own(dir, nil))
	return material{
		cert:  encodeCerts(s.current.Leaf),
		key:   block("EC PRIVATE KEY", must(x509.MarshalECPrivateKey(s.current.PrivateKey.(*ecdsa.PrivateKey)))),
		ca:    s.CA(),
		caKey: must(os.ReadFile(filepath.Join(dir, caKeyName))),
	}
}

func block(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

func der(text []byte) []byte {
	b, _ := pem.Decode(text)
	return b.Bytes
}

func load(t *testing.T, cert, key []byte) (*Source, error) {
	dir := t.TempDir()
	return Files(write(t, filepath.Join(dir, "tls.crt"), cert), write(t, filepath.Join(dir, "tls.key"), key))
}

func TestFilesServesTheChainAndOffersItsIssuers(t *testing.T) {
	m := newMaterial(t)
	chain := slices.Concat(m.cert, m.ca)
	notepad := func(text []byte) []byte {
		return append([]byte("\uFEFF"), bytes.ReplaceAll(text, []byte("\n"), []byte("\r\n"))...)
	}
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	template := &x509.Certificate{Subject: pkix.Name{CommonName: "atoll"}}
	self := block(certificateBlock, must(x509.CreateCertificate(rand.Reader, template, template, rsaKey.Public(), rsaKey)))
	for _, c := range []struct {
		name                  string
		cert, key, served, ca []byte
	}{
		{"no issuer", m.cert, m.key, m.cert, nil},
		{"chain", chain, m.key, chain, m.ca},
		{"root first", slices.Concat(m.ca, m.cert), m.key, chain, m.ca},
		{"all in one file", slices.Concat(m.key, chain), slices.Concat(chain, m.key), chain, m.ca},
		{"BOM and CRLF", slices.Concat(notepad(m.cert), notepad(m.ca)), notepad(m.key), chain, m.ca},
		{"EC parameters first", m.cert, slices.Concat(block("EC PARAMETERS", []byte{6}), m.key), m.cert, nil},
		{"self-signed RSA", self, block("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey)), self, self},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := must(load(t, c.cert, c.key))
			var served []byte
			for _, raw := range must(s.GetCertificate(nil)).Certificate {
				served = append(served, block(certificateBlock, raw)...)
			}
			if !bytes.Equal(served, c.served) {
				t.Errorf("served\n%s", served)
			}
			if ca := s.CA(); !bytes.Equal(ca, c.ca) || (ca == nil) != (c.ca == nil) {
				t.Errorf("the CA is %q", ca)
			}
		})
	}
}

func TestFilesNamesTheFileAndTheCause(t *testing.T) {
	m := newMaterial(t)
	legacy := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Headers: map[string]string{"Proc-Type": "4,ENCRYPTED"}, Bytes: []byte{1}})
	for _, c := range []struct {
		cert, key []byte
		want      string
	}{
		{m.key, m.cert, "tls.crt holds a private key and no certificate; check that certFile and keyFile are not swapped"},
		{m.cert, m.cert, "tls.key holds a CERTIFICATE and no private key"},
		{block("CERTIFICATE REQUEST", []byte{1}), m.key, "tls.crt holds a CERTIFICATE REQUEST and no certificate"},
		{m.cert, m.caKey, "tls.key does not match the certificate in "},
		{m.cert, block("ENCRYPTED PRIVATE KEY", []byte{1}), "tls.key holds an encrypted key; decrypt it"},
		{m.cert, legacy, "tls.key holds an encrypted key"},
		{der(m.cert), m.key, "tls.crt: the file is DER or PKCS #12, not PEM; convert it with openssl x509"},
		{m.cert, der(m.key), "tls.key: the file is DER or PKCS #12"},
		{slices.Concat(m.cert, m.ca[:100]), m.key, "this PEM block is cut short"},
		{block(certificateBlock, []byte{1}), m.key, "tls.crt holds a certificate that cannot be read"},
		{m.cert, block("OPENSSH PRIVATE KEY", []byte{1}), "tls.key holds a key that cannot be read"},
		{nil, m.key, "tls.crt: the file is empty"},
		{[]byte("LS0tLS1CRUdJTi"), m.key, "tls.crt: the file is not PEM"},
	} {
		_, err := load(t, c.cert, c.key)
		wantError(t, err, c.want)
	}
	_, err := Files(filepath.Join(t.TempDir(), "absent.crt"), "")
	wantError(t, err, "absent.crt: no such file")
}
