package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/http"
	"net/url"
	"time"

	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/atoll/atoll/cmd/atoll/internal/version"
	"github.com/atoll/atoll/registry/parallel"
)

const (
	connectTimeout = 5 * time.Second
	// requestTimeout is containerd's timeout, so a slower answer fails there too.
	requestTimeout = 30 * time.Second
	maxRedirects   = 10
)

// Options are what a client would have been given. Every field may be left out.
type Options struct {
	// CA holds PEM certificates to trust beside the system's, and CAFile where they are from.
	CA     []byte
	CAFile string

	// Certificates are presented to a server that asks for one.
	Certificates []tls.Certificate

	// Username and Password stand in for the logins that Docker and Helm have stored.
	Username, Password string

	resolver *net.Resolver
	onServer bool // the target is this machine's Atoll
}

// exam is one pass over one target.
type exam struct {
	Section
	Options
	target Target

	proxy  *url.URL // nil if the target is reached directly
	roots  *x509.CertPool
	chain  []*x509.Certificate // nil over plain HTTP
	client *auth.Client

	lookups parallel.Once[string, []string]
}

// Examine goes a client's way to t, as far as it leads.
func Examine(ctx context.Context, t Target, opts Options) Section {
	opts.resolver = cmp.Or(opts.resolver, net.DefaultResolver)
	e := &exam{Options: opts, target: t}
	e.proxy, _ = http.ProxyFromEnvironment(&http.Request{URL: t.url("/")}) // a bad variable fails the first request
	e.roots, _ = x509.SystemCertPool()
	if e.roots == nil {
		e.roots = x509.NewCertPool() // a scratch image has none
	}
	e.roots.AppendCertsFromPEM(opts.CA)
	e.client = &auth.Client{Client: e.httpClient(&tls.Config{RootCAs: e.roots}), Cache: auth.NewCache()}
	e.client.SetUserAgent("atoll/" + version.String())

	for _, step := range []func(context.Context) bool{e.name, e.connection, e.protocol, e.certificate, e.content, e.transparent} {
		if !step(ctx) {
			break
		}
	}
	e.Subject = e.target.String()
	return e.Section
}

// tunnelError is a proxy's refusal to connect to a host.
type tunnelError struct{ status string }

func (e tunnelError) Error() string { return "the proxy answered " + e.status }

func (e *exam) dialer() *net.Dialer {
	return &net.Dialer{Timeout: connectTimeout, Resolver: e.resolver}
}

func (e *exam) transport(settings *tls.Config) *http.Transport {
	settings.Certificates = e.Certificates
	return &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           e.dialer().DialContext,
		TLSClientConfig:       settings,
		TLSHandshakeTimeout:   connectTimeout,
		ResponseHeaderTimeout: requestTimeout,
		DisableKeepAlives:     true,
		OnProxyConnectResponse: func(_ context.Context, _ *url.URL, _ *http.Request, r *http.Response) error {
			if r.StatusCode != http.StatusOK {
				return tunnelError{r.Status}
			}
			return nil
		},
	}
}

func (e *exam) httpClient(settings *tls.Config) *http.Client {
	return &http.Client{
		Transport: e.transport(settings),
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if len(via) >= maxRedirects {
				return errors.New("its redirects do not end")
			}
			return nil
		},
		Timeout: 2 * requestTimeout,
	}
}

// innermost returns the error at the end of err's chain, which names no URL.
func innermost(err error) error {
	for inner := errors.Unwrap(err); inner != nil; inner = errors.Unwrap(err) {
		err = inner
	}
	return err
}
