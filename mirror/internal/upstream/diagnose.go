package upstream

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

const (
	// maxErrorBody is how much of an answer that is not the content is read.
	maxErrorBody = 64 << 10

	noNetwork = "check the network and HTTPS_PROXY, or set offline: true"
)

// statusFailure explains an answer that is neither the content nor a redirect.
func statusFailure(t target, g grant, resp *http.Response) failure {
	why := reasonIn(resp.Body)
	answer := strings.TrimSpace(fmt.Sprintf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode)))
	if text := redact.Text(why.text, g.secrets(t)...); text != "" {
		answer += " (" + text + ")"
	}
	status := meantStatus(resp, why)
	f := failf("%s answered %s", t, answer)
	f.status = status
	f.answer = f.problem
	f.why = why
	switch {
	case status == http.StatusNotFound, status == http.StatusGone:
		f.problem = "not found upstream: " + f.problem
		f.kind = ErrNotFound
	case f.refused():
		f.kind = ErrDenied
		f.challenge = parseChallenge(resp.Header)
		f.remedy = g.remedy(t)
		f.gone = resp.StatusCode == http.StatusForbidden && !g.identified() && !t.signed() && t.tls.certFile == ""
		f.loginRefused = status == http.StatusUnauthorized && g.identified() && !f.challenge.insufficient
		if status == http.StatusUnauthorized && g.isToken() && !f.loginRefused {
			// Docker Hub, Quay and Harbor give anyone a token, and answer alike in both cases.
			f.problem = "the repository does not exist, or is private: " + f.problem
			f.gone = !g.identified() && t.tls.certFile == ""
		}
	case status == http.StatusProxyAuthRequired:
		f.remedy = "put the proxy's username and password in HTTP_PROXY and HTTPS_PROXY"
	case status == http.StatusPreconditionFailed:
		// Harbor, for an image that is unsigned, unscanned or vulnerable.
		f.remedy = fmt.Sprintf("a policy of %s withholds it: use another version, or ask the registry's admin", t.host)
	case isRetryable(status):
		f.attempts = attemptsBusy
		f.retryAfter = retryAfter(resp.Header)
		if status != resp.StatusCode {
			f.remedy = "it is turning requests away for now: try again later"
		} else if status == http.StatusTooManyRequests && !g.identified() {
			f = f.fix("a login often has a higher limit: set credentials for %s under upstreams", t.host)
		}
	}
	return f
}

func isRetryable(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusTooManyRequests ||
		status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

// connectionFailure explains why a request got no answer, or only a part of one.
func connectionFailure(t target, g grant, err error) failure {
	if f, ok := errors.AsType[failure](err); ok {
		return f
	}
	cause := redact.Text(err.Error(), g.secrets(t)...)
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, errPrivate):
		return privateFailure(t)
	case op != nil && op.Op == "proxyconnect":
		return failf("the proxy cannot be reached (%s)", cause).fix("check HTTPS_PROXY and HTTP_PROXY").withAttempts(dialAttempts(op))
	case op != nil && op.Op == "dial":
		return dialFailure(t, op)
	case op != nil && op.Op == "remote error":
		return failf("%s refused the TLS connection (%s)", t, cause).
			fix("if it wants a client certificate, set certFile and keyFile for %s under upstreams", t.host)
	}
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && string(header.RecordHeader[:]) == "HTTP/" {
		f := failure{problem: t.String() + " speaks plain HTTP", flag: "--plain-http"}
		return f.fix("to allow that, set url: http://%s for %s under upstreams", t.url.Host, t.host)
	}
	if unverified, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return certificateFailure(t, unverified.Err)
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() {
		return failf("%s did not answer in time (%s)", t, cause).withAttempts(attemptsStalled)
	}
	return failf("the connection to %s broke (%s)", t, cause).withAttempts(attemptsBusy)
}

func dialFailure(t target, op *net.OpError) failure {
	if dns, ok := errors.AsType[*net.DNSError](op); ok && dns.IsNotFound {
		f := failf("the host name %s does not exist", t.url.Hostname()).fix("check its spelling, %s", noNetwork).withAttempts(attemptsLater)
		// A stand-in that is missing says nothing about the upstream's content.
		f.gone = t.settings.URL == nil
		return f
	}
	return failf("%s cannot be reached (%s)", t, redact.Text(op.Err.Error())).fix(noNetwork).withAttempts(dialAttempts(op))
}

func dialAttempts(op *net.OpError) int {
	if op.Timeout() {
		return attemptsLater
	}
	return attemptsUnreachable
}

func certificateFailure(t target, err error) failure {
	f := failf("the certificate of %s is not trusted (%s)", t, redact.Text(err.Error()))
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return f.fix("set url to a name that it holds, or insecureSkipVerify, for %s under upstreams", t.host)
	}
	if invalid, ok := errors.AsType[x509.CertificateInvalidError](err); ok && invalid.Reason == x509.Expired {
		return f.fix("check this machine's clock, or set insecureSkipVerify for %s under upstreams", t.host)
	}
	f.flag = "--ca-file"
	return f.fix("set caFile for %s under upstreams", t.host)
}

// tunnelFailure explains a proxy's answer to CONNECT, which is not the upstream's.
func tunnelFailure(address string, status int) failure {
	f := failf("the proxy answered %d %s when asked for %s", status, http.StatusText(status), address)
	switch {
	case status == http.StatusProxyAuthRequired:
		return f.fix("put its username and password in HTTPS_PROXY")
	case isRetryable(status):
		f.attempts = attemptsUnreachable
	}
	return f.fix("have the proxy allow this host, or add it to NO_PROXY")
}
