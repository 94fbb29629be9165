package upstream

import (
	"crypto/rand"
	"crypto/rsa"
	"encoding/base64"
	"math/big"
	"slices"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

// Claims are those of an OIDC token.
type Claims = jwt.MapClaims

// Issuer publishes the keys of an OIDC issuer on a server, and signs tokens. It is not safe for concurrent use.
type Issuer struct {
	*Server

	// KeysPath is where its discovery document says that its keys are.
	KeysPath string

	keys []issuerKey // the last one signs
}

type issuerKey struct {
	id  string
	key *rsa.PrivateKey
}

// GitHubIssuer makes the server an issuer with the paths of GitHub Actions.
func (s *Server) GitHubIssuer() *Issuer { return s.issuer("/.well-known/jwks") }

// GitLabIssuer makes the server an issuer with the paths of GitLab.
func (s *Server) GitLabIssuer() *Issuer { return s.issuer("/oauth/discovery/keys") }

func (s *Server) issuer(keysPath string) *Issuer {
	s.SetFile("/.well-known/openid-configuration", toJSON(map[string]any{
		"issuer":                                s.URL(),
		"jwks_uri":                              s.URL() + keysPath,
		"response_types_supported":              []string{"id_token"},
		"subject_types_supported":               []string{"public"},
		"id_token_signing_alg_values_supported": []string{"RS256"},
	}))
	i := &Issuer{Server: s, KeysPath: keysPath}
	i.Rotate()
	return i
}

// Rotate publishes a new key beside the others, and signs with it from now on.
func (i *Issuer) Rotate() {
	i.keys = append(i.keys, issuerKey{id: rand.Text(), key: must(rsa.GenerateKey(rand.Reader, 2048))})
	i.SetFile(i.KeysPath, i.JWKS())
}

// WithdrawOldKeys leaves only the key that signs.
func (i *Issuer) WithdrawOldKeys() {
	i.keys = slices.Delete(i.keys, 0, len(i.keys)-1)
	i.SetFile(i.KeysPath, i.JWKS())
}

// JWKS returns the keys as they are published.
func (i *Issuer) JWKS() []byte {
	encode := func(n *big.Int) string { return base64.RawURLEncoding.EncodeToString(n.Bytes()) }
	var keys []map[string]string
	for _, k := range i.keys {
		keys = append(keys, map[string]string{
			"kty": "RSA", "alg": "RS256", "use": "sig", "kid": k.id, "n": encode(k.key.N), "e": encode(big.NewInt(int64(k.key.E))),
		})
	}
	return toJSON(map[string]any{"keys": keys})
}

// Sign returns a token that lasts five minutes. Later claims outrank earlier ones, and nil removes one.
func (i *Issuer) Sign(claims ...Claims) string {
	now := time.Now().Unix()
	all := Claims{"iss": i.URL(), "iat": now, "nbf": now - 5, "exp": now + 300, "jti": rand.Text()}
	for _, more := range claims {
		for name, value := range more {
			all[name] = value
			if value == nil {
				delete(all, name)
			}
		}
	}
	signer := i.keys[len(i.keys)-1]
	token := jwt.NewWithClaims(jwt.SigningMethodRS256, all)
	token.Header["kid"] = signer.id
	return must(token.SignedString(signer.key))
}
