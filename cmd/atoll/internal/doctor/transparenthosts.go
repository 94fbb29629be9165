package doctor

import (
	"context"
	"crypto/x509"
	"net/http"
	"net/url"
	"slices"
)

// The ways by which an upstream's name leads to Atoll.
const (
	byProxy = "by the proxy"
	byDNS   = "by DNS"
)

// outcome is what a client on this machine meets under an upstream's name.
type outcome struct {
	way   string // "" if the name does not lead to Atoll
	fault hostFault
	cause string
}

type hostFault int

const (
	noFault hostFault = iota
	noAnswer
	otherServer
	untrusted
	oldCA
	noLogin
)

type hostResult struct {
	host string
	outcome
}

func (e *exam) tryHost(ctx context.Context, host string, addresses []string, published *x509.CertPool) hostResult {
	result := hostResult{host: host}
	result.way = e.wayTo(ctx, host, addresses)
	if result.way == "" {
		return result
	}
	chain, status, err := e.ping(ctx, host, http.ProxyFromEnvironment)
	if err != nil {
		result.fault = noAnswer
		result.cause = innermost(err).Error()
		return result
	}
	switch distrust := verifyChain(chain, e.roots); {
	case verifyChain(chain, published) != nil:
		result.fault = otherServer
	case outdatedCA(distrust):
		result.fault = oldCA
	case distrust != nil:
		result.fault = untrusted
	case status == http.StatusUnauthorized && result.way == byProxy:
		result.fault = noLogin
	}
	return result
}

// wayTo tells from this machine's settings alone, so that no real upstream is asked.
func (e *exam) wayTo(ctx context.Context, host string, addresses []string) string {
	next := &url.URL{Scheme: "https", Host: host}
	way := byDNS
	if proxy, _ := http.ProxyFromEnvironment(&http.Request{URL: next}); proxy != nil { // a bad variable has failed an earlier check
		next = proxy
		way = byProxy
	}
	for _, address := range append([]string{e.target.String()}, addresses...) {
		own, err := url.Parse(address)
		if err == nil && (way == byDNS || endpointPort(own) == endpointPort(next)) && e.sameMachine(ctx, own, next) {
			return way
		}
	}
	return ""
}

func (e *exam) sameMachine(ctx context.Context, a, b *url.URL) bool {
	first := e.lookUp(ctx, a.Hostname())
	return slices.ContainsFunc(e.lookUp(ctx, b.Hostname()), func(ip string) bool { return slices.Contains(first, ip) })
}

// lookUp asks once for each name, and returns nothing for one that is unknown.
func (e *exam) lookUp(ctx context.Context, name string) []string {
	ips, _ := e.lookups.Do(name, func() ([]string, error) {
		ctx, cancel := context.WithTimeout(ctx, connectTimeout)
		defer cancel()
		ips, _ := e.resolver.LookupHost(ctx, name)
		return ips, nil
	})
	return ips
}

// summary has a finding for each outcome, with its hosts.
func (e *exam) summary(results []hostResult) (findings []Finding) {
	var outcomes []outcome
	hosts := map[outcome][]string{}
	for _, r := range results {
		if hosts[r.outcome] == nil {
			outcomes = append(outcomes, r.outcome)
		}
		hosts[r.outcome] = append(hosts[r.outcome], r.host)
	}
	if e.onServer && len(hosts[outcome{}]) == len(results) {
		return nil // Atoll's own machine need be no client
	}
	for _, o := range outcomes {
		findings = append(findings, o.finding(listed(hosts[o])))
	}
	return findings
}

func (o outcome) finding(hosts string) Finding {
	switch {
	case o.way == "":
		return checkTransparent.warns("here neither HTTPS_PROXY nor DNS leads to Atoll for %s", hosts).
			fix("if clients here are to use it under those names, run atoll setup for them, and check NO_PROXY")
	case o.fault == noAnswer && o.way == byDNS:
		return checkTransparent.fails("DNS leads to Atoll's machine for %s, which fails there (%s)", hosts, o.cause).
			fix(`have Atoll answer on the upstream's port, as with ":443" in listen or in its Service`)
	case o.fault == noAnswer:
		return checkTransparent.fails("the proxy fails for %s (%s)", hosts, o.cause).fix("check the scheme and the port in HTTPS_PROXY")
	case o.fault == otherServer:
		return checkTransparent.fails("%s, another server's certificate comes for %s", o.way, hosts).
			fix("pass TLS on to Atoll as it is, or give Atoll an IP address of its own")
	case o.fault == untrusted:
		return checkTransparent.fails("Atoll answers %s for %s, but its transparent CA is not trusted here", o.way, hosts).fix(trustRemedy)
	case o.fault == oldCA:
		return checkTransparent.fails("the copy of the transparent CA here is from before Atoll answered for %s", hosts).fix(renewRemedy)
	case o.fault == noLogin:
		return checkTransparent.fails("Atoll wants a login for %s, and HTTPS_PROXY has none that it accepts", hosts).fix(loginRemedy)
	default:
		return checkTransparent.passes("Atoll answers %s for %s, and is trusted", o.way, hosts)
	}
}
