package upstream

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"time"

	"github.com/atoll/atoll/config"
)

const (
	maxHeaderSize = 1 << 20
	idleTimeout   = 90 * time.Second

	// writeStalls is how many stall timeouts the answer to a write may take. A registry
	// on an object store copies a whole layer before it answers.
	writeStalls = 20

	// transportLifetime is how long a caFile is used before it is read again.
	transportLifetime = time.Hour
)

// route is all that decides whether a connection may be used again. Requests that
// differ in it get different transports, and so never share a connection.
type route struct {
	tls          tlsFiles
	proxied      bool
	mayBePrivate bool
	writes       bool
}

type tlsFiles struct {
	caFile, certFile, keyFile string
	insecure                  bool
}

func tlsFilesOf(u config.Upstream) tlsFiles {
	return tlsFiles{caFile: u.CAFile, certFile: u.CertFile, keyFile: u.KeyFile, insecure: u.InsecureSkipVerify}
}

// transport returns the connections that t may use.
func (p *Pool) transport(ctx context.Context, t target, writes bool) (*http.Transport, error) {
	proxy, err := p.proxy(t.url)
	if err != nil {
		return nil, failf("the proxy variables cannot be used").fix("check HTTPS_PROXY and HTTP_PROXY")
	}
	r := route{tls: t.tls, proxied: proxy != nil, mayBePrivate: t.mayBePrivate, writes: writes}
	if r.proxied {
		if err := p.checkIndirect(ctx, t); err != nil {
			return nil, err
		}
	}
	transport, err := p.transports.At(r).Get(ctx, nil, func(**http.Transport) (*http.Transport, time.Duration, error) {
		transport, err := p.newTransport(r)
		return transport, transportLifetime, err
	})
	if err != nil {
		return nil, err
	}
	return *transport, nil
}

// newTransport speaks HTTP/1.1 only. Over HTTP/2 all layers would share one
// connection's bandwidth, and a resumed download would return to the one that stalled.
func (p *Pool) newTransport(r route) (*http.Transport, error) {
	tlsConfig, err := r.tls.load()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DialContext:            p.dialer(r),
		TLSClientConfig:        tlsConfig,
		TLSHandshakeTimeout:    connectTimeout,
		ResponseHeaderTimeout:  p.options.StallTimeout,
		MaxResponseHeaderBytes: maxHeaderSize,
		MaxIdleConnsPerHost:    maxTransfers + maxLookups,
		IdleConnTimeout:        idleTimeout,
		DisableCompression:     true, // see decode
		OnProxyConnectResponse: checkTunnel,
	}
	if r.writes {
		transport.ResponseHeaderTimeout *= writeStalls
	}
	if r.proxied {
		transport.Proxy = func(req *http.Request) (*url.URL, error) { return p.proxy(req.URL) }
	}
	return transport, nil
}

func checkTunnel(_ context.Context, _ *url.URL, req *http.Request, resp *http.Response) error {
	if resp.StatusCode != http.StatusOK {
		return tunnelFailure(req.Host, resp.StatusCode)
	}
	return nil
}

func (f tlsFiles) load() (*tls.Config, error) {
	c := &tls.Config{InsecureSkipVerify: f.insecure}
	if f.certFile != "" {
		c.GetClientCertificate = f.clientCertificate
	}
	if f.caFile == "" {
		return c, nil
	}
	pem, err := config.ReadPEM(f.caFile)
	if err != nil {
		return nil, failf("%v", err).fix("check caFile")
	}
	// The system's CAs stay, since a private registry may redirect to a public store.
	c.RootCAs, err = x509.SystemCertPool()
	if err != nil {
		c.RootCAs = x509.NewCertPool()
	}
	if !c.RootCAs.AppendCertsFromPEM(pem) {
		return nil, failf("%s holds no certificate in PEM form", f.caFile).fix("check caFile")
	}
	return c, nil
}

// clientCertificate reads the files for each handshake, since they are renewed in place.
func (f tlsFiles) clientCertificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	chain, chainErr := config.ReadPEM(f.certFile)
	key, keyErr := config.ReadPEM(cmp.Or(f.keyFile, f.certFile))
	certificate, err := tls.X509KeyPair(chain, key)
	err = cmp.Or(chainErr, keyErr, err)
	if err != nil {
		return nil, failf("the client certificate cannot be used (%v)", err).fix("check certFile and keyFile")
	}
	return &certificate, nil
}
