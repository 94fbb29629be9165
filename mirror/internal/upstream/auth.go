package upstream

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/mirror/internal/upstream/cached"
	"github.com/atoll/atoll/mirror/internal/upstream/credentials"
)

const (
	// maxRenewals bounds how often one request is sent again with new authority.
	maxRenewals = 3

	// pingLifetime is how long the answer to a ping is kept.
	pingLifetime = time.Hour

	uploadsEndpoint = "/blobs/uploads/"
)

// splitAPIPath returns the API's root and the repository's name in a registry's URL, or "" for both.
func splitAPIPath(urlPath string) (root, repository string) {
	before, rest, _ := strings.Cut(urlPath, apiRoot+"/")
	folder, reference := path.Split(rest)
	for _, endpoint := range []string{"/manifests/", "/blobs/", "/referrers/", "/tags/", uploadsEndpoint} {
		name, found := strings.CutSuffix(folder, endpoint)
		if found && name != "" && (reference != "" || endpoint == uploadsEndpoint) {
			return urlPath[:len(before)+len(apiRoot)+1], name
		}
	}
	return "", ""
}

// realm is how a registry wants its clients to authenticate. It is learned from the
// first refusal, which costs what a ping would, and nothing if the registry is open.
type realm struct {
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

// repository returns the name of the repository as t knows it, or "".
func (t target) repository() string {
	_, name := splitAPIPath(t.url.Path)
	return cmp.Or(name, t.push.repository) // an upload's address may have any form
}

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
		g, err = held.Get(ctx, nil, func(previous *grant) (grant, time.Duration, error) { return p.anticipate(ctx, t, previous) })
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
	usedLogin := refused.login.dispensable() && refused.withheld == ""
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

// anticipate gets the grant that t is expected to want, which saves a round trip. If
// the guess is wrong, the request goes out bare and the registry says what it wants.
func (p *Pool) anticipate(ctx context.Context, t target, previous *grant) (grant, time.Duration, error) {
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

// challengeIn returns the challenge to answer after f, or the zero challenge if
// authenticating would not help.
func (p *Pool) challengeIn(ctx context.Context, t target, g grant, f failure) challenge {
	switch {
	case f.refused() && g.challenge.scheme == bearer && f.challenge.scheme != bearer:
		// Harbor answers an expired token with a Basic challenge.
		return g.challenge
	case f.challenge.scheme != "":
		general := f.challenge.general()
		p.registries.At(t.identity()).challenge.Store(&general)
		return f.challenge
	case f.refused() && g.login != nil:
		return g.challenge
	case g.login == nil && !t.redirected && p.mayBeHiding(ctx, t, f):
		return p.ping(ctx, t)
	}
	return challenge{}
}

// mayBeHiding reports whether an answer with no challenge may still be for want of a
// login. Artifactory can be set to answer strangers with 404, and other registries with 403.
func (p *Pool) mayBeHiding(ctx context.Context, t target, f failure) bool {
	if f.status != http.StatusForbidden && f.status != http.StatusNotFound {
		return f.status == http.StatusUnauthorized
	}
	l, err := p.login(ctx, t, true, nil)
	return err != nil || !l.Anonymous()
}

// ping asks the API's root for a challenge, once for each host.
func (p *Pool) ping(ctx context.Context, t target) challenge {
	if t.repository() == "" {
		return challenge{}
	}
	known := p.registries.At(t.identity())
	c, err := known.ping.Get(ctx, nil, func(*challenge) (challenge, time.Duration, error) {
		err := p.askRoot(ctx, t, grant{})
		if Temporary(err) {
			return challenge{}, 0, err
		}
		return failureOf(err).challenge.general(), pingLifetime, nil
	})
	if err != nil {
		return challenge{}
	}
	if c.scheme != "" {
		known.challenge.Store(c)
	}
	return *c
}

// askRoot returns the failure, if any, with which the root of t's API answers g.
func (p *Pool) askRoot(ctx context.Context, t target, g grant) error {
	rootPath, _ := splitAPIPath(t.url.Path)
	if rootPath == "" {
		return nil
	}
	root := *t.url
	root.Path = rootPath
	root.RawPath = ""
	root.RawQuery = ""
	t.url = &root
	a, err := p.send(ctx, t, request{method: http.MethodGet}, g)
	if err == nil {
		a.discard()
	}
	return err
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

// scopes returns what to ask a token for. The challenge's own scopes come first,
// since some services read only one, and they may be missing or incomplete.
func scopes(t target, c challenge) []string {
	all := strings.Fields(c.scope)
	if t.push.repository != "" {
		return t.push.scopes(all)
	}
	if own := "repository:" + t.repository() + ":pull"; t.repository() != "" && !strings.Contains(c.scope, own) {
		all = append(all, own)
	}
	return all
}
