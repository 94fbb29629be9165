package workload

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// errUnsigned marks the refusal of text that no issuer of the config has signed.
var errUnsigned = errors.New("the token is refused")

var (
	errTooLong      = fmt.Errorf("%w: it is longer than the limit of %d KiB", errUnsigned, maxTokenBytes>>10)
	errMalformed    = fmt.Errorf("%w: it is not a whole JWT; check that it was not cut short", errUnsigned)
	errBadSignature = fmt.Errorf("%w: no key that Atoll has of its issuer signed it; get a new token, or bring the issuer's keysFile up to date", errUnsigned)

	errNoKeys     = errors.New("the token cannot be checked, since Atoll cannot fetch its issuer's keys; Atoll's log says why")
	errNoExpiry   = errors.New("the token has no expiry; ask the issuer for one that has")
	errBadClaims  = errors.New("the token's claims are not those of an OIDC token; ask the issuer for an ID token")
	errNoSubject  = errors.New("the token has no subject, so it names no user; ask the issuer for one that has")
	errBadSubject = fmt.Errorf("the token's subject has invisible characters, or more than the limit of %d bytes; change how the issuer forms it", maxSubjectBytes)
)

// What a token says of itself is a stranger's text, so each of these quotes it and cuts it short.

func badAlgorithm(name string) error {
	return fmt.Errorf("%w: its algorithm is %.20q; have the issuer sign with one of %s", errUnsigned, name, strings.Join(algorithmNames(), ", "))
}

func unknownIssuer(t *token) error {
	return fmt.Errorf("%w: its issuer %.200q is unknown; add it, spelled just so, to auth.oidc in Atoll's config", errUnsigned, t.claims.Issuer)
}

func wrongAudience(t *token, wanted []string) error {
	var quoted []string
	for _, audience := range wanted {
		quoted = append(quoted, strconv.Quote(audience))
	}
	return fmt.Errorf("the token's audience is %.200q; ask the issuer for one with the audience %s", strings.Join(t.claims.Audience, ", "), strings.Join(quoted, " or "))
}

func expired(at time.Time) error {
	return fmt.Errorf("the token expired at %s, and Atoll's clock says %s; get a new one just before you use it", clock(at), clock(time.Now()))
}

func notYetValid(until time.Time) error {
	return fmt.Errorf("the token is not valid before %s, and Atoll's clock says %s; set the clocks right", clock(until), clock(time.Now()))
}

func clock(t time.Time) string { return t.UTC().Format(time.RFC3339) }
