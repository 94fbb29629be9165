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

// greeting is how a port answered one protocol.
type greeting struct {
	response *http.Response // with its body closed; nil if there was none
	err      error
}

// greet asks for /v2/ at the target's port, with no login and whatever the certificate.
func (e *exam) greet(ctx context.Context, scheme string) greeting {
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	u := e.target.url("/v2/")
	if scheme != u.Scheme {
		u.Scheme, u.Host = scheme, endpoint(u)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return greeting{err: err}
	}
	response, err := e.httpClient(&tls.Config{InsecureSkipVerify: true}).Transport.RoundTrip(request)
	if err == nil {
		response.Body.Close()
	}
	return greeting{response, err}
}

// alerted reports whether the server broke off TLS in TLS's own words.
func (g greeting) alerted() bool {
	op, ok := errors.AsType[*net.OpError](g.err)
	return ok && op.Op == "remote error"
}

// proxysOwn is what proxies answer for a plain request that they do not pass on.
var proxysOwn = []int{http.StatusForbidden, http.StatusProxyAuthRequired, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// stoppedByProxy returns the proxy's refusal, if that is what g is.
func (g greeting) stoppedByProxy() (status string, ok bool) {
	if refusal, ok := errors.AsType[tunnelError](g.err); ok {
		return refusal.status, true
	}
	if g.response != nil && g.response.TLS == nil && slices.Contains(proxysOwn, g.response.StatusCode) {
		return g.response.Status, true
	}
	return "", false
}

func (e *exam) protocol(ctx context.Context) bool {
	var plain, secure greeting
	var both sync.WaitGroup
	both.Go(func() { plain = e.greet(ctx, "http") })
	both.Go(func() { secure = e.greet(ctx, "https") })
	both.Wait()

	speaksTLS := secure.err == nil || secure.alerted()
	// A port for TLS alone tells plain clients so with a 400, in plain.
	speaksPlain := plain.err == nil && (!speaksTLS || plain.response.StatusCode != http.StatusBadRequest)
	if e.target.eitherScheme && speaksPlain {
		e.target.Scheme, e.target.Host = "http", endpoint(e.target.url("/"))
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
	case asked.alerted():
		return e.add(checkProtocol.fails("%s breaks off the TLS handshake (%v)", address, innermost(asked.err)).
			fix("use the name that the server is set up for, and give clients a client certificate if it requires one; try one here with --cert-file and --key-file"))
	case e.target.Scheme == "http":
		return e.add(checkProtocol.passes("plain HTTP%s", suffix(speaksTLS, ", and HTTPS too")))
	default:
		e.chain = asked.response.TLS.PeerCertificates
		return e.add(checkProtocol.passes("HTTPS%s", suffix(speaksPlain && e.proxy == nil, ", and plain HTTP too")))
	}
}

func suffix(applies bool, text string) string {
	if applies {
		return text
	}
	return ""
}
