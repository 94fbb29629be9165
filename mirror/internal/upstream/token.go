package upstream

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"
)

const (
	maxTokenSize = 1 << 20

	// defaultTokenLifetime is the specification's, for a token that states none.
	defaultTokenLifetime = time.Minute
	maxTokenLifetime     = 24 * time.Hour
)

// tokenService is where one registry's tokens for one repository come from.
type tokenService struct {
	pool      *Pool
	registry  target
	realm     target
	challenge challenge
}

// obtainToken exchanges a login for a bearer token.
func (p *Pool) obtainToken(ctx context.Context, t target, c challenge, l *login) (grant, time.Duration, error) {
	u, err := t.url.Parse(c.realm)
	if err != nil || c.realm == "" || !isWebURL(u) {
		return grant{}, 0, failf("%s names a token service that is not an http or https URL", t)
	}
	s := tokenService{pool: p, registry: t, realm: p.next(ctx, t, u, false), challenge: c}
	if t.url.Scheme == "https" && s.realm.unencrypted() && !l.Anonymous() {
		return s.without(ctx, l, fmt.Sprintf("its token service is on plain HTTP, so the login was not sent: to allow that, set url: http://%s for %s under upstreams", u.Host, s.realm.host))
	}
	if s.realm.tls.certFile == "" {
		s.realm.tls.certFile = t.tls.certFile
		s.realm.tls.keyFile = t.tls.keyFile
	}
	return s.with(ctx, l)
}

// with gets a token for l, or for what its source holds by now.
func (s tokenService) with(ctx context.Context, l *login) (grant, time.Duration, error) {
	g, lifetime, refusal := s.fetch(ctx, l)
	if !failureOf(refusal).refused() {
		return g, lifetime, refusal
	}
	changed, err := s.pool.changedLogin(ctx, s.registry, true, l)
	if err != nil {
		return grant{}, 0, err
	}
	if changed != nil {
		l = changed
		g, lifetime, refusal = s.fetch(ctx, l)
	}
	if f := failureOf(refusal); f.refused() && l.optional() {
		return s.without(ctx, l, f.remedy)
	}
	return g, lifetime, refusal
}

// without gets an anonymous token although there is a login, for the given reason.
func (s tokenService) without(ctx context.Context, l *login, reason string) (grant, time.Duration, error) {
	g, lifetime, err := s.fetch(ctx, &login{})
	if f := failureOf(err); f.refused() {
		f.remedy = reason
		f.gone = false
		return grant{}, 0, f
	}
	g.login = l
	g.withheld = reason
	return g, lifetime, err
}

func (s tokenService) fetch(ctx context.Context, l *login) (grant, time.Duration, error) {
	body, err := s.askUnlessWrong(ctx, l)
	if f := failureOf(err); f.refused() {
		f.remedy = grant{login: l}.remedy(s.registry)
		return grant{}, 0, about("no token", f)
	}
	if err != nil {
		return grant{}, 0, about("no token", asStepFailure(err))
	}
	var token struct {
		Token       string          `json:"token"`
		AccessToken string          `json:"access_token"`
		ExpiresIn   json.RawMessage `json:"expires_in"`
	}
	if json.Unmarshal(body, &token) != nil || token.Token+token.AccessToken == "" {
		return grant{}, 0, notJSON(body, "a token from "+s.realm.String())
	}
	header := "Bearer " + cmp.Or(token.AccessToken, token.Token)
	return grant{
		header:         header,
		challenge:      s.challenge,
		login:          l,
		forbidsMissing: &atomic.Bool{},
	}, tokenLifetime(token.ExpiresIn), nil
}

// askUnlessWrong asks for the repository's token, with a login that is not known to be wrong.
func (s tokenService) askUnlessWrong(ctx context.Context, l *login) (body []byte, err error) {
	use := func() error {
		body, err = s.ask(ctx, l, scopes(s.registry, s.challenge))
		return err
	}
	check := func() error {
		_, err := s.ask(ctx, l, nil)
		return err
	}
	key := verdictKey{login: l.Login, service: origin(s.realm.url) + s.realm.url.Path}
	err = s.pool.registries.At(s.registry.identity()).lockout.send(ctx, key, use, check)
	return body, err
}

// ask uses OAuth2 for an identity token, and otherwise the GET that every service
// has; see https://distribution.github.io/distribution/spec/auth/oauth/.
func (s tokenService) ask(ctx context.Context, l *login, scopes []string) ([]byte, error) {
	params := url.Values{"scope": scopes}
	if s.challenge.service != "" {
		params.Set("service", s.challenge.service)
	}
	if l.IdentityToken != "" {
		form := maps.Clone(params)
		form.Set("scope", strings.Join(scopes, " "))
		form.Set("grant_type", "refresh_token")
		form.Set("refresh_token", l.IdentityToken)
		form.Set("client_id", "atoll")
		body, err := s.call(ctx, s.realm, request{method: http.MethodPost, form: form}, grant{login: l})
		// A service with no OAuth2 answers 400, 404 or 405.
		if f := failureOf(err); !f.rejected() && f.status != http.StatusNotFound {
			return body, err
		}
	}
	u := *s.realm.url
	query := u.Query()
	maps.Copy(query, params)
	u.RawQuery = query.Encode()
	realm := s.realm
	realm.url = &u
	return s.call(ctx, realm, request{method: http.MethodGet}, grant{header: l.Basic(), login: l})
}

// call shows the login to the realm alone, and not to where that redirects.
func (s tokenService) call(ctx context.Context, realm target, r request, g grant) ([]byte, error) {
	a, err := s.pool.follow(ctx, realm, r, func(ctx context.Context, t target, r request) (*answer, error) {
		if origin(t.url) != origin(realm.url) {
			return s.pool.send(ctx, t, request{method: http.MethodGet}, grant{})
		}
		return s.pool.send(ctx, t, r, g)
	})
	if err != nil {
		return nil, err
	}
	return a.readAll(maxTokenSize)
}

// tokenLifetime reads a number or a string, and leaves a tenth for the token's
// travels. It ignores issued_at, which would bring in the difference between clocks.
func tokenLifetime(expiresIn json.RawMessage) time.Duration {
	lifetime := defaultTokenLifetime
	if seconds, err := strconv.ParseFloat(strings.Trim(string(expiresIn), `"`), 64); err == nil && seconds > 0 {
		lifetime = time.Duration(min(seconds, maxTokenLifetime.Seconds()) * float64(time.Second))
	}
	return lifetime - lifetime/10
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
