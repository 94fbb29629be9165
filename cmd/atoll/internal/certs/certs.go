// Package certs provides the server's TLS certificate, from Atoll's own CA or
// from the user's files.
package certs

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/atoll/atoll/config"
)

// Source holds a server certificate. It is safe for concurrent use.
type Source struct {
	ca    []*x509.Certificate
	issue func(now time.Time) (*tls.Certificate, error) // nil for the user's own pair

	mu      sync.Mutex
	current *tls.Certificate
}

// Own opens, or on first start makes, Atoll's CA in dir, and issues a certificate
// for loopback and the given host names or IP addresses. That certificate and its
// key exist only in memory. The caller must be the only writer of dir.
func Own(dir string, hosts []string) (*Source, error) {
	names, err := parseNames(slices.Concat([]string{"localhost", "127.0.0.1", "::1"}, hosts))
	if err != nil {
		return nil, err
	}
	ca, err := openCA(dir)
	if err != nil {
		return nil, err
	}
	return newSource(ca, names)
}

// newSource returns a source that has its certificates from ca.
func newSource(ca pair, names altNames) (source *Source, err error) {
	source = &Source{
		ca:    ca.chain,
		issue: func(now time.Time) (*tls.Certificate, error) { return issue(ca, names, now) },
	}
	source.current, err = source.issue(time.Now())
	if err != nil {
		return nil, err
	}
	return source, nil
}

// Files loads the user's own certificate, with any issuers, and its key. Both may
// be in one file. Dates are left for clients to judge, since this machine's clock
// may be the one that is wrong.
func Files(certFile, keyFile string) (*Source, error) {
	p, err := readPair(certFile, keyFile)
	if err != nil {
		return nil, err
	}
	issuers := p.chain[1:]
	if selfSigned(p.chain[0]) {
		issuers = p.chain[:1]
	}
	return &Source{ca: issuers, current: p.certificate()}, nil
}

// GetCertificate is for [tls.Config.GetCertificate]. It renews a certificate from
// Atoll's CA that is near its end, or that the clock has moved back before.
func (s *Source) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now := time.Now(); s.issue != nil && needsRenewal(s.current.Leaf, now) {
		renewed, err := s.issue(now)
		if err != nil {
			return nil, err
		}
		s.current = renewed
	}
	return s.current, nil
}

// CA returns the PEM certificates that a client should trust, and never a key:
// Atoll's CA, or the issuers in the user's chain, or the user's certificate if it
// is self-signed. It is nil if there are none.
func (s *Source) CA() []byte { return encodeCerts(s.ca...) }

// Chains returns the certificate that a client would get now, and those of [Source.CA].
func (s *Source) Chains() (server, ca []*x509.Certificate) {
	if current, err := s.GetCertificate(nil); err == nil {
		server = append(server, current.Leaf)
	}
	return server, s.ca
}

// selfSigned avoids CheckSignatureFrom, which refuses a signer that is no CA.
func selfSigned(cert *x509.Certificate) bool {
	return bytes.Equal(cert.RawIssuer, cert.RawSubject) &&
		cert.CheckSignature(cert.SignatureAlgorithm, cert.RawTBSCertificate, cert.Signature) == nil
}

// Dir returns the folder of Atoll's own CA in a data folder.
func Dir(data string) string { return filepath.Join(data, "tls") }

// CAFile returns the file of that CA's certificate.
func CAFile(data string) string { return filepath.Join(Dir(data), caCertName) }

// For returns the pair that cfg names under tls, or else [Own] for its addresses.
// data is the data folder in use, which a change of the config does not move.
func For(cfg *config.Config, data string) (*Source, error) {
	if cfg.TLS != (config.TLS{}) {
		source, err := Files(cfg.TLS.CertFile, cfg.TLS.KeyFile)
		if err != nil {
			return nil, &config.Error{Position: config.Position{File: cfg.File}, Problem: "tls: " + err.Error()}
		}
		return source, nil
	}
	var hosts []string
	for _, address := range cfg.Addresses {
		hosts = append(hosts, address.Hostname())
	}
	return Own(Dir(data), hosts)
}
