package certs

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/idna"
)

// backdate and lifetime together stay under the 398 days that the strictest
// clients allow: https://support.apple.com/102028
const (
	day         = 24 * time.Hour
	backdate    = 30 * day // for clients whose clock is behind
	lifetime    = 365 * day
	renewBefore = 120 * day
)

// hostName allows "_", which Docker Compose puts in names.
var hostName = regexp.MustCompile(`^(\*\.)?[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// altNames are the names that a certificate is valid for.
type altNames struct {
	dns []string
	ips []net.IP
}

func parseNames(hosts []string) (altNames, error) {
	var names altNames
	for _, host := range hosts {
		if addr, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil {
			if ip := net.IP(addr.AsSlice()); !slices.ContainsFunc(names.ips, ip.Equal) {
				names.ips = append(names.ips, ip)
			}
			continue
		}
		name, err := idna.ToASCII(strings.ToLower(strings.TrimSuffix(host, ".")))
		if err != nil || !hostName.MatchString(name) {
			return altNames{}, fmt.Errorf("cannot issue a certificate for %q: it is neither a host name nor an IP address; correct it in addresses", host)
		}
		if !slices.Contains(names.dns, name) {
			names.dns = append(names.dns, name)
		}
	}
	return names, nil
}

func needsRenewal(cert *x509.Certificate, now time.Time) bool {
	return now.Before(cert.NotBefore) || now.After(cert.NotAfter.Add(-renewBefore))
}

func issue(ca pair, names altNames, now time.Time) (*tls.Certificate, error) {
	key, err := newKey()
	if err != nil {
		return nil, err
	}
	id, err := keyID(key)
	if err != nil {
		return nil, err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:               pkix.Name{Organization: []string{"Atoll"}, CommonName: "Atoll server"},
		DNSNames:              names.dns,
		IPAddresses:           names.ips,
		NotBefore:             now.Add(-backdate),
		NotAfter:              now.Add(lifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true,
		SubjectKeyId:          id,
	}, ca.chain[0], key.Public(), ca.key)
	if err != nil {
		return nil, fmt.Errorf("cannot sign the server's certificate: %w", err)
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	return pair{chain: []*x509.Certificate{leaf}, key: key}.certificate(), nil
}

// newKey uses P-256, since browsers and macOS refuse Ed25519 certificates.
func newKey() (crypto.Signer, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// keyID makes a key identifier, which crypto/x509 does by itself only for a CA:
// https://www.rfc-editor.org/rfc/rfc7093#section-2
func keyID(key crypto.Signer) ([]byte, error) {
	der, err := x509.MarshalPKIXPublicKey(key.Public())
	if err != nil {
		return nil, err
	}
	sum := sha256.Sum256(der)
	return sum[:20], nil
}
