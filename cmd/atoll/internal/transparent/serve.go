package transparent

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/listen"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry"
)

const proxyLoginHeader = "Proxy-Authorization"

// unavailable leaves out the cause, since nobody has logged in yet.
const unavailable = "Atoll cannot read its store or its transparent CA; its log says why"

// Handler returns the handler that comes before all others. It answers CONNECT, and passes on to next a
// request for Atoll as it is, and one for an upstream as [registry.Transparent] has it.
// own gives the certificate for Atoll's own addresses.
func (m *Mode) Handler(next http.Handler, own func(*tls.ClientHelloInfo) (*tls.Certificate, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodConnect {
			m.connect(w, r, own)
		} else {
			m.serve(w, r, next)
		}
	})
}

func (m *Mode) serve(w http.ResponseWriter, r *http.Request, next http.Handler) {
	connect := listen.Connected(r)
	proxied := connect != nil || r.URL.IsAbs()
	if !proxied && !m.cfg.Transparent.On() {
		next.ServeHTTP(w, r)
		return
	}
	host := spelledHost(r.Host)
	if m.cfg.IsAddress(host) || !proxied && m.leadsToAtoll(host) {
		next.ServeHTTP(w, r)
		return
	}
	answered, err := m.answersHost(r.Context(), host)
	switch {
	case err != nil:
		http.Error(w, m.failure(err), http.StatusServiceUnavailable)
	case answered && fromThisProcess(r):
		m.logError(errLoop)
		http.Error(w, errLoop.Error(), http.StatusLoopDetected)
	case answered:
		login := cmp.Or(connect.Get(proxyLoginHeader), r.Header.Get(proxyLoginHeader))
		if inner := registry.Transparent(w, r, m.store, m.cfg, host, login); inner != nil {
			next.ServeHTTP(w, inner)
		}
	case proxied:
		http.Error(w, m.refusal(r, host), http.StatusForbidden)
	default:
		next.ServeHTTP(w, r)
	}
}

func (m *Mode) connect(w http.ResponseWriter, r *http.Request, own func(*tls.ClientHelloInfo) (*tls.Certificate, error)) {
	host := spelledHost(r.Host)
	var cert *tls.Certificate
	answered, err := m.answersHost(r.Context(), host)
	switch {
	case answered:
		cert, err = m.certificate(r.Context(), hostname(host))
	case m.cfg.Transparent.On() && m.cfg.IsAddress(host):
		cert, err = own(nil)
	case err == nil:
		listen.RefuseConnect(w, http.StatusForbidden, m.refusal(r, host))
		return
	}
	if err != nil {
		listen.RefuseConnect(w, http.StatusServiceUnavailable, m.failure(err))
		return
	}
	if err := listen.Connect(w, r, cert); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
}

// MayConnect reports whether a client that has sent this hello may take Atoll for its proxy.
func (m *Mode) MayConnect(hello *tls.ClientHelloInfo) bool {
	return m.cfg.Transparent.On() && (hello.ServerName == "" || m.leadsToAtoll(naming.Host(hello.ServerName)))
}

// CertificateFor returns the certificate for a client that DNS has led here under an upstream's name, and else nil.
func (m *Mode) CertificateFor(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	name := naming.Host(hello.ServerName)
	if !m.cfg.Transparent.On() || name == "" || m.leadsToAtoll(name) {
		return nil, nil
	}
	answered, err := m.answers(hello.Context(), func(host string) bool { return hostname(host) == name })
	if !answered {
		return nil, err
	}
	return m.certificate(hello.Context(), strings.ToLower(hello.ServerName))
}

func (m *Mode) certificate(ctx context.Context, name string) (*tls.Certificate, error) {
	authority, err := m.authority(ctx)
	if err != nil {
		return nil, err
	}
	return authority.Certificate(name)
}

func (m *Mode) answersHost(ctx context.Context, spelled string) (bool, error) {
	want := naming.Host(spelled)
	return m.answers(ctx, func(host string) bool { return host == want })
}

// leadsToAtoll reports whether a client that comes by host with no proxy can only mean Atoll itself.
// DNS gives no upstream an IP address or a name that Atoll has too, whatever the port.
func (m *Mode) leadsToAtoll(host string) bool {
	name := hostname(host)
	_, err := netip.ParseAddr(name)
	return err == nil || naming.Loopback(host) ||
		slices.ContainsFunc(m.cfg.Addresses, func(a config.Address) bool { return a.Hostname() == name })
}

// spelledHost is host in lower case, less a default port and the dot of a full name.
func spelledHost(host string) string {
	u := url.URL{Host: strings.ToLower(host)}
	port := u.Port()
	name := strings.TrimSuffix(strings.TrimSuffix(u.Host, ":"+port), ".")
	if port == "" || port == "443" || port == "80" {
		return name
	}
	return name + ":" + port
}

// ServeCA answers with the CA's certificate, for the hosts of this moment.
func (m *Mode) ServeCA(w http.ResponseWriter, r *http.Request) {
	described, err := m.Describe(r.Context())
	switch {
	case err != nil:
		http.Error(w, m.failure(err), http.StatusServiceUnavailable)
	case described == nil:
		http.Error(w, "there is no such CA; set transparent: true in Atoll's config", http.StatusNotFound)
	default:
		w.Header().Set("Content-Type", "application/x-pem-file")
		w.Header().Set("Cache-Control", "no-cache")
		_, _ = io.WriteString(w, described.CA) // the client has left
	}
}
