package upstream

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"
)

const (
	basic  = "basic"
	bearer = "bearer"
)

var (
	// challengePart matches a scheme, or a parameter with a quoted or a bare value.
	// Bare values go beyond RFC 9110, section 11.2: registries leave URLs unquoted.
	challengePart = regexp.MustCompile(`([\w-]+)(\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?`)
	quotedPair    = regexp.MustCompile(`\\(.)`)
)

// challenge is what a WWW-Authenticate header asks for. go-containerregistry and
// distribution keep their parsers internal.
type challenge struct {
	scheme                string // basic, bearer, or "" for none that Atoll can answer
	realm, service, scope string

	// insufficient is set when the token grants too little, as opposed to having expired.
	insufficient bool
}

// general returns the part of c that holds for the registry's other repositories.
func (c challenge) general() challenge {
	return challenge{scheme: c.scheme, realm: c.realm, service: c.service}
}

// parseChallenge picks Bearer over Basic, from any number of challenges and headers.
func parseChallenge(header http.Header) challenge {
	offered := map[string]map[string]string{}
	params := map[string]string{}
	for _, part := range challengePart.FindAllStringSubmatch(strings.Join(header.Values("WWW-Authenticate"), ","), -1) {
		name := strings.ToLower(part[1])
		isParam := part[2] != ""
		if isParam {
			params[name] = quotedPair.ReplaceAllString(part[3], "$1") + part[4]
		} else {
			params = map[string]string{}
			offered[name] = params
		}
	}
	if p := offered[bearer]; p["realm"] != "" {
		return challenge{
			scheme:       bearer,
			realm:        p["realm"],
			service:      p["service"],
			scope:        p["scope"],
			insufficient: p["error"] == "insufficient_scope",
		}
	}
	if offered[basic] != nil {
		return challenge{scheme: basic}
	}
	return challenge{}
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
	case g.login == nil && !t.redirected && p.mayWantLogin(ctx, t, f):
		return p.ping(ctx, t)
	}
	return challenge{}
}

// mayWantLogin reports whether an answer with no challenge may still be for want of a
// login. Artifactory can be set to answer strangers with 404, and other registries with 403.
func (p *Pool) mayWantLogin(ctx context.Context, t target, f failure) bool {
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
