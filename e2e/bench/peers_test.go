package bench

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/user"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// standIn has up stand in for Docker Hub, which Atoll's defaults open to pull-through.
func standIn(up *upstream.Server) string {
	return fmt.Sprintf("upstreams: {docker.io: {url: %q}, charts.example: {url: %[1]q}}", up.URL())
}

// startDistribution runs the stock registry at its fastest. The settings go into its
// config: those of http, and then any others.
func startDistribution(b *testing.B, data, httpSettings, settings string) *Registry {
	b.Helper()
	host := FreeHost(b)
	config := distributionConfig(b, data, host, httpSettings, settings)
	r := &Registry{Process: NewClient(b, "registry").Background("serve", config), Host: host}
	r.Await(b, "http://"+host+"/v2/")
	return r
}

func distributionConfig(b *testing.B, data, host, httpSettings, settings string) (file string) {
	return NewClient(b, "registry").Write("config.yml", fmt.Appendf(nil, `
version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage:
  filesystem: {rootdirectory: %q}
  cache: {blobdescriptor: inmemory}
  maintenance: {uploadpurging: {enabled: false}}
http: {addr: %q, %s}
%s
`, data, host, httpSettings, settings))
}

// keyPair is a certificate for the peers, of the same kind as Atoll's own.
type keyPair struct{ certFile, keyFile string }

func newKeyPair(b *testing.B) keyPair {
	b.Helper()
	openssl := NewClient(b, "openssl")
	openssl.Run(Args("req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost -out cert.pem -keyout key.pem")...)
	return keyPair{filepath.Join(openssl.Dir, "cert.pem"), filepath.Join(openssl.Dir, "key.pem")}
}

// startNginx serves files, by URL path, and returns its hosts for HTTP and HTTPS.
func startNginx(b *testing.B, files map[string][]byte, pair keyPair) (plain, secure string) {
	b.Helper()
	plain, secure = FreeHost(b), FreeHost(b)
	master := NewClient(b, "nginx").Background(nginxArgs(b, files, fmt.Sprintf(`
		ssl_certificate %s; ssl_certificate_key %s; ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
		server { listen %s; listen %s ssl; }`, pair.certFile, pair.keyFile, plain, secure))...)
	b.Cleanup(func() { master.Signal(syscall.SIGTERM) }) // SIGKILL would leave the workers running
	master.Await(b, "http://"+plain)
	return plain, secure
}

// nginxArgs writes the files and a config with these servers, and returns the arguments that start nginx on them.
func nginxArgs(b *testing.B, files map[string][]byte, servers string) []string {
	nginx := NewClient(b, "nginx")
	for path, content := range files {
		nginx.Write(filepath.Join("www", path), content)
	}
	me, err := user.Current() // root's workers would otherwise be nobody, who cannot read the folder
	if err != nil {
		b.Fatal(err)
	}
	config := nginx.Write("nginx.conf", fmt.Appendf(nil, `
daemon off; user %s; worker_processes auto; pid nginx.pid;
events {}
http {
  access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000; open_file_cache max=16;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  root www;
  %s
}
`, me.Username, servers))
	return []string{"-p", nginx.Dir, "-e", "stderr", "-c", config}
}

// startBare serves content with Atoll's headers from a handler that does nothing else, which shows what net/http itself costs.
func startBare(b *testing.B, header http.Header, content []byte) (origin string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		maps.Copy(w.Header(), header)
		_, _ = w.Write(content) // wrk has left
	}))
	b.Cleanup(server.Close)
	return server.URL
}

// The way to a far upstream.
const (
	roundTrip      = 40 * time.Millisecond
	connectionRate = 25e6 // bytes a second
)

// moveAway makes each of up's answers take a round trip, and then flow at connectionRate.
func moveAway(up *upstream.Server) {
	up.Script("*", upstream.Always, func(next http.Handler) http.Handler {
		return upstream.Delay(roundTrip)(upstream.ConnectionRate(connectionRate)(next))
	})
}
