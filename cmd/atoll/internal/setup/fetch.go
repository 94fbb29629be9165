package setup

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// Limits on asking for a site, since the URL may lead to any server.
const (
	fetchTime   = 30 * time.Second
	maxSiteSize = 8 << 20
)

// Remote is a running Atoll, and the way in.
type Remote struct {
	Address config.Address

	// CA is the only one to trust. Without it, the system's are, and then the server's own.
	CA []byte

	Username, Password string
}

// FromURL is [Render] for a running Atoll. The address by which that was reached is known
// to work, so it is the default where the client can use it.
func FromURL(ctx context.Context, target Target, remote Remote, opts Options) (*Result, error) {
	site, verified, err := fetch(ctx, remote)
	if err != nil {
		return nil, err
	}
	if !verified && remote.CA != nil && !remote.vouchesFor(site.CA) {
		return nil, fmt.Errorf("%s has another CA than the one in --ca-file; check the URL and the file", remote.Address)
	}
	reached, err := target.chooseAddress(site, remote.Address.String())
	if err != nil {
		reached, err = target.chooseAddress(site, remote.Address.Host)
	}
	listed := err == nil
	if opts.Address == "" && listed && (target.runs == onWorkstation || !naming.Loopback(reached.Host)) {
		opts.Address = reached.String()
	}
	result, err := Render(target.Name, site, opts)
	if err != nil {
		return nil, err
	}
	if opts.Address == "" && !listed {
		result.Warnings = append(result.Warnings, fmt.Sprintf("%s is not among Atoll's addresses, so this leads to %s; if clients cannot reach that, add theirs to addresses", remote.Address, result.Address))
	}
	if !verified && remote.CA == nil && site.CA != "" && strings.HasPrefix(result.Address, "https:") {
		result.Warnings = append(result.Warnings, unverifiedCAWarning("CA", site.CA, "DATA/tls/ca.crt", "pass that file as --ca-file"))
	}
	if via, _ := target.chooseVia(site, opts.Via); !verified && via != ViaAddress { // Render has checked the choice
		result.Warnings = append(result.Warnings, unverifiedCAWarning("transparent CA", site.Transparent.CA, "transparent-ca.crt", "use Atoll's https URL with --ca-file"))
	}
	return result, nil
}

// unverifiedCAWarning tells the user how to check a CA that anyone on the way could have replaced.
func unverifiedCAWarning(name, ca, file, otherwise string) string {
	certs, _ := parseCA(ca) // the site has been checked
	return fmt.Sprintf("Atoll's %s came over a connection that nothing vouches for. Its SHA-256 fingerprint is %s; "+
		"compare that with what openssl x509 -noout -fingerprint -sha256 -in %s prints on Atoll's machine, or %s", name, fingerprints(certs), file, otherwise)
}

// vouchesFor reports whether r.CA does so for each certificate in ca.
func (r Remote) vouchesFor(ca string) bool {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.CA)
	certs, _ := parseCA(ca) // the site has been checked
	return !slices.ContainsFunc(certs, func(cert *x509.Certificate) bool {
		_, err := cert.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny}})
		return err != nil
	})
}

// fetch asks for the site. verified means that TLS vouches for it.
func fetch(ctx context.Context, remote Remote) (site Site, verified bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTime)
	defer cancel()
	trust := &tls.Config{MinVersion: tls.VersionTLS12}
	if remote.CA != nil {
		trust.RootCAs = x509.NewCertPool()
		trust.RootCAs.AppendCertsFromPEM(remote.CA)
	}
	verified = remote.Address.Scheme == "https"
	site, err = remote.site(ctx, trust)
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown && remote.CA == nil {
		verified = false
		if remote.Password != "" {
			return site, false, fmt.Errorf("nothing vouches for the certificate of %s, so the password was not sent; pass a copy of Atoll's DATA/tls/ca.crt as --ca-file", remote.Address)
		}
		site, err = remote.site(ctx, &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: true})
	}
	return site, verified, err
}

func (r Remote) site(ctx context.Context, trust *tls.Config) (site Site, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.Address.String()+"/api/v1/setup", nil)
	if err != nil {
		return site, err
	}
	if r.Username != "" {
		request.SetBasicAuth(r.Username, r.Password)
	}
	// A transport follows no redirect, which could lead from HTTPS to anywhere.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return site, fmt.Errorf("cannot ask %s: %w; atoll doctor %[1]s says more", r.Address, err)
	}
	defer response.Body.Close()
	if err := r.refusal(response); err != nil {
		return site, err
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxSiteSize+1))
	switch {
	case err != nil:
		return site, fmt.Errorf("%s broke off its answer (%w); run this again", r.Address, err)
	case len(body) > maxSiteSize:
		err = fmt.Errorf("it is larger than %d MiB", maxSiteSize>>20)
	case json.Unmarshal(body, &site) != nil:
		err = errors.New("it is not the JSON that Atoll sends")
	default:
		err = site.check()
	}
	if err != nil {
		return Site{}, fmt.Errorf("the answer of %s is refused: %w; check that this is Atoll's URL", r.Address, err)
	}
	return site, nil
}

func (r Remote) refusal(response *http.Response) error {
	switch status := response.StatusCode; {
	case status == http.StatusOK:
		return nil
	case status == http.StatusUnauthorized && r.Username == "":
		return fmt.Errorf("%s needs a login; pass --username and --password-stdin, or run this with Atoll's config in place of its URL", r.Address)
	case status == http.StatusUnauthorized:
		return fmt.Errorf("%s does not accept the login of %q; check the name and the password", r.Address, r.Username)
	case status/100 == 3:
		return fmt.Errorf("%s redirects to %.200q; if that is Atoll, give its address", r.Address, response.Header.Get("Location"))
	default:
		return fmt.Errorf("%s answers %d for /api/v1/setup; check that it is an Atoll, and as new as this one", r.Address, status)
	}
}
