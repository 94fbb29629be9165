package auth

import (
	"errors"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/atoll/atoll/config"
)

const (
	// tokenLife holds for a workload too, whose own token may end sooner: one of GitHub's would not last for a large push.
	tokenLife = 15 * time.Minute

	// ownHeader begins every token that is issued here. It is {"alg":"HS256","typ":"JWT"}.
	ownHeader = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9."

	// maxKnownTokens bounds the tokens that need not be verified again.
	maxKnownTokens = 4096
)

var errBadToken = errors.New("the token has expired, or is not valid here; get a new one from /token")

// claims say who a token is for. Rights are left to the config in force when it is used.
type claims struct {
	jwt.RegisteredClaims
	PullOnly bool `json:"pullOnly,omitempty"`
}

// tokens issues and verifies bearer tokens.
type tokens struct {
	key     key
	users   map[string]config.User
	issuers map[string]string // see issuerSums
	known   *lru.Cache[string, *claims]
}

func newTokens(key key, auth *config.Auth) *tokens {
	return &tokens{key: key, users: auth.Users, issuers: issuerSums(key, auth.OIDC), known: newCache[string, *claims](maxKnownTokens)}
}

// signingKey depends on the user's hash, or on a workload's entry of auth.oidc, so that tokens end when that changes or goes.
func (t *tokens) signingKey(name string) []byte {
	basis := t.users[name].Hash
	if issuer, _, isWorkload := strings.Cut(name, ":"); isWorkload {
		basis = t.issuers[issuer]
	}
	sum := t.key.sum("token", name, basis)
	return sum[:]
}

func (t *tokens) issue(name string, pullOnly bool, now time.Time) (string, error) {
	return jwt.NewWithClaims(jwt.SigningMethodHS256, claims{
		RegisteredClaims: jwt.RegisteredClaims{Subject: name, IssuedAt: jwt.NewNumericDate(now), ExpiresAt: jwt.NewNumericDate(now.Add(tokenLife))},
		PullOnly:         pullOnly,
	}).SignedString(t.signingKey(name))
}

func (t *tokens) verify(token string) (caller, error) {
	c, ok := t.known.Get(token)
	if !ok {
		c = new(claims)
		_, err := jwt.ParseWithClaims(token, c, func(*jwt.Token) (any, error) { return t.signingKey(c.Subject), nil },
			jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}), jwt.WithExpirationRequired(), jwt.WithStrictDecoding())
		if err != nil {
			return caller{}, errBadToken
		}
		t.known.Add(token, c)
	}
	if !time.Now().Before(c.ExpiresAt.Time) {
		return caller{}, errBadToken
	}
	return caller{name: c.Subject, token: true, pullOnly: c.PullOnly}, nil
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // only a size below 1 is an error
	return cache
}
