package upstream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

const (
	sshPort = "22"
	gitUser = "git"

	// gitFlush tells git-upload-pack that nothing is wanted, so that it logs no error.
	gitFlush = "0000"
)

// GitOverSSH is [Pool.Git] for an ssh URL. Where no key is at hand, or those of the user's agent
// do not get in, it asks for the same repository at web.
func (p *Pool) GitOverSSH(ctx context.Context, u, web *url.URL, via Via, talk func(*GitConn) error) error {
	t := p.sshTarget(ctx, u, via)
	configured := t.settings.SSHKey != "" && t.access >= Configured
	if !configured && !p.triesAgent(t, web) {
		return withSSHRemedy(t, p.Git(ctx, web, via, talk))
	}
	connected := false
	err := p.runGitExchange(ctx, t, talk, func() (*GitConn, error) {
		conn, err := p.dialSSH(ctx, t)
		connected = connected || err == nil
		return conn, err
	})
	if configured || connected || errors.Is(err, errHostKeyChanged) {
		return err
	}
	webErr := p.Git(ctx, web, via, talk)
	if !Temporary(err) {
		return withSSHRemedy(t, webErr)
	}
	if failureOf(webErr).problem != "" {
		return err // the outage is the cause, and may pass
	}
	return webErr
}

// triesAgent is false where the config says how to reach the host over HTTP.
func (p *Pool) triesAgent(t target, web *url.URL) bool {
	overWeb := p.locate(web, t.access, false)
	return t.access == WithLogins && !overWeb.hasLogin() && overWeb.settings.URL == nil
}

// withSSHRemedy explains a failure of HTTPS to someone who wrote an SSH URL.
func withSSHRemedy(t target, err error) error {
	f, ok := errors.AsType[failure](err)
	if !ok {
		return err
	}
	f.problem = "with no usable SSH key, HTTPS was tried: " + f.problem
	return f.fix("%s", strings.TrimSuffix("set sshKey and knownHosts for "+t.host+" under upstreams, or "+f.remedy, ", or "))
}

// sshTarget takes the settings of the host with its port, or else those of its name alone.
func (p *Pool) sshTarget(ctx context.Context, u *url.URL, via Via) target {
	dialled := *u
	dialled.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), sshPort))
	named := url.URL{Scheme: u.Scheme, Host: dialled.Host}
	if _, listed := p.options.Upstreams[strings.ToLower(named.Host)]; !listed {
		named.Host = strings.TrimSuffix(u.Host, ":"+u.Port())
	}
	t := p.start(ctx, &named, via, false)
	t.url = &dialled
	t.settings.URL = nil // a stand-in speaks HTTP
	return t
}

// dialSSH stands on x/crypto and not on go-git's transport, which dials past the guard, has no
// stall timeout, and reads the user's ssh_config.
func (p *Pool) dialSSH(ctx context.Context, t target) (*GitConn, error) {
	login, err := sshLoginFor(ctx, t)
	if err != nil {
		return nil, err
	}
	defer login.close()
	p.options.Traffic.Asked(t.host)
	tcp, err := p.dialer(route{mayBePrivate: t.mayBePrivate})(ctx, "tcp", t.url.Host)
	if err != nil {
		return nil, connectionFailure(t, grant{}, err)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	context.AfterFunc(ctx, func() { tcp.Close() })
	slow := time.AfterFunc(p.options.StallTimeout, func() {
		cancel(failf("%s did not answer in time", t).withAttempts(attemptsStalled))
	})
	defer slow.Stop()

	command, err := startUploadPack(tcp, t, login.config)
	if err != nil {
		cancel(sshFailure(t, err))
		return nil, context.Cause(ctx)
	}
	broke := func(err error) error { return cmp.Or(context.Cause(ctx), error(connectionFailure(t, grant{}, err))) }
	body := &watchedBody{
		body:       command,
		cancel:     cancel,
		stallClock: stallClock{window: p.options.StallTimeout},
		target:     t,
		traffic:    p.options.Traffic,
		broke:      broke,
	}
	ask := func(request string) (io.ReadCloser, error) {
		command.asked = true
		// A write that fails shows in the next read, with the server's reason.
		go func() { _, _ = io.WriteString(command.stdin, request) }()
		return body, nil
	}
	return &GitConn{target: t, body: body, ask: ask}, nil
}

// remoteCommand is the output of git-upload-pack on a server. It fails if the command does.
type remoteCommand struct {
	target  target
	session *ssh.Session
	stdin   io.Writer
	stdout  io.Reader
	stderr  firstBytes
	asked   bool
}

func startUploadPack(tcp net.Conn, t target, config *ssh.ClientConfig) (*remoteCommand, error) {
	conn, channels, requests, err := ssh.NewClientConn(tcp, t.url.Host, config)
	if err != nil {
		return nil, err
	}
	session, err := ssh.NewClient(conn, channels, requests).NewSession()
	if err != nil {
		return nil, err
	}
	c := &remoteCommand{target: t, session: session}
	session.Stderr = &c.stderr
	c.stdin, _ = session.StdinPipe() // these fail only once the command has started
	c.stdout, _ = session.StdoutPipe()
	return c, session.Start(gitService + " " + shellQuote(t.url.Path))
}

// shellQuote quotes as Git does, since git-shell takes no other way.
func shellQuote(text string) string {
	return "'" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(text) + "'"
}

func (c *remoteCommand) Read(b []byte) (int, error) {
	n, err := c.stdout.Read(b)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	ended := c.session.Wait()
	if _, failed := errors.AsType[*ssh.ExitError](ended); failed {
		return n, failf("%s refused (%s)", c.target, redact.Text(string(c.stderr))).fix("check the repository's name, and that the key may read it")
	}
	return n, cmp.Or(ended, io.EOF)
}

func (c *remoteCommand) Close() error {
	if c.asked {
		return nil
	}
	_, err := io.WriteString(c.stdin, gitFlush)
	return err
}

// firstBytes keeps the start of what is written to it.
type firstBytes []byte

func (f *firstBytes) Write(b []byte) (int, error) {
	*f = append(*f, b[:min(len(b), maxErrorBody-len(*f))]...)
	return len(b), nil
}
