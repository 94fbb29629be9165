package upstream_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/atoll/atoll/config"
	scripted "github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

// gitHost has one repository, over both SSH and HTTP.
type gitHost struct {
	scripted.SSH
	web *scripted.Server
	t   *testing.T
}

func newGitHost(t *testing.T) gitHost {
	t.Setenv("SSH_AUTH_SOCK", "")
	web := scripted.Start(t)
	web.Git("apps").Commit(map[string]string{"a": "a"})
	return gitHost{SSH: web.StartSSH(), web: web, t: t}
}

// list begins to read the refs, with these settings for the SSH host, or with none.
func (h gitHost) list(settings *config.Upstream) error {
	upstreams := map[string]config.Upstream{h.web.Host(): {}}
	if settings != nil {
		upstreams[h.Host] = *settings
	}
	pool := upstream.New(upstream.Options{Upstreams: upstreams, StallTimeout: time.Second, RetryDelay: time.Millisecond})
	defer pool.Close()
	overSSH := &url.URL{Scheme: "ssh", Host: h.Host, Path: "/apps"}
	overWeb := &url.URL{Scheme: "http", Host: h.web.Host(), Path: "/apps"}
	return pool.GitOverSSH(h.t.Context(), overSSH, overWeb, withLogins, func(conn *upstream.GitConn) error {
		_, err := io.ReadFull(conn, make([]byte, 4))
		return err
	})
}

// knownAs returns a list of known hosts that gives h the key of another.
func (h gitHost) knownAs(other gitHost) string {
	return tempFile(h.t, strings.Replace(h.read(other.KnownHostsFile), other.port(), h.port(), 1))
}

func (h gitHost) port() string { return h.Host[strings.LastIndex(h.Host, ":"):] }

func (h gitHost) read(file string) string {
	content, err := os.ReadFile(file)
	h.check(err)
	return string(content)
}

func (h gitHost) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h gitHost) expect(err error, want string, overWeb int) {
	h.t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		h.t.Errorf("got %v, want %q", err, want)
	}
	if got := h.web.Count("*"); got != overWeb {
		h.t.Errorf("HTTP got %d requests, want %d", got, overWeb)
	}
	h.web.ResetTraffic()
}

// startAgent gives the user an agent with one key.
func (h gitHost) startAgent(keyFile string) {
	key, err := ssh.ParseRawPrivateKey([]byte(h.read(keyFile)))
	h.check(err)
	keys := agent.NewKeyring()
	h.check(keys.Add(agent.AddedKey{PrivateKey: key}))
	h.t.Chdir(h.t.TempDir()) // a socket's path must be short
	listener, err := net.Listen("unix", "agent")
	h.check(err)
	h.t.Cleanup(func() { listener.Close() })
	h.t.Setenv("SSH_AUTH_SOCK", "agent")
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = agent.ServeAgent(keys, conn) // it ends with the connection
		}
	}()
}

func (h gitHost) knownAtHome(knownHosts string) {
	home := h.t.TempDir()
	h.t.Setenv("HOME", home)
	h.check(os.Mkdir(filepath.Join(home, ".ssh"), 0o700))
	h.check(os.Symlink(knownHosts, filepath.Join(home, ".ssh", "known_hosts")))
}

func TestAConfiguredSSHKeyNeedsTheRightHostAndNeverFallsBack(t *testing.T) {
	h := newGitHost(t)
	other := newGitHost(t)
	h.expect(h.list(&config.Upstream{SSHKey: h.KeyFile, KnownHosts: h.KnownHostsFile}), "", 0)
	h.expect(h.list(&config.Upstream{SSHKey: h.KeyFile}), "has no host key of "+h.Host, 0)
	h.expect(h.list(&config.Upstream{SSHKey: h.KeyFile, KnownHosts: h.knownAs(other)}), "shows another host key", 0)
	h.expect(h.list(&config.Upstream{SSHKey: h.KeyFile, KnownHosts: h.KeyFile}), "cannot be read as a list of known hosts;", 0)
	h.expect(h.list(&config.Upstream{SSHKey: other.KeyFile, KnownHosts: h.KnownHostsFile}), "refused the SSH key", 0)
}

func TestTheUsersAgentIsTriedBeforeHTTP(t *testing.T) {
	h := newGitHost(t)
	other := newGitHost(t)
	listed := &config.Upstream{}
	h.knownAtHome(h.KnownHostsFile)
	h.expect(h.list(listed), "", 1)
	h.startAgent(other.KeyFile)
	h.expect(h.list(listed), "", 1)
	h.startAgent(h.KeyFile)
	h.expect(h.list(listed), "", 0)
	h.knownAtHome(h.knownAs(other))
	h.expect(h.list(listed), "shows another host key", 0)
}

func TestSSHKeepsAwayFromAPrivateHostThatIsNotListed(t *testing.T) {
	h := newGitHost(t)
	h.knownAtHome(h.KnownHostsFile)
	h.startAgent(h.KeyFile)
	h.expect(h.list(nil), "", 1)
}

func TestAnSSHServerThatSaysNothingIsGivenUp(t *testing.T) {
	h := newGitHost(t)
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	h.check(err)
	defer silent.Close()
	answering := h
	h.Host = silent.Addr().String()
	err = h.list(&config.Upstream{SSHKey: h.KeyFile, KnownHosts: h.knownAs(answering)})
	h.expect(err, "did not answer in time", 0)
	if !upstream.Temporary(err) || errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want an error that may pass", err)
	}
}
