package setup

import (
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	certutil "k8s.io/client-go/util/cert"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// The most that a site may list. Each registry becomes a folder.
const (
	maxAddresses  = 100
	maxRegistries = 1000
)

// check refuses what no Atoll would say. A site may come from any server, and its
// words become file names, templates' input and commands.
func (s Site) check() error {
	switch {
	case len(s.Addresses) == 0:
		return errors.New("it has no address")
	case len(s.Addresses) > maxAddresses || len(s.Registries) > maxRegistries:
		return fmt.Errorf("it has more than %d addresses or %d registries", maxAddresses, maxRegistries)
	}
	for _, address := range s.Addresses {
		if _, err := config.ParseAddress(address); err != nil {
			return fmt.Errorf("%.100q is not an address", address)
		}
	}
	for _, host := range s.Registries {
		if !config.ValidHost(host) {
			return fmt.Errorf("%.100q is not a registry's host", host)
		}
	}
	for _, chart := range s.Charts {
		if !naming.Valid(chart.Name) || chart.Version != "" && !validVersion(chart.Version) {
			return fmt.Errorf("%.100q is not a chart's name and version", chart.Name+" "+chart.Version)
		}
	}
	_, err := parseCA(s.CA)
	return cmp.Or(err, checkTransparent(s.Transparent))
}

// parseCA reads certificates, with nothing before, between or after them.
func parseCA(text string) ([]*x509.Certificate, error) {
	certs, _ := certutil.ParseCertsPEM([]byte(text)) // what it cannot read is missing below
	plain, err := certutil.EncodeCertificates(certs...)
	if err != nil || string(plain) != text {
		return nil, errors.New("its CA is not PEM, or holds something other than certificates")
	}
	return certs, nil
}

// fingerprints returns the SHA-256 of each certificate, as openssl x509 -fingerprint spells it.
func fingerprints(certs []*x509.Certificate) string {
	var all []string
	for _, cert := range certs {
		all = append(all, strings.ReplaceAll(fmt.Sprintf("% X", sha256.Sum256(cert.Raw)), " ", ":"))
	}
	return strings.Join(all, " and ")
}
