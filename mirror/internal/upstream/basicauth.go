package upstream

import (
	"cmp"
	"context"
	"net/http"

	"github.com/atoll/atoll/mirror/internal/upstream/credentials"
)

// presigned reports whether a request goes out bare at first. An object store rejects
// an Authorization header on a signed URL, even behind the registry's own host name.
func (t target) presigned() bool { return t.redirected && t.signed() }

// sendWithBasic sends the login unasked, as Helm does: private repositories often
// answer a stranger with 404 or a login page.
func (p *Pool) sendWithBasic(ctx context.Context, t target, r request) (*answer, error) {
	if t.presigned() {
		if a, err := p.send(ctx, t, r, grant{}); failureOf(err).status != http.StatusUnauthorized {
			return a, err
		}
	}
	l, err := p.login(ctx, t, false, nil)
	if err != nil {
		return nil, err
	}
	for renewals := 0; ; renewals++ {
		a, refusal := p.send(ctx, t, r, basicGrant(t, l))
		// A second change covers a password that was replaced while it was being read.
		if !failureOf(refusal).refused() || renewals == 2 {
			return a, refusal
		}
		l, err = p.changedLogin(ctx, t, false, l)
		if l == nil {
			return nil, cmp.Or(err, refusal)
		}
	}
}

// basicGrant falls back on a login in the URL, as Helm does.
func basicGrant(t target, l *login) grant {
	if user := t.url.User; user != nil && l.Anonymous() && t.access != Anonymous {
		password, _ := user.Password()
		l = &login{Login: credentials.Login{Username: user.Username(), Password: password}}
	}
	return grant{header: l.Basic(), login: l}
}
