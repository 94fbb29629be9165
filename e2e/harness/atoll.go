package harness

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// Atoll is the built binary with a config and a data folder of its own.
type Atoll struct {
	*Client

	// Host is where the daemon listens, and its first address unless the config says otherwise.
	Host string

	// Daemon is set by Start.
	Daemon *Process

	http http.Client
}

// New writes a config, as [Atoll.Configure] does, and starts nothing.
func New(t testing.TB, config ...string) *Atoll {
	t.Helper()
	a := &Atoll{Client: NewClient(t, "atoll"), Host: FreeHost(t)}
	a.http = http.Client{Transport: &http.Transport{DisableKeepAlives: true, DisableCompression: true}, Timeout: waitTimeout}
	a.Configure(config...)
	return a
}

// Configure replaces atoll.yaml with the given parts. $HOST in them stands for a.Host,
// and listen, addresses and diskReserve are added unless they have them.
func (a *Atoll) Configure(config ...string) {
	a.t.Helper()
	text := strings.Join(config, "\n") + "\n"
	if !strings.Contains(text, "listen:") {
		text += "listen: [\"$HOST\"]\n"
	}
	if !strings.Contains(text, "addresses:") {
		text += "addresses: [\"http://$HOST\"]\n"
	}
	// No test is to depend on how full this machine is. A benchmark also runs older releases, which lack the key.
	_, isTest := a.t.(*testing.T)
	if isTest && !strings.Contains(text, "diskReserve:") {
		text += "diskReserve: 0\n"
	}
	temp := a.Write("atoll.yaml.new", []byte(strings.ReplaceAll(text, "$HOST", a.Host)))
	if err := os.Rename(temp, filepath.Join(a.Dir, "atoll.yaml")); err != nil {
		a.t.Fatal(err)
	}
}

// Data returns the data folder.
func (a *Atoll) Data() string { return filepath.Join(a.Dir, "atoll-data") }

// CAFile returns the file of Atoll's own CA.
func (a *Atoll) CAFile() string { return filepath.Join(a.Data(), "tls", "ca.crt") }

// URL returns the daemon's URL for a path, over plain HTTP.
func (a *Atoll) URL(path string) string { return "http://" + a.Host + path }

// Start runs atoll serve, and returns once it is ready.
func (a *Atoll) Start(flags ...string) *Atoll {
	a.t.Helper()
	daemon := *a.Client
	if racing() {
		daemon.path = Program(a.t, racingAtoll)
	}
	a.Daemon = daemon.Background(append([]string{"serve"}, flags...)...)
	a.Daemon.Await(a.t, a.URL("/readyz"))
	return a
}

// Stop ends the daemon with SIGTERM, which must be a clean stop.
func (a *Atoll) Stop() {
	a.t.Helper()
	if code := a.Daemon.Signal(syscall.SIGTERM); code != 0 {
		a.t.Fatalf("atoll serve ended with code %d", code)
	}
}

// Response is an answer of the daemon, read whole.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Do sends a request for path. Each header is written as "Name: value".
func (a *Atoll) Do(method, path, body string, headers ...string) Response {
	a.t.Helper()
	response, err := Send(&a.http, method, a.URL(path), body, headers...)
	if err != nil {
		a.t.Fatalf("%s %s: %v", method, path, err)
	}
	return response
}

// ClientVia returns a client that reaches every name at one address, as DNS would have it, and trusts only ca.
func ClientVia(address string, ca []byte) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	return &http.Client{Transport: &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: roots},
		DisableKeepAlives: true,
		DialContext:       func(context.Context, string, string) (net.Conn, error) { return net.Dial("tcp", address) },
	}}
}

// Send is [Atoll.Do] for any client and URL.
func Send(client *http.Client, method, url, body string, headers ...string) (Response, error) {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Add(name, value)
		}
	}
	response, err := client.Do(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(content)}, err
}

// Expect sends a GET, whose answer must have this status.
func (a *Atoll) Expect(status int, path string, headers ...string) Response {
	a.t.Helper()
	response := a.Do(http.MethodGet, path, "", headers...)
	if response.Status != status {
		a.t.Fatalf("GET %s: status %d, want %d\n%.2000s", path, response.Status, status, response.Body)
	}
	return response
}

// Get returns the body at path, which must be there.
func (a *Atoll) Get(path string, headers ...string) string {
	a.t.Helper()
	return a.Expect(http.StatusOK, path, headers...).Body
}

// Has reports whether a GET of path succeeds.
func (a *Atoll) Has(path string) bool {
	a.t.Helper()
	return a.Do(http.MethodGet, path, "").Status == http.StatusOK
}

// Status is the part of /api/v1/status that tests look at.
type Status struct {
	Daemon        bool
	Offline       bool
	Addresses     []string
	ConfigProblem string
	Notes         []string
	Charts        []struct {
		Name     string
		Versions []string
	}
	Images []struct {
		Name string
		Tags []string
	}
	Sync struct {
		Running bool
		Next    time.Time
		Last    *Report
	}
}

// Report is the part of a sync's JSON that tests look at.
type Report struct {
	Started, Finished time.Time
	Charts            []struct {
		Stored, Version, Digest string
		New                     bool
	}
	Images []struct {
		Image, Digest string
		New           bool
	}
	Failures, Warnings []struct {
		Subject, Message string
		NeededBy         []string
		Temporary        bool
	}
}

// Status returns the running daemon's status.
func (a *Atoll) Status() Status {
	a.t.Helper()
	return Decode[Status](a.t, a.Get("/api/v1/status"))
}

// AwaitSync returns the daemon's report once it has no sync running, and one planned.
func (a *Atoll) AwaitSync() *Report {
	a.t.Helper()
	var status Status
	Eventually(a.t, "the daemon's sync", func() bool {
		status = a.Status()
		return !status.Sync.Running && !status.Sync.Next.IsZero()
	})
	return status.Sync.Last
}

// Synced starts the daemon, and returns once its first sync has succeeded.
func (a *Atoll) Synced() *Atoll {
	a.t.Helper()
	if report := a.Start().AwaitSync(); len(report.Failures) > 0 {
		a.t.Fatalf("the sync failed: %+v", report.Failures)
	}
	return a
}

// Reload is Configure for a running daemon, and returns once that has taken the new config.
func (a *Atoll) Reload(config ...string) {
	a.t.Helper()
	reloads := func() int { return strings.Count(a.Daemon.Log(), "config reloaded") }
	before := reloads()
	a.Configure(config...)
	Eventually(a.t, "the config to be reloaded", func() bool { return reloads() > before })
}
