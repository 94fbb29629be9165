package upstream

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// pki is one server's CA, and what it issued to both ends of a connection.
type pki struct {
	server, client            *tls.Config
	caFile, certFile, keyFile string
}

// CAFile returns a PEM file that holds the server's CA.
func (s *Server) CAFile() string {
	s.t.Helper()
	return s.requirePKI().caFile
}

// ClientCertFiles returns PEM files that hold a certificate that the server
// accepts, and its key.
func (s *Server) ClientCertFiles() (certFile, keyFile string) {
	s.t.Helper()
	p := s.requirePKI()
	return p.certFile, p.keyFile
}

func (s *Server) requirePKI() *pki {
	s.t.Helper()
	if s.pki == nil {
		s.t.Fatal("this upstream speaks plain HTTP and has no certificates; start it with StartTLS")
	}
	return s.pki
}

func newPKI(t testing.TB, clientAuth tls.ClientAuthType) *pki {
	t.Helper()
	ca := issue(nil, &x509.Certificate{
		Subject:               pkix.Name{CommonName: "upstream CA"},
		IsCA:                  true,
		BasicConstraintsValid: true,
		KeyUsage:              x509.KeyUsageCertSign,
	})
	server := issue(&ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "upstream"},
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	})
	client := issue(&ca, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "client"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	pool := x509.NewCertPool()
	pool.AddCert(ca.Leaf)
	return &pki{
		server:   &tls.Config{Certificates: []tls.Certificate{server}, ClientCAs: pool, ClientAuth: clientAuth},
		client:   &tls.Config{Certificates: []tls.Certificate{client}, RootCAs: pool},
		caFile:   writePEM(t, "ca.crt", "CERTIFICATE", ca.Leaf.Raw),
		certFile: writePEM(t, "client.crt", "CERTIFICATE", client.Leaf.Raw),
		keyFile:  writePEM(t, "client.key", "PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(client.PrivateKey))),
	}
}

// issue makes a key and a certificate, which signs itself if issuer is nil.
func issue(issuer *tls.Certificate, template *x509.Certificate) tls.Certificate {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	template.NotBefore = time.Now().Add(-time.Hour)
	template.NotAfter = time.Now().Add(24 * time.Hour)
	der := must(x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey))
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: must(x509.ParseCertificate(der))}
}

func writePEM(t testing.TB, name, blockType string, der []byte) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: blockType, Bytes: der}), 0o600); err != nil {
		t.Fatal(err)
	}
	return file
}
