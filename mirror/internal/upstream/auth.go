package upstream

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/mirror/internal/upstream/cached"
)

const (
	// maxRenewals bounds how often one request is sent again with new authority.
	maxRenewals = 3

	// pingLifetime is how long the answer to a ping is kept.
	pingLifetime = time.Hour
)

// registryAuth is how a registry wants its clients to authenticate. It is learned from the
// first refusal, which costs what a ping would, and nothing if the registry is open.
type registryAuth struct {
	challenge atomic.Pointer[challenge] // without a scope
	ping      cached.Value[challenge]
	lockout   lockoutGuard
}

type grantKey struct {
	identity
	repository string
	access     Access
	push       pushScope
}

func (p *Pool) grantFor(t target) *cached.Value[grant] {
	return p.grants.At(grantKey{t.identity(), t.repository(), t.access, t.push})
}

// sendToRegistry follows https://distribution.github.io/distribution/spec/auth/token/.
// A 403 is handled as a 401 is, since that is ECR's answer to an expired password.
func (p *Pool) sendToRegistry(ctx context.Context, t target, r request) (*answer, error) {
	held := p.grantFor(t)
	g := &grant{}
	var err error
	if !t.presigned() {
		g, err = held.Get(ctx, nil, func(previous *grant) (grant, time.Duration, error) { return p.expectedGrant(ctx, t, previous) })
	}
	for renewals := 0; err == nil; renewals++ {
		a, refusal := p.sendGranted(ctx, t, r, *g)
		// Artifactory answers 403 for a missing tag. Only a new token tells that from one that has expired.
		if r.likelyMissing && Forbidden(refusal) && g.isToken() && (renewals > 0 || g.forbidsMissing.Load()) {
			g.forbidsMissing.Store(true)
			return nil, refusal
		}
		c := p.challengeIn(ctx, t, *g, failureOf(refusal))
		if c.scheme == "" || renewals == maxRenewals {
			return a, refusal
		}
		// Once a new token has not helped, the login is suspect. But a bare 401 may also
		// mean that the new token has expired already.
		if g.login != nil && (c.scheme == basic || renewals > 0) {
			final := c.scheme == basic || c.insufficient || failureOf(refusal).status == http.StatusForbidden
			changed, err := p.changedLogin(ctx, t, true, g.login)
			if err != nil {
				return nil, err
			}
			if changed == nil && final {
				return p.sendWithoutLogin(ctx, t, r, g, refusal)
			}
		}
		g, err = held.Get(ctx, g, func(*grant) (grant, time.Duration, error) { return p.obtain(ctx, t, c) })
	}
	return nil, err
}

// sendWithoutLogin gets public content past a forgotten login, and otherwise returns the
// refusal. ECR Public gives a token for a login that has expired, and then answers it with 403.
func (p *Pool) sendWithoutLogin(ctx context.Context, t target, r request, refused *grant, refusal error) (*answer, error) {
	f := failureOf(refusal)
	usedLogin := refused.login.optional() && refused.withheld == ""
	if f.status != http.StatusForbidden || refused.challenge.scheme != bearer || !usedLogin {
		return nil, refusal
	}
	var a *answer
	g, lifetime, err := p.obtainToken(ctx, t, refused.challenge, &login{})
	if err == nil {
		g.login = refused.login
		g.withheld = f.remedy
		a, err = p.send(ctx, t, r, g)
	}
	if Temporary(err) {
		return nil, err
	}
	if err != nil {
		return nil, refusal
	}
	// If this fails, the next request only takes the long way again.
	_, _ = p.grantFor(t).Get(ctx, refused, func(*grant) (grant, time.Duration, error) { return g, lifetime, nil })
	return a, nil
}

// sendGranted is send for a registry, which gets the login itself if it asks for Basic.
func (p *Pool) sendGranted(ctx context.Context, t target, r request, g grant) (a *answer, err error) {
	if g.challenge.scheme != basic {
		return p.send(ctx, t, r, g)
	}
	use := func() error {
		a, err = p.send(ctx, t, r, g)
		return err
	}
	check := func() error { return p.askRoot(ctx, t, g) }
	err = p.registries.At(t.identity()).lockout.send(ctx, verdictKey{login: g.login.Login}, use, check)
	return a, err
}

// expectedGrant gets the grant that t is expected to want, which saves a round trip. If
// the guess is wrong, the request goes out bare and the registry says what it wants.
func (p *Pool) expectedGrant(ctx context.Context, t target, previous *grant) (grant, time.Duration, error) {
	expected := p.registries.At(t.identity()).challenge.Load()
	if previous != nil && previous.challenge.scheme != "" {
		expected = &previous.challenge
	}
	if expected == nil || t.repository() == "" {
		return grant{}, 0, nil
	}
	g, lifetime, err := p.obtain(ctx, t, *expected)
	if err != nil && !Temporary(err) && expected.scheme == bearer {
		return grant{}, defaultTokenLifetime, nil
	}
	return g, lifetime, err
}

// obtain answers a challenge, and says how long the answer lasts.
func (p *Pool) obtain(ctx context.Context, t target, c challenge) (grant, time.Duration, error) {
	l, err := p.login(ctx, t, true, nil)
	switch {
	case err != nil:
		return grant{}, 0, err
	case l.RegistryToken != "":
		return grant{header: "Bearer " + l.RegistryToken, challenge: c, login: l}, 0, nil
	case c.scheme == basic:
		return grant{header: l.Basic(), challenge: c, login: l}, 0, nil
	}
	return p.obtainToken(ctx, t, c, l)
}
