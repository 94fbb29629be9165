package upstream_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"strconv"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

func TestTLSSettingsDecideWhomToTrust(t *testing.T) {
	s := serveTLS(t, serveManifest)
	for name, tt := range map[string]struct {
		settings config.Upstream
		remedy   string
	}{
		"caFile":             {config.Upstream{CAFile: s.caFile(t)}, ""},
		"insecureSkipVerify": {config.Upstream{InsecureSkipVerify: true}, ""},
		"nothing":            {config.Upstream{}, "set caFile for " + s.host()},
		"an empty caFile":    {config.Upstream{CAFile: tempFile(t, "")}, "the file is empty"},
		"a missing caFile":   {config.Upstream{CAFile: tempFile(t, "") + "x"}, "check caFile"},
		"another name":       {config.Upstream{CAFile: s.caFile(t), URL: parse("https://other.test" + s.port())}, "a name that it holds"},
	} {
		t.Run(name, func(t *testing.T) {
			pool := newPool(t, upstream.Options{
				Upstreams: map[string]config.Upstream{s.host(): tt.settings},
				Resolver:  resolver(map[string]string{"other.test": "127.0.0.1"}),
			})
			check := wants(t, manifest)
			if tt.remedy != "" {
				check = fails(t, "", tt.remedy)
			}
			check(pull(t, pool.Repository(s.host(), "app", anonymous)))
		})
	}
}

func TestPlainHTTPIsNeverGuessed(t *testing.T) {
	s := serve(t, serveManifest)
	fails(t, "", "speaks plain HTTP", "url: "+s.URL)(pull(t, newPool(t, upstream.Options{Listed: listing(s.host())}).Repository(s.host(), "app", anonymous)))
	equal(t, s.requests())
}

func serveMutualTLS(t *testing.T, auth tls.ClientAuthType, handler http.HandlerFunc) *server {
	s := unstarted(t, handler)
	// Under TLS 1.3 a refusal races with the request, and may show as a broken pipe.
	s.TLS = &tls.Config{ClientAuth: auth, MaxVersion: tls.VersionTLS12}
	s.StartTLS()
	return s
}

func withClientCertificate(t *testing.T, s *server) config.Upstream {
	key, err := x509.MarshalPKCS8PrivateKey(s.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	return config.Upstream{CAFile: s.caFile(t), CertFile: s.caFile(t), KeyFile: tempFile(t, string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))}
}

func certificatesShown(s *server) []string {
	return s.each(func(r *http.Request) string { return strconv.Itoa(len(r.TLS.PeerCertificates)) })
}

func TestAClientCertificateGoesToItsHostAndRealmAndTheCAGoesEverywhere(t *testing.T) {
	realm := serveMutualTLS(t, tls.RequestClientCert, ok(`{"token":"t"}`))
	store := serveMutualTLS(t, tls.RequestClientCert, ok("layer"))
	s := serveMutualTLS(t, tls.RequireAnyClientCert, guarded(always("Bearer t"), askBearer(realm.URL), redirectTo(store.URL)))
	pool := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{s.host(): withClientCertificate(t, s)}})
	wants(t, "layer")(readBlob(t, pool.Repository(s.host(), "app", configured), "layer"))
	equal(t, certificatesShown(realm), "1")
	equal(t, certificatesShown(store), "0")

	fails(t, "", "certFile and keyFile")(readBlob(t, pool.Repository(s.host(), "app", anonymous), "layer"))
}

func TestAnUnreadableClientCertificateIsNamed(t *testing.T) {
	s := serveMutualTLS(t, tls.RequireAnyClientCert, ok(""))
	settings := withClientCertificate(t, s)
	settings.KeyFile = tempFile(t, "s3cret")
	pool := newPool(t, upstream.Options{Upstreams: map[string]config.Upstream{s.host(): settings}})
	fails(t, "", "client certificate cannot be used", "check certFile and keyFile")(get(t, pool, s.URL, configured))
}

func TestCallsInARowShareOneConnection(t *testing.T) {
	s := serve(t, script(askBasic, redirectTo("/moved"), serveManifest))
	repo := newPool(t, standingIn(s, robot)).Repository(host, "app", configured)
	for range 3 {
		wants(t, manifest)(readBlob(t, repo, manifest))
		wants(t, manifest)(pull(t, repo))
	}
	connections := map[string]bool{}
	for _, address := range s.each(func(r *http.Request) string { return r.RemoteAddr }) {
		connections[address] = true
	}
	count(t, fmt.Sprint("connections ", connections), len(connections), 1)
}
