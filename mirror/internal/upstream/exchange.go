package upstream

import (
	"cmp"
	"context"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 10

// request is what is asked, wherever the asking leads.
type request struct {
	method   string
	header   http.Header
	form     url.Values // the body of a POST
	body     string     // that of a request with no form
	registry bool       // whether it belongs to the registry API

	// writes means that it is a part of a push, and payload is then its body, if that is a blob.
	writes  bool
	payload *payload

	// noSeeOther makes a 303 a failure like any other status, and not a redirect.
	noSeeOther bool
	// likelyMissing is set for a signature's tag.
	likelyMissing bool
	// background means that no client waits for it, and prefetch that nobody asked for it.
	background, prefetch bool
}

// answer is a response that is the content, a redirect, or a 304. Its body fails
// with a failure, and must be closed.
type answer struct {
	status int
	header http.Header
	size   int64 // -1 if unknown
	body   io.ReadCloser
	from   target
}

// sender sends a request to one target, with the credentials that are due there.
type sender func(context.Context, target, request) (*answer, error)

// exchange makes one attempt at r, with each host's own credentials.
func (p *Pool) exchange(ctx context.Context, t target, r request) (*answer, error) {
	if r.registry {
		return p.follow(ctx, t, r, p.sendToRegistry)
	}
	return p.follow(ctx, t, r, p.sendWithBasic)
}

// follow sends r to t, and on to wherever it is redirected. http.Client would pass
// credentials on to subdomains and other ports, and quote signed URLs in its errors.
func (p *Pool) follow(ctx context.Context, t target, r request, send sender) (*answer, error) {
	for range maxRedirects + 1 {
		a, err := send(ctx, t, r)
		if f := failureOf(err); f.gone && r.registry && t.redirected {
			// The registry has the thing, and it is its store that is at fault.
			f.gone = false
			return nil, f
		}
		if err != nil || !isRedirect(a.status) {
			return a, err
		}
		a.discard()
		u, ok := a.location()
		if !ok {
			return nil, failf("%s redirects to something that is not an http or https URL", t)
		}
		t = p.redirect(ctx, t, u, r.registry)
		t.redirected = true
	}
	return nil, failf("it is redirected more than %d times, last to %s", maxRedirects, t).
		fix("if that leads to a login page, set credentials for %s under upstreams", t.host)
}

// location returns the http or https URL that an answer points at, without any login in it.
func (a *answer) location() (u *url.URL, ok bool) {
	written := a.header.Get("Location")
	u, err := a.from.url.Parse(written)
	if err != nil || written == "" || !isWebURL(u) {
		return nil, false
	}
	u.User = nil
	return u, true
}

func isRedirect(status int) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return true
	}
	return false
}

// roundTrip makes one request.
func (p *Pool) roundTrip(ctx context.Context, t target, r request, g grant) (*http.Response, error) {
	transport, err := p.transport(ctx, t, r.writes)
	if err != nil {
		return nil, err
	}
	broke := func(err error) error {
		if ctx.Err() == nil {
			p.options.Traffic.Broke(t.host)
		}
		return connectionFailure(t, g, err)
	}
	watched, cancel := context.WithCancelCause(ctx)
	req, err := p.newRequest(watched, t, r, g)
	if err != nil {
		cancel(nil)
		return nil, failf("the address is not a valid URL")
	}
	sent, err := r.payload.attach(req, p.options.StallTimeout, uploadStall(t, p.options.StallTimeout, cancel))
	if err != nil {
		cancel(nil)
		return nil, err
	}
	p.options.Traffic.Asked(t.host)
	resp, err := transport.RoundTrip(req)
	if err != nil {
		cancel(nil)
		return nil, cmp.Or(sent.readError(), broke(err))
	}
	p.options.Traffic.Answered(t.host, resp.StatusCode)
	resp.Body = &watchedBody{
		body:       resp.Body,
		cancel:     cancel,
		stallClock: stallClock{window: p.options.StallTimeout},
		target:     t,
		traffic:    p.options.Traffic,
		broke:      broke,
	}
	return resp, nil
}

func (r request) answerOf(t target, g grant, resp *http.Response) (*answer, error) {
	if !r.expects(resp.StatusCode) {
		defer resp.Body.Close()
		return nil, statusFailure(t, g, resp)
	}
	return &answer{status: resp.StatusCode, header: resp.Header, size: resp.ContentLength, body: resp.Body, from: t}, nil
}

func (p *Pool) newRequest(ctx context.Context, t target, r request, g grant) (*http.Request, error) {
	u := *t.url
	// Indexes and Location headers hold spaces, which net/url leaves in a query.
	u.User = nil
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	req, err := http.NewRequestWithContext(ctx, r.method, u.String(), strings.NewReader(cmp.Or(r.body, r.form.Encode())))
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", p.options.UserAgent)
	maps.Copy(req.Header, r.header)
	if r.form != nil {
		req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	}
	if g.header != "" {
		req.Header.Set("Authorization", g.header)
	}
	return req, nil
}

func (r request) expects(status int) bool {
	switch status {
	case http.StatusOK, http.StatusNonAuthoritativeInfo:
		return true
	case http.StatusCreated, http.StatusAccepted, http.StatusNoContent:
		return r.writes
	case http.StatusSeeOther:
		return !r.noSeeOther
	case http.StatusPartialContent:
		return r.header.Get("Range") != ""
	case http.StatusNotModified:
		return r.header.Get("If-None-Match") != "" || r.header.Get("If-Modified-Since") != ""
	}
	return isRedirect(status)
}

// discard reads a short body to its end, so that the connection can be used again.
func (a *answer) discard() {
	_, _ = io.CopyN(io.Discard, a.body, maxErrorBody)
	a.body.Close()
}
