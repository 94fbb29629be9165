// Package workload turns the token that an OIDC issuer gave to a CI job or a pod into a user's name.
//
// GitHub Actions gives the issuer https://token.actions.githubusercontent.com, or https://HOST/_services/token on
// Enterprise Server. GitLab's tokens come from id_tokens, and last for the job's timeout or else 5 minutes; its
// CI_JOB_TOKEN does not work. A pod needs a projected token for Atoll's audience, since the one that it has by
// default is for the API server. That server gives its keys to any service account, and by default to no anonymous
// client, which is what tokenFile is for.
package workload

import (
	"context"
	"crypto/sha256"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/internal/cache"
)

// maxKnownTokens bounds the tokens that need not be verified again.
const maxKnownTokens = 4096

// Verifier checks tokens against the entries of auth.oidc. It is safe for concurrent use.
type Verifier struct {
	entries []*entry
	known   *cache.Cache[[sha256.Size]byte, login]
}

// login is a token that has passed. It holds until it expires, or its entry's keys are no longer these.
type login struct {
	user    string
	expires time.Time
	entry   *entry
	keys    *keySet
}

// NewVerifier fetches nothing. It takes over what fetched holds of these issuers, and has it forget the others.
func NewVerifier(issuers []config.Issuer, fetched *KeyCache, log *slog.Logger) *Verifier {
	v := &Verifier{known: cache.New[[sha256.Size]byte](maxKnownTokens, cache.One[login])}
	for i, source := range fetched.sourcesFor(issuers, log) {
		v.entries = append(v.entries, &entry{Issuer: issuers[i], source: source})
	}
	return v
}

// Verify returns a token's user, as NAME:SUBJECT. Its error may be shown to whoever sent the token, and never holds that.
//
// A token that fits several entries belongs to the first.
func (v *Verifier) Verify(ctx context.Context, text string) (string, error) {
	if len(text) > maxTokenBytes {
		return "", errTooLong
	}
	sum := sha256.Sum256([]byte(text))
	known, ok := v.known.Peek(sum)
	if ok && time.Now().Before(known.expires) && known.entry.source.current(ctx) == known.keys {
		return known.user, nil
	}
	passed, err := v.verify(ctx, text)
	if err != nil {
		return "", err
	}
	v.known.Put(sum, passed)
	return passed.user, nil
}

func (v *Verifier) verify(ctx context.Context, text string) (login, error) {
	t, err := parseToken(text)
	if err != nil {
		return login{}, err
	}
	// Clusters often share an issuer's URL and not its keys, so the audience tells which one to ask.
	var ofIssuer, ofAudience []*entry
	for _, e := range v.entries {
		if e.URL != t.claims.Issuer {
			continue
		}
		ofIssuer = append(ofIssuer, e)
		if slices.Contains(t.claims.Audience, e.Audience) {
			ofAudience = append(ofAudience, e)
		}
	}
	if len(ofIssuer) == 0 {
		return login{}, unknownIssuer(t)
	}
	if len(ofAudience) == 0 {
		return login{}, refuseAudience(ctx, t, ofIssuer)
	}
	var refusal error
	for _, e := range ofAudience {
		passed, err := e.verify(ctx, t)
		if err == nil {
			return passed, nil
		}
		if refusal == nil || errors.Is(refusal, errUnsigned) {
			refusal = err
		}
	}
	return login{}, refusal
}

// refuseAudience tells which audiences are wanted only to whoever has a token that their issuer signed.
func refuseAudience(ctx context.Context, t *token, entries []*entry) error {
	var wanted []string
	var refusal error
	for _, e := range entries {
		check := signatureCheck{token: t, source: e.source}
		if _, err := check.VerifySignature(ctx, t.text); err != nil {
			refusal = err
		} else {
			wanted = append(wanted, e.Audience)
		}
	}
	if len(wanted) == 0 {
		return refusal
	}
	return wrongAudience(t, wanted)
}
