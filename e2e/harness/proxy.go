package harness

import (
	"net/url"
	"path/filepath"
)

// ProxyEnv returns the variables by which a client reaches upstreams through the daemon's transparent
// mode, and trusts today's CA of that mode alone. user may be "".
func (a *Atoll) ProxyEnv(user string) []string {
	a.t.Helper()
	proxy := url.URL{Scheme: "http", Host: a.Host}
	if user != "" {
		proxy.User = url.UserPassword(user, Password(user))
	}
	holder := Client{Dir: a.t.TempDir(), t: a.t}
	ca := holder.Write("transparent-ca.crt", []byte(a.Get("/transparent-ca.crt")))
	return []string{"HTTPS_PROXY=" + proxy.String(), "HTTP_PROXY=" + proxy.String(), "SSL_CERT_FILE=" + ca, "SSL_CERT_DIR=" + filepath.Dir(ca)}
}
