package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/atoll/atoll/cmd/atoll/internal/certs"
	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/registry/parallel"
)

const parallelHosts = 16

const (
	trustRemedy = "give each client the CA from Atoll's /transparent-ca.crt, as atoll setup does"
	renewRemedy = "replace each client's copy with Atoll's /transparent-ca.crt of today, or run atoll setup again"
	loginRemedy = "put Atoll's login in the proxy's URL, as in http://USER:PASSWORD@HOST:PORT, or give it to the client for each host"
)

// transparent checks, if the target is an Atoll in that mode, the way from here to each host that it answers for.
func (e *exam) transparent(ctx context.Context) bool {
	var site setup.Site
	if e.target.path != "" || e.viaTransparent() || e.getJSON(ctx, "/api/v1/setup", "", &site) != nil || site.Transparent == nil {
		return true
	}
	hosts := site.Transparent.Hosts
	if len(hosts) == 0 {
		return e.add(checkTransparent.warns("it answers for no host yet").fix("sync or import something, or list hosts under transparent"))
	}
	published := x509.NewCertPool()
	published.AppendCertsFromPEM([]byte(site.Transparent.CA))
	e.add(e.asProxy(ctx, hosts, published))

	results := parallel.Map(parallelHosts, hosts, func(host string) hostResult {
		return e.tryHost(ctx, host, site.Addresses, published)
	})
	return e.add(e.summary(results)...)
}

// viaTransparent reports whether the target is an upstream's name, for which an Atoll answers.
func (e *exam) viaTransparent() bool { return e.chain != nil && certs.FromTransparentCA(e.chain[0]) }

// asProxy tries the target as a proxy, whatever this machine's settings are.
func (e *exam) asProxy(ctx context.Context, hosts []string, published *x509.CertPool) Finding {
	chain, _, err := e.ping(ctx, hosts[0], http.ProxyURL(e.target.url("")))
	if err == nil {
		err = verifyChain(chain, published)
	}
	if err != nil {
		return checkTransparent.warns("as a proxy, this address fails for %s (%v)", hosts[0], innermost(err)).
			fix("an ingress or a reverse proxy passes no CONNECT on, so give clients an address that leads to Atoll's own port")
	}
	return checkTransparent.passes("as a proxy, it answers for %s", listed(hosts))
}

// ping asks host for /v2/, whatever its certificate.
func (e *exam) ping(ctx context.Context, host string, proxy func(*http.Request) (*url.URL, error)) (chain []*x509.Certificate, status int, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "https://"+host+"/v2/", nil)
	if err != nil {
		return nil, 0, err
	}
	transport := e.transport(&tls.Config{InsecureSkipVerify: true})
	transport.Proxy = proxy
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, 0, err
	}
	defer response.Body.Close()
	return response.TLS.PeerCertificates, response.StatusCode, nil
}

// transparentDistrust is [exam.trust]'s failure for a certificate from the transparent CA.
func transparentDistrust(host string, err error) Finding {
	if outdatedCA(err) {
		return checkCertificate.fails("Atoll answers for %s, but the copy of its transparent CA here is from before that", host).fix(renewRemedy)
	}
	return checkCertificate.fails("Atoll answers for %s, but its transparent CA is not trusted here", host).fix(trustRemedy)
}

func outdatedCA(err error) bool {
	invalid, ok := errors.AsType[x509.CertificateInvalidError](err)
	return ok && invalid.Reason == x509.CANotAuthorizedForThisName
}

func listed(names []string) string {
	if len(names) > shownNames {
		names = append(slices.Clone(names[:shownNames-1]), fmt.Sprint(len(names)-shownNames+1, " more"))
	}
	return english.OxfordWordSeries(names, "and")
}
