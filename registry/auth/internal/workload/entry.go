package workload

import (
	"context"
	"errors"
	"strings"
	"time"
	"unicode"

	"github.com/coreos/go-oidc/v3/oidc"

	"github.com/atoll/atoll/config"
)

// maxSubjectBytes is above OIDC's 255, since GitHub lets users put many claims into a subject.
const maxSubjectBytes = 1024

// entry is one of auth.oidc, with where its keys come from.
type entry struct {
	config.Issuer
	source keySource
}

// verify takes exp with no leeway. go-oidc lets nbf lie up to 5 minutes ahead. The issuer is never asked
// about a token, so one whose pod or account was deleted works until it expires.
func (e *entry) verify(ctx context.Context, t *token) (login, error) {
	check := &signatureCheck{token: t, source: e.source, refusal: errMalformed}
	verifier := oidc.NewVerifier(e.URL, check, &oidc.Config{ClientID: e.Audience, SupportedSigningAlgs: algorithmNames()})
	verified, err := verifier.Verify(ctx, t.text)
	switch {
	case check.refusal != nil: // go-oidc would keep only its text
		return login{}, check.refusal
	case err != nil:
		return login{}, refuseClaims(t, err)
	case verified.Subject == "":
		return login{}, errNoSubject
	case len(verified.Subject) > maxSubjectBytes || strings.ContainsFunc(verified.Subject, unreadable):
		return login{}, errBadSubject
	}
	return login{user: e.Name + ":" + verified.Subject, expires: verified.Expiry, entry: e, keys: check.keys}, nil
}

// unreadable includes what JSON makes of any byte that is no UTF-8, by which two subjects would become one.
func unreadable(r rune) bool { return !unicode.IsGraphic(r) || r == unicode.ReplacementChar }

// refuseClaims words go-oidc's refusal of a token that its issuer has signed.
func refuseClaims(t *token, err error) error {
	expiry, isExpired := errors.AsType[*oidc.TokenExpiredError](err)
	switch {
	case t.claims.ExpiresAt == nil:
		return errNoExpiry
	case isExpired:
		return expired(expiry.Expiry)
	case t.claims.NotBefore != nil && t.claims.NotBefore.After(time.Now()):
		return notYetValid(t.claims.NotBefore.Time)
	default:
		return errBadClaims
	}
}

// signatureCheck is go-oidc's KeySet for one token. That library's own keeps a withdrawn key
// until it meets an unknown one, asks the issuer for every such token, and reads answers of any size.
type signatureCheck struct {
	token  *token
	source keySource

	keys    *keySet // of which one has signed the token
	refusal error
}

// VerifySignature returns the token's payload.
func (c *signatureCheck) VerifySignature(ctx context.Context, _ string) ([]byte, error) {
	c.keys, c.refusal = c.findSigner(ctx)
	if c.refusal != nil {
		return nil, c.refusal
	}
	return c.token.payload, nil
}

func (c *signatureCheck) findSigner(ctx context.Context) (*keySet, error) {
	held := c.source.current(ctx)
	if c.token.signedBy(held) {
		return held, nil
	}
	newer, ok := c.source.refresh(ctx)
	switch {
	case newer != held && c.token.signedBy(newer):
		return newer, nil
	case !ok:
		return nil, errNoKeys
	default:
		return nil, errBadSignature
	}
}
