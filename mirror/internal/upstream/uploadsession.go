package upstream

import (
	"context"
	"net/url"
	"strings"
)

// followLocation takes the session's next address from an answer. On another host, that gets none of the registry's credentials.
func (u *upload) followLocation(ctx context.Context, a *answer) error {
	address, ok := a.location()
	if !ok {
		return failf("%s names no address for an upload", a.from).fix("check that it is a registry")
	}
	next := u.pool.redirect(ctx, a.from, address, true)
	if a.from.url.Scheme == "https" && next.unencrypted() {
		return failf("%s wants the upload over plain HTTP", a.from).fix("have the proxy before it send X-Forwarded-Proto: https")
	}
	next.redirected = origin(next.url) != origin(a.from.url) || a.from.redirected
	next.push = pushScope{}
	if next.host == a.from.host {
		next.push.repository = a.from.push.repository
	}
	u.session = &next
	return nil
}

func (u *upload) send(ctx context.Context, t target, req request) (*answer, error) {
	a, err := u.pool.exchange(ctx, t, req)
	if err == nil {
		a.discard()
	}
	return a, err
}

func uploadRequest(method string) request {
	req := apiRequest(method, "*/*")
	req.header.Set("Content-Type", "application/octet-stream")
	req.writes = true
	return req
}

// withQuery adds to the query, and leaves what is there as it is spelled, since that may be signed.
func (t target) withQuery(more url.Values) target {
	u := *t.url
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+more.Encode(), "&")
	t.url = &u
	return t
}
