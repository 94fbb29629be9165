package certs

import (
	"crypto"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// TransparentKeyName is the file of the key of the CA for upstreams' names.
const TransparentKeyName = "transparent-ca.key"

const transparentName = "Atoll transparent CA"

// noName is permitted where no real name is, since an empty list would permit all:
// https://www.rfc-editor.org/rfc/rfc6761#section-6.4
const noName = "invalid"

var everyIP = []*net.IPNet{
	{IP: make(net.IP, net.IPv4len), Mask: make(net.IPMask, net.IPv4len)},
	{IP: make(net.IP, net.IPv6len), Mask: make(net.IPMask, net.IPv6len)},
}

// TransparentKey returns that key as PEM. It makes one if dir has none, so the caller must be the only writer of dir.
func TransparentKey(dir string) ([]byte, error) {
	file := filepath.Join(dir, TransparentKeyName)
	if missing(file) {
		if err := writeCAKey(file); err != nil {
			return nil, fmt.Errorf("cannot make the transparent CA in %s: %w; make the folder writable", dir, err)
		}
	}
	key, err := os.ReadFile(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read the transparent CA: %w; run Atoll as the user who owns it", err)
	}
	return key, nil
}

// Transparent is the CA for upstreams' names. It is safe for concurrent use.
type Transparent struct {
	issuer pair // its certificate is a template, with no constraints yet

	mu      sync.Mutex
	servers map[string]*Source
}

// NewTransparent returns the CA that has the key from [TransparentKey].
func NewTransparent(keyPEM []byte) (*Transparent, error) {
	var key crypto.Signer
	if block, _ := pem.Decode(keyPEM); block != nil {
		key, _ = parseKey(block.Bytes).(crypto.Signer)
	}
	if key == nil {
		return nil, errors.New(TransparentKeyName + " holds no key; restore it from a backup, or remove it for a new CA, which every client must then trust anew")
	}
	template, err := caTemplate(transparentName, key)
	if err != nil {
		return nil, err
	}
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	return &Transparent{issuer: pair{chain: []*x509.Certificate{template}, key: key}, servers: map[string]*Source{}}, nil
}

// CA returns the CA's certificate as PEM, constrained to these host names and IP addresses. Equal arguments
// give equal bytes. One for fewer names goes on verifying those, since all have one key and one subject.
func (t *Transparent) CA(hosts []string) ([]byte, error) {
	names, err := parseNames(hosts)
	if err != nil {
		return nil, err
	}
	template := *t.issuer.chain[0]
	constrain(&template, names)
	sum := sha256.Sum256(fmt.Append(nil, hosts))
	template.SerialNumber = new(big.Int).SetBytes(sum[:16])
	// With no source of randomness, ECDSA signs by RFC 6979.
	return selfSign(nil, &template, t.issuer.key)
}

// constrain follows https://www.rfc-editor.org/rfc/rfc5280#section-4.2.1.10, where a kind of name
// that is not mentioned is free.
func constrain(ca *x509.Certificate, names altNames) {
	ca.PermittedDNSDomainsCritical = true
	ca.PermittedDNSDomains = names.dns
	if len(names.dns) == 0 {
		ca.PermittedDNSDomains = []string{noName}
	}
	for _, ip := range names.ips {
		ca.PermittedIPRanges = append(ca.PermittedIPRanges, &net.IPNet{IP: ip, Mask: net.CIDRMask(8*len(ip), 8*len(ip))})
	}
	if len(names.ips) == 0 {
		ca.ExcludedIPRanges = everyIP
	}
}

// Certificate returns a server's certificate for one host name or IP address. A second name
// in it would fail at a client whose copy of the CA lacks that.
func (t *Transparent) Certificate(host string) (*tls.Certificate, error) {
	server, err := t.server(host)
	if err != nil {
		return nil, err
	}
	return server.GetCertificate(nil)
}

func (t *Transparent) server(host string) (*Source, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if server := t.servers[host]; server != nil {
		return server, nil
	}
	names, err := parseNames([]string{host})
	if err != nil {
		return nil, err
	}
	server, err := newSource(t.issuer, names)
	if err == nil {
		t.servers[host] = server
	}
	return server, err
}

// ConstrainedTo reports whether ca has the constraints that [Transparent.CA] gives it for hosts.
func ConstrainedTo(ca *x509.Certificate, hosts []string) bool {
	names, err := parseNames(hosts)
	var want x509.Certificate
	constrain(&want, names)
	sameRange := func(a, b *net.IPNet) bool { return a.String() == b.String() }
	return err == nil && slices.Equal(ca.PermittedDNSDomains, want.PermittedDNSDomains) &&
		slices.EqualFunc(ca.PermittedIPRanges, want.PermittedIPRanges, sameRange) &&
		slices.EqualFunc(ca.ExcludedIPRanges, want.ExcludedIPRanges, sameRange)
}

// FromTransparentCA reports whether a certificate says that some Atoll's transparent CA issued it.
func FromTransparentCA(cert *x509.Certificate) bool {
	return strings.HasPrefix(cert.Issuer.CommonName, transparentName)
}
