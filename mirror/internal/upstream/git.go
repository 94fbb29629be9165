package upstream

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

// See https://git-scm.com/docs/gitprotocol-http.
const (
	gitService  = "git-upload-pack"
	gitRefsPath = "/info/refs"
)

// GitConn is one conversation with a server's git-upload-pack. It reads the list of refs, and
// after [GitConn.Ask] the answer.
type GitConn struct {
	target  target
	secrets []string
	body    io.ReadCloser
	ask     func(request string) (io.ReadCloser, error)
	broke   error
}

func (c *GitConn) Read(b []byte) (int, error) {
	n, err := c.body.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		c.broke = err
	}
	return n, err
}

// Ask sends the conversation's one request.
func (c *GitConn) Ask(request string) error {
	answer, err := c.ask(request)
	if err == nil {
		c.body = answer
	}
	return err
}

// Explain returns the error for an answer that could not be decoded. Decoders hide why a read
// failed, and quote what the server said.
func (c *GitConn) Explain(err error) error {
	if c.broke != nil {
		return c.broke
	}
	return failf("%s gave no usable answer (%s)", c.target, redact.Text(err.Error(), c.secrets...))
}

// Git calls talk with a connection to the repository at an http or https URL, and calls it
// again with a new one if that breaks.
func (p *Pool) Git(ctx context.Context, u *url.URL, via Via, talk func(*GitConn) error) error {
	t := p.start(ctx, u, via, false)
	return p.runGitExchange(ctx, t, talk, func() (*GitConn, error) { return p.dialGit(ctx, t) })
}

func (p *Pool) runGitExchange(ctx context.Context, t target, talk func(*GitConn) error, dial func() (*GitConn, error)) error {
	end, err := t.calls.Begin(t.host)
	if err != nil {
		return err
	}
	defer end()
	return p.retrier().do(ctx, func() error {
		release, err := p.slotsOf(t).transfer(ctx)
		if err != nil {
			return err
		}
		defer release()
		conn, err := dial()
		if err != nil {
			return err
		}
		defer func() { conn.body.Close() }()
		return talk(conn)
	})
}

func (p *Pool) dialGit(ctx context.Context, first target) (*GitConn, error) {
	conn := &GitConn{}
	send := func(ctx context.Context, t target, r request) (*answer, error) {
		if origin(t.url) == origin(first.url) {
			t.url.User = first.url.User // GitLab redirects to add ".git"
		}
		conn.target = t
		return p.sendWithBasic(ctx, t, r)
	}
	listing := first
	listing.url = first.url.JoinPath(gitRefsPath)
	listing.url.RawQuery = "service=" + gitService
	refs, err := p.follow(ctx, listing, p.gitRequest(http.MethodGet), send)
	if err != nil {
		return nil, err
	}
	conn.secrets, err = p.secretsOf(ctx, conn.target)
	err = cmp.Or(err, decodeRefs(conn.target, refs))
	if err != nil {
		refs.body.Close()
		return nil, err
	}
	conn.body = refs.body
	conn.ask = func(body string) (io.ReadCloser, error) {
		refs.discard()
		r := p.gitRequest(http.MethodPost)
		r.body = body
		r.header.Set("Content-Type", "application/x-"+gitService+"-request")
		r.header.Set("Accept", "application/x-"+gitService+"-result")
		a, err := p.follow(ctx, serviceBeside(conn.target), r, send)
		if err != nil {
			return nil, err
		}
		_, err = a.decode(false)
		if err != nil {
			a.body.Close()
		}
		return a.body, err
	}
	return conn, nil
}

func (p *Pool) gitRequest(method string) request {
	// Some servers show their web pages to any client that does not say "git/".
	agent := "git/2.0 (" + p.options.UserAgent + ")"
	return request{method: method, background: true, header: http.Header{"User-Agent": {agent}, "Accept-Encoding": {"gzip"}}}
}

func (p *Pool) secretsOf(ctx context.Context, t target) ([]string, error) {
	l, err := p.login(ctx, t, false, nil)
	if err != nil {
		return nil, err
	}
	// A token often stands in a URL as the user's name.
	return append(basicGrant(t, l).secrets(t), t.url.User.Username()), nil
}

func decodeRefs(t target, refs *answer) error {
	if !strings.HasPrefix(refs.header.Get("Content-Type"), "application/x-"+gitService+"-advertisement") {
		return failf("%s does not answer as a Git server does", t).
			fix("use the URL that git clone takes; if a login page is in the way, set credentials for %s under upstreams", t.host)
	}
	_, err := refs.decode(false)
	return err
}

// serviceBeside returns where requests go, given where the refs were found. A repository that
// has moved redirects only the listing.
func serviceBeside(listing target) target {
	u := *listing.url
	u.Path = strings.TrimSuffix(u.Path, gitRefsPath) + "/" + gitService
	u.RawPath = ""
	u.RawQuery = ""
	listing.url = &u
	return listing
}
