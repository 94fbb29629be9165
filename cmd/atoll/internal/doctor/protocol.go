package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync"
)

// probeResult is how a port answered one protocol.
type probeResult struct {
	response *http.Response // with its body closed; nil if there was none
	err      error
}

// probe asks for /v2/ at the target's port, with no login and whatever the certificate.
func (e *exam) probe(ctx context.Context, scheme string) probeResult {
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	u := e.target.url("/v2/")
	if scheme != u.Scheme {
		u.Host = endpoint(u) // first, since the default port is the old scheme's
		u.Scheme = scheme
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return probeResult{err: err}
	}
	response, err := e.httpClient(&tls.Config{InsecureSkipVerify: true}).Transport.RoundTrip(request)
	if err == nil {
		response.Body.Close()
	}
	return probeResult{response, err}
}

// tlsAlert reports whether the server broke off TLS in TLS's own words.
func (g probeResult) tlsAlert() bool {
	op, ok := errors.AsType[*net.OpError](g.err)
	return ok && op.Op == "remote error"
}

// proxyRefusals is what proxies answer for a plain request that they do not pass on.
var proxyRefusals = []int{http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// stoppedByProxy returns the proxy's refusal, if that is what g is.
func (g probeResult) stoppedByProxy() (status string, ok bool) {
	if refusal, ok := errors.AsType[tunnelError](g.err); ok {
		return refusal.status, true
	}
	if g.response != nil && g.response.TLS == nil && slices.Contains(proxyRefusals, g.response.StatusCode) {
		return g.response.Status, true
	}
	return "", false
}

func (e *exam) protocol(ctx context.Context) bool {
	var plain, secure probeResult
	var both sync.WaitGroup
	both.Go(func() { plain = e.probe(ctx, "http") })
	both.Go(func() { secure = e.probe(ctx, "https") })
	both.Wait()

	speaksTLS := secure.err == nil || secure.tlsAlert()
	// A port for TLS alone tells plain clients so with a 400, in plain.
	speaksPlain := plain.err == nil && (!speaksTLS || plain.response.StatusCode != http.StatusBadRequest)
	if e.target.eitherScheme && speaksPlain {
		e.target.Host = endpoint(e.target.url("/")) // first, since the default port is the old scheme's
		e.target.Scheme = "http"
	}
	asked := secure
	if e.target.Scheme == "http" {
		asked = plain
	}
	address := endpoint(e.target.url("/"))

	switch status, stopped := asked.stoppedByProxy(); {
	case stopped && e.proxy != nil:
		return e.add(checkConnection.fails("the proxy %s answers %s for %s", e.proxy.Host, status, address).
			fix("add %s to NO_PROXY, also in the environment of dockerd and containerd, or have the proxy allow it", e.target.Hostname()))
	case !speaksPlain && !speaksTLS:
		return e.add(checkProtocol.fails("what listens at %s answers neither HTTP nor HTTPS (%v)", address, innermost(asked.err)).
			fix("check the port; if a container publishes it, the registry inside must listen on all addresses, not on loopback"))
	case e.target.Scheme == "https" && !speaksTLS:
		return e.add(checkProtocol.fails("%s speaks only plain HTTP", address).
			fix("give the port a certificate, or use http://%s and tell each client so", address).with(plainSwitches(address)))
	case e.target.Scheme == "http" && !speaksPlain:
		return e.add(checkProtocol.fails("%s speaks only HTTPS", address).
			fix("use https://%s, and drop --plain-http and the other clients' switches for plain HTTP", address))
	case asked.tlsAlert():
		return e.add(checkProtocol.fails("%s breaks off the TLS handshake (%v)", address, innermost(asked.err)).
			fix("use the name that the server is set up for, and give clients a client certificate if it requires one; try one here with --cert-file and --key-file"))
	case e.target.Scheme == "http":
		return e.add(checkProtocol.passes("plain HTTP%s", onlyIf(speaksTLS, ", and HTTPS too")))
	default:
		e.chain = asked.response.TLS.PeerCertificates
		return e.add(checkProtocol.passes("HTTPS%s", onlyIf(speaksPlain && e.proxy == nil, ", and plain HTTP too")))
	}
}

func onlyIf(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}
