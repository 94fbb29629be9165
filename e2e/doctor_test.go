package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

type finding struct {
	Check, Result, Detail, Remedy string
	Switches                      []struct{ Client, Use string }
}

// diagnose runs atoll doctor, and returns a line for each finding.
func diagnose(t *testing.T, c *Client, code int, args ...string) string {
	t.Helper()
	output := c.Exit(code, append([]string{"doctor", "--json"}, args...)).Stdout
	var lines strings.Builder
	for _, section := range Decode[struct {
		Sections []struct{ Findings []finding }
	}](t, output).Sections {
		for _, f := range section.Findings {
			if (f.Result == "ok") != (f.Remedy == "") {
				t.Errorf("a finding has a remedy exactly when something is wrong, but: %+v", f)
			}
			fmt.Fprintf(&lines, "%s %s: %s -> %s %v\n", f.Result, f.Check, f.Detail, f.Remedy, f.Switches)
		}
	}
	return lines.String()
}

func stockedUpstream(t *testing.T, start func(testing.TB) *upstream.Server) *upstream.Server {
	up := start(t)
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	up.Push("team/app", "v1", upstream.Index(upstream.Image{Seed: "app"}.Build()))
	return up
}

func TestDoctorExaminesTheLocalAtoll(t *testing.T) {
	t.Parallel()
	up, elsewhere := stockedUpstream(t, upstream.Start), FreeHost(t)
	a := New(t, `addresses: ["http://$HOST", "https://$HOST", "http://`+elsewhere+`"]`,
		`upstreams: {up.example: {url: "`+up.URL()+`"}}`,
		`charts: [{repo: "https://up.example/stable", name: web}]`, `images: [up.example/team/app:v1]`)
	Contains(t, diagnose(t, a.Client, 1), "failure daemon: none has", "start atoll serve", "ok upstream: up.example has image")

	a.Synced()
	Contains(t, diagnose(t, a.Client, 0), "ok config", "ok daemon", " disk: ",
		"ok upstream: https://up.example/stable has chart web",
		"ok protocol: plain HTTP, and HTTPS too", "ok certificate: trusted through "+a.CAFile(),
		"ok manifest: up.example/team/app:v1, and its config", "ok index: /index.yaml lists 1 chart, and web 1.0.0 downloads",
		"warning connection: nothing listens at "+elsewhere)
	Contains(t, diagnose(t, a.Client, 0, a.Host+"/up.example/stable"), "ok daemon", "ok index: /up.example/stable/index.yaml lists 1 chart")

	up.RequireBasic("robot", "secret")
	Contains(t, diagnose(t, a.Client, 1), "failure upstream: chart web", "failure upstream: image up.example/team/app:v1", "credentials", "ok manifest")

	a.Write("atoll.yaml", []byte("schedul: 1h\n"))
	Contains(t, diagnose(t, a.Client, 2), "failure config", "atoll.yaml:1", "use one of addresses,")
}

func TestDoctorNamesWhatHoldsAtollsPort(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	a := New(t, `listen: ["`+up.Host()+`"]`, "offline: true")
	Contains(t, diagnose(t, a.Client, 1), "another program holds "+up.Host(), "none is asked, since the config says offline")

	up.Script("GET /*", upstream.Always, upstream.Status(http.StatusForbidden, "Server: AirTunes/770.8.1"))
	Contains(t, diagnose(t, a.Client, 1, up.Host()), "failure registry: macOS's AirPlay Receiver")
}

func TestDoctorNamesEachClientsSwitchForAPlainPort(t *testing.T) {
	t.Parallel()
	stock, atoll := StartRegistry(t, t.TempDir()), NewClient(t, "atoll")
	for _, scheme := range []string{"https://", "oci://"} {
		atoll.Exit(1, []string{"doctor", scheme + stock.Host}, "FAIL  protocol", stock.Host+" speaks only plain HTTP",
			"--plain-http", `"insecure-registries": ["`+stock.Host+`"]`, `[host."http://`+stock.Host+`"]`, "spec.insecure", "1 check failed")
	}
	Contains(t, diagnose(t, atoll, 0, stock.Host), "ok protocol: plain HTTP ->", "warning manifest: the server lists nothing")

	up := stockedUpstream(t, upstream.Start)
	NewClient(t, "crane").Run("copy", up.Host()+"/team/app:v1", stock.Host+"/app:v1")
	Contains(t, diagnose(t, atoll, 0, "http://"+stock.Host), "ok manifest: app:v1, and its config")
	Contains(t, diagnose(t, atoll, 1, "http://"+stock.Host+"/v2/app/manifests/v2"), "failure manifest: for app:v2 the server answers 404")
}

func TestDoctorTellsTheLayersOfAConnectionApart(t *testing.T) {
	t.Parallel()
	atoll := NewClient(t, "atoll")
	Contains(t, diagnose(t, atoll, 1, FreeHost(t)), "failure connection: nothing listens", "where localhost means itself")

	mute, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer mute.Close()
	go func() {
		for conn, err := mute.Accept(); err == nil; conn, err = mute.Accept() {
			conn.Close()
		}
	}()
	Contains(t, diagnose(t, atoll, 1, mute.Addr().String()), "ok connection", "answers neither HTTP nor HTTPS")

	secure := New(t, `listen: ["https://$HOST"]`).Start()
	Contains(t, diagnose(t, atoll, 1, "http://"+secure.Host), "speaks only HTTPS")
	Contains(t, diagnose(t, atoll, 1, secure.Host), "is not trusted here", "https://"+secure.Host+"/ca.crt (SHA-256 ", "--ca-file", "ok certificate: names")
	Contains(t, diagnose(t, atoll, 0, secure.Host, "--ca-file", secure.CAFile()), "trusted through", "ok index: /index.yaml lists 0 charts")

	mutual := upstream.StartMutualTLS(t)
	Contains(t, diagnose(t, atoll, 1, mutual.URL(), "--ca-file", mutual.CAFile()), "breaks off the TLS handshake", "--cert-file")
	cert, key := mutual.ClientCertFiles()
	mutual.Push("app", "1", seeded("app"))
	Contains(t, diagnose(t, atoll, 0, mutual.Host()+"/app:1", "--ca-file", mutual.CAFile(), "--cert-file", cert, "--key-file", key), "ok manifest")
	atoll.Exit(2, []string{"doctor", mutual.URL(), "--cert-file", cert}, "take a certificate and its key")
}

func TestDoctorBlamesAProxyThatStandsInTheWay(t *testing.T) {
	t.Parallel()
	atoll := NewClient(t, "atoll")
	Contains(t, diagnose(t, atoll, 1, "registry.example"), "left to the proxy", "the proxy 127.0.0.1:1 cannot be reached", "correct HTTPS_PROXY")

	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer server.Close()
	proxy := server.Listener.Addr().String()
	atoll.Env = []string{"HTTP_PROXY=http://me:secret@" + proxy, "HTTPS_PROXY=http://me:secret@" + proxy}
	for _, url := range []string{"https://registry.example", "http://registry.example:5000"} {
		found := diagnose(t, atoll, 1, url)
		Contains(t, found, "failure connection: the proxy "+proxy+" answers", "add registry.example to NO_PROXY")
		Lacks(t, found, "secret")
	}
}

func TestDoctorTriesTheLoginThatAClientWould(t *testing.T) {
	t.Parallel()
	a := New(t, "auth: {htpasswd: users, anonymous: none}").WriteUsers("dev").Start()
	atoll := NewClient(t, "atoll")
	Contains(t, diagnose(t, atoll, 1, a.Host), "failure login: the server wants a login")

	helm := NewClient(t, "helm4")
	helm.Dir = atoll.Dir
	helm.Run("registry", "login", a.Host, "--plain-http", "-u", "dev", "-p", Password("dev"))
	Contains(t, diagnose(t, atoll, 0, a.Host), "ok login: as dev, from Helm", "ok index")

	crane := NewClient(t, "crane")
	crane.Dir = atoll.Dir
	crane.Run("auth", "login", a.Host, "-u", "dev", "-p", "outdated")
	Contains(t, diagnose(t, atoll, 1, a.Host), "failure login: the server refuses dev, from Docker")

	given := atoll.Command(t.Context(), "doctor", a.Host, "-u", "dev", "--password-stdin")
	given.Stdin = strings.NewReader(Password("dev") + "\r\n")
	output, err := given.CombinedOutput()
	if Contains(t, string(output), "as dev, from the command line"); err != nil {
		t.Error(err)
	}
	Lacks(t, atoll.Exit(2, []string{"doctor", "http://dev:hunter2@" + a.Host}, "--password-stdin").Output(), "hunter2")

	a.Reload("auth: {htpasswd: users, anonymous: pull}")
	Contains(t, diagnose(t, NewClient(t, "atoll"), 0, a.Host), "ok login: none is needed to pull")
}

func TestDoctorSendsNoLoginPastACertificateThatFails(t *testing.T) {
	t.Parallel()
	up := stockedUpstream(t, upstream.StartTLS)
	up.RequireBasic("robot", "secret")
	atoll, crane := NewClient(t, "atoll"), NewClient(t, "crane")
	crane.Dir = atoll.Dir
	crane.Run("auth", "login", up.Host(), "-u", "robot", "-p", "secret")

	Contains(t, diagnose(t, atoll, 1, up.URL()+"/team/app"), `its issuer "CN=upstream CA" is not trusted`)
	for _, request := range up.Requests() {
		if request.Header.Get("Authorization") != "" {
			t.Errorf("%v carried a login", request)
		}
	}
	Contains(t, diagnose(t, atoll, 0, up.URL()+"/team/app", "--ca-file", up.CAFile()), "ok login: as robot", "ok manifest: team/app:v1")
}

func TestDoctorExplainsAReadThatFails(t *testing.T) {
	t.Parallel()
	atoll, nowhere := NewClient(t, "atoll"), "http://"+FreeHost(t)
	for _, c := range []struct {
		path, pattern string
		fault         upstream.Fault
		want          string
	}{
		{"/team/app:v1", "GET /v2/*/manifests/*", upstream.Corrupt(), "failure manifest"},
		{"/team/app:v1", "GET /v2/*/manifests/*", upstream.LoginPage(), "is no OCI or Docker manifest"},
		{"/team/app:v1", "GET /v2/*/manifests/*", upstream.Status(http.StatusTooManyRequests), "429 Too Many Requests -> wait"},
		{"/team/app:v1", "GET /v2/*/blobs/*", upstream.Corrupt(), "the config of team/app:v1 does not match its digest"},
		{"/team/app:v1", "GET /v2/*/blobs/*", upstream.Redirect(nowhere), "the server sends clients to " + nowhere},
		{"", "GET /v2/", upstream.Status(http.StatusUnauthorized, `WWW-Authenticate: Bearer realm="`+nowhere+`/token"`), "failure login: for a token the server sends clients to " + nowhere},
		{"", "GET /v2/", upstream.Status(http.StatusBadGateway), "failure registry: for /v2/ the server answers 502"},
		{"", "GET /*", upstream.LoginPage(), "/v2/ is a web page"},
		{"/stable", "GET /stable/index.yaml", upstream.LoginPage(), "/stable/index.yaml is no Helm index"},
		{"/stable", "GET /stable/*.tgz", upstream.Corrupt(), "the archive of web 1.0.0 does not match the digest"},
		{"/stable/index.yaml", "GET /stable/*.tgz", upstream.Status(http.StatusNotFound), "for the archive of web 1.0.0 the server answers 404"},
	} {
		up := stockedUpstream(t, upstream.Start)
		up.Script(c.pattern, upstream.Always, c.fault)
		Contains(t, diagnose(t, atoll, 1, up.URL()+c.path), c.want)
	}

	classic := stockedUpstream(t, upstream.Start)
	classic.Script("GET /v2/*", upstream.Always, upstream.Status(http.StatusNotFound))
	Contains(t, diagnose(t, atoll, 0, classic.URL()+"/stable/"), "a chart repository, with no OCI API", "web 1.0.0 downloads")
}
