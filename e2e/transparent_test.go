package e2e

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// visitor asks for upstreams' URLs, and trusts the transparent CA as it was when it was made.
type visitor struct {
	t *testing.T
	*http.Transport
}

func byProxy(t *testing.T, a *Atoll, login *url.Userinfo) visitor {
	t.Helper()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(a.Get("/transparent-ca.crt")))
	proxy := http.ProxyURL(&url.URL{Scheme: "http", Host: a.Host, User: login})
	transport := &http.Transport{Proxy: proxy, TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	t.Cleanup(transport.CloseIdleConnections)
	return visitor{t, transport}
}

// bySecureProxy speaks TLS to the proxy too.
func bySecureProxy(t *testing.T, a *Atoll) visitor {
	t.Helper()
	v := byProxy(t, a, nil)
	v.Proxy = http.ProxyURL(&url.URL{Scheme: "https", Host: a.Host})
	v.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(a.Get("/ca.crt")))
	return v
}

// byDNS finds Atoll under every name.
func byDNS(t *testing.T, a *Atoll) visitor {
	t.Helper()
	v := byProxy(t, a, nil)
	v.Proxy = nil
	v.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, a.Host)
	}
	return v
}

func (v visitor) try(method, rawURL string, headers ...string) (Response, error) {
	return Send(&http.Client{Transport: v.Transport}, method, rawURL, "", headers...)
}

func (v visitor) expect(status int, method, rawURL string, headers ...string) Response {
	v.t.Helper()
	got, err := v.try(method, rawURL, headers...)
	if err != nil || got.Status != status {
		v.t.Fatalf("%s %s: %d, %v, want %d\n%.500s", method, rawURL, got.Status, err, status, got.Body)
	}
	return got
}

func (v visitor) get(rawURL string, headers ...string) string {
	v.t.Helper()
	return v.expect(http.StatusOK, http.MethodGet, rawURL, headers...).Body
}

func (v visitor) fails(rawURL string, want ...string) {
	v.t.Helper()
	_, err := v.try(http.MethodGet, rawURL)
	Contains(v.t, fmt.Sprint(err), want...)
}

// trustsByVariable is false where Go asks the system, and ignores SSL_CERT_FILE.
const trustsByVariable = runtime.GOOS == "linux"

func TestBeyondTheGapUpstreamsNamesGiveTheOriginalBytes(t *testing.T) {
	t.Parallel()
	const (
		elsewhere = "https://downloads.example/Releases/v1/shop.tgz"
		download  = "https://downloads.example/download?chart=queried&v1&token=secret"
		likeOCI   = "https://git.example/v2/x/manifests/install"
		manifest  = "https://git.example/api/v4/files/install.yaml/raw?ref=v1"
	)
	up := upstream.Start(t)
	chart := shop(up)
	archive := chart.Archive()
	signed, keyring := signChart(t, "shop.tgz", archive)
	up.AddChart("stable", archive, func(e *upstream.Entry) { e.URLs = []string{elsewhere} })
	byQuery := upstream.Chart{Name: "queried", Version: "1.0.0"}.Archive()
	up.AddChart("stable", byQuery, func(e *upstream.Entry) { e.URLs = []string{download} })
	up.SetFile("/download", byQuery)
	up.Script("/v2/x/manifests/install", upstream.Always, upstream.Respond(http.StatusOK, "two"))
	up.SetFile("/Releases/v1/shop.tgz", archive)
	up.SetFile("/Releases/v1/shop.tgz.prov", signed)
	up.SetFile("/api/v4/files/install.yaml/raw", []byte("one"))
	chart.Name = "operator"
	operator := up.PushChart("charts", chart.Archive())
	image := up.Push("library/app", "1", upstream.Image{Seed: "app"}.Build())
	up.Push("library/app", "2", image)

	near := New(t, standIns(up)+fmt.Sprintf("  downloads.example: {url: %q}\n  git.example: {url: %[1]q}", up.URL()),
		chartEntries("https://charts.example/stable shop 1.0.0", "https://charts.example/stable queried 1.0.0", "oci://registry.example/charts operator 1.0.0"),
		"images: [app:1, app:2]", fmt.Sprintf("files: [%q, %q]", manifest, likeOCI))
	far := New(t, "offline: true", "transparent: true", "onDemand: []").Start()
	early := byProxy(t, far, nil)
	early.fails("https://charts.example/stable/index.yaml", "Atoll does not answer for charts.example", "sync or import")
	Contains(t, far.Run("status"), "clients asked the proxy for charts.example")
	near.Run("sync")
	cross(t, near, far)
	up.Stop()
	early.fails("https://charts.example/stable/index.yaml", "not authorized to sign for this name")
	Lacks(t, string(far.Read("site.tar")), "secret")

	for _, v := range []visitor{byProxy(t, far, nil), bySecureProxy(t, far), byDNS(t, far)} {
		for rawURL, want := range map[string][]byte{
			elsewhere:           archive,
			elsewhere + ".prov": signed,
			download:            byQuery,
			likeOCI:             []byte("two"),
			manifest:            []byte("one"),

			"http://charts.example/stable/shop-1.0.0.tgz":                                       archive,
			"https://registry.example/v2/charts/operator/manifests/1.0.0":                       operator.Bytes(),
			"https://registry-1.docker.io/v2/library/app/manifests/1?ns=other.example":          image.Bytes(),
			"https://index.docker.io/v2/library/app/blobs/" + image.Layers[0].Digest().String(): image.Layers[0].Bytes(),
		} {
			if v.get(rawURL) != string(want) {
				t.Errorf("%s has other bytes than the upstream's", rawURL)
			}
		}
		v.expect(http.StatusNotFound, http.MethodGet, strings.Replace(manifest, "v1", "v2", 1))
		v.expect(http.StatusNotFound, http.MethodGet, strings.Replace(download, "v1", "v2", 1))
		page := v.expect(http.StatusOK, http.MethodGet, "https://docker.io/v2/library/app/tags/list?n=1")
		Contains(t, page.Body+page.Header.Get("Link"), `"name":"library/app"`, "</v2/library/app/tags/list?last=1&n=1>")
		v.expect(http.StatusNotFound, http.MethodGet, "https://registry.example/v2/org/lacking/manifests/1")
	}
	status := far.Run("status")
	Contains(t, status, "registry.example/org/lacking:1")
	Lacks(t, status, "asked the proxy")

	if !trustsByVariable {
		return
	}
	EachHelm(t, func(t *testing.T, helm *Client) {
		helm.Env = far.ProxyEnv("")
		helm.Run("pull", "oci://registry.example/charts/operator:1.0.0@"+operator.Digest().String(), "--untar")
		Contains(t, helm.Run("pull", elsewhere, "--verify", "--keyring", keyring), "Chart Hash Verified")
		helm.Run("repo", "add", "stable", "https://charts.example/stable/")
		Contains(t, helm.Run("dependency", "build", "operator"), "Downloading db from repo https://charts.example/stable")
	})
}

func TestTransparentModeIsNoTunnelAndTakesNoWrites(t *testing.T) {
	t.Parallel()
	up, stranger := upstream.Start(t), upstream.Start(t)
	image := up.Push("open/app", "1", upstream.Image{Seed: "open"}.Build())
	up.Push("closed/app", "1", upstream.Image{Seed: "closed"}.Build())
	a := New(t, standIns(up), "onDemand: [registry.example/open, docker.io]").Start()
	pushArtifact(t, a, "private/app", "1", image)
	a.Expect(http.StatusNotFound, "/transparent-ca.crt")
	Contains(t, proxyAnswer(t, a, "CONNECT registry.example:443"), "403", "transparent: true")
	Contains(t, proxyAnswer(t, a, "GET http://registry.example/index.yaml"), "403")

	a.Reload(standIns(up), "onDemand: [registry.example/open, docker.io]", "transparent: [registry.example]")
	for _, request := range []string{
		"CONNECT " + stranger.Host(), "GET " + stranger.URL() + "/", "CONNECT docker.io:443",
		"CONNECT registry.example:22", "CONNECT sub.registry.example:443", "CONNECT registry.example.:8443",
	} {
		Contains(t, proxyAnswer(t, a, request), "403", "list it under transparent")
	}
	v := byProxy(t, a, nil)
	v.get("https://registry.example/v2/open/app/manifests/1")
	v.expect(http.StatusForbidden, http.MethodGet, "https://registry.example/v2/", "Host: "+stranger.Host())
	for _, path := range []string{"/v2/closed/app/manifests/1", "/v2/private/app/manifests/1", "/metrics", "/api/v1/status", "/", "/../private/index.yaml"} {
		v.expect(http.StatusNotFound, http.MethodGet, "https://registry.example"+path)
	}
	for method, path := range map[string]string{"POST": "/v2/open/app/blobs/uploads/", "DELETE": "/v2/open/app/manifests/1", "PUT": "/file", "GET": "/v2/_catalog"} {
		v.expect(http.StatusMethodNotAllowed, method, "https://registry.example"+path)
	}
	v.get(a.URL("/v2/private/app/manifests/1"))
	byDNS(t, a).fails("https://docker.io/v2/", "certificate is valid for localhost")
	if stranger.Connections() > 0 || up.Count("/v2/closed/*") > 0 {
		t.Errorf("the stranger got %d connections, and the upstream %v", stranger.Connections(), up.Requests())
	}
}

func TestAnAtollThatIsItsOwnProxyDoesNotTakeItsStoreForTheUpstream(t *testing.T) {
	t.Parallel()
	a := New(t, "transparent: [charts.example]", chartEntries("http://charts.example/stable shop *"))
	a.Env = []string{"HTTP_PROXY=" + a.URL("")}
	a.Start()
	Eventually(t, "the loop to be found", func() bool { return strings.Contains(a.Daemon.Log(), "came back to it") })
}

// proxyAnswer returns the status and the body for a request's line.
func proxyAnswer(t *testing.T, a *Atoll, line string) string {
	t.Helper()
	conn, err := net.Dial("tcp", a.Host)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: any\r\nConnection: close\r\n\r\n", line)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body) // what came is compared
	return response.Status + "\n" + string(body)
}

func TestAuthAppliesUnderUpstreamsNamesAndTheDoctorChecksTheClient(t *testing.T) {
	t.Parallel()
	const image = "https://registry.example/v2/app/manifests/1"
	up := upstream.Start(t)
	up.Push("app", "1", upstream.Image{Seed: "app"}.Build())
	a := New(t, standIns(up), "onDemand: [registry.example]", "transparent: true", "auth: {htpasswd: users, anonymous: none}")
	a.WriteUsers("ann").Start()
	upstreamsLogin := "Authorization: Bearer upstream-secret"

	for _, v := range []visitor{byProxy(t, a, nil), byDNS(t, a)} {
		for _, rawURL := range []string{"https://registry.example/v2/", image, "http://registry.example/ca.crt"} {
			Contains(t, v.expect(http.StatusUnauthorized, http.MethodGet, rawURL).Header.Get("WWW-Authenticate"), "Basic")
		}
		v.get(image, Basic("ann"))
	}
	byProxy(t, a, url.UserPassword("ann", "wrong")).expect(http.StatusUnauthorized, http.MethodGet, image)
	ann := byProxy(t, a, url.UserPassword("ann", Password("ann")))
	ann.get(image, upstreamsLogin)
	ann.get(strings.Replace(image, "https", "http", 1))
	if trustsByVariable {
		examineClients(t, a, up)
	}

	a.Write("users", nil)
	Eventually(t, "the open connection to lose its login", func() bool {
		got, _ := ann.try(http.MethodGet, image)
		return got.Status == http.StatusUnauthorized
	})
	a.Configure(standIns(up), "onDemand: [registry.example]", "transparent: true", "auth: {htpasswd: users}")
	Eventually(t, "anonymous pulls", func() bool { return a.Has("/index.yaml") })
	byDNS(t, a).get("https://registry.example/v2/")
	byDNS(t, a).get(image, upstreamsLogin)
	Lacks(t, a.Daemon.Log()+fmt.Sprintf("%#v", up.Requests()), "upstream-secret")
}

func examineClients(t *testing.T, a *Atoll, up *upstream.Server) {
	t.Helper()
	client := NewClient(t, "atoll")
	client.Write(".docker/config.json", fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, a.Host, strings.TrimPrefix(Basic("ann"), "Authorization: Basic ")))
	examine := Args("doctor " + a.URL(""))

	client.Exit(0, examine, "as a proxy, it answers for registry.example", "neither HTTPS_PROXY nor DNS leads to Atoll")
	client.Env = a.ProxyEnv("")
	client.Exit(1, examine, "wants a login for registry.example")
	client.Env = a.ProxyEnv("ann")[:2]
	client.Exit(1, Args("doctor registry.example/app:1"), "its transparent CA is not trusted here")
	client.Env = a.ProxyEnv("ann")
	client.Exit(0, Args("doctor registry.example/app:1"))
	client.Exit(1, Args("doctor other.example/app:1"), "Atoll does not answer for other.example")

	a.Configure(standIns(up), "onDemand: [registry.example, charts.example]", "transparent: true", "auth: {htpasswd: users, anonymous: none}")
	Eventually(t, "the new host", func() bool {
		return strings.Contains(a.Get("/api/v1/setup", Basic("ann")), `"hosts":["charts.example"`)
	})
	got := client.Exit(1, examine, "is from before Atoll answered for charts.example", "by the proxy for registry.example, and is trusted")
	Lacks(t, got.Output(), "ssword")
}
