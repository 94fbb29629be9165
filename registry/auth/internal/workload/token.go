package workload

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"
)

// maxTokenBytes is eight times what GitHub's tokens take.
const maxTokenBytes = 16 << 10

// algorithms are all asymmetric. With HMAC, anyone could sign with the issuer's public key.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512,
	jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512,
	jose.EdDSA,
}

func algorithmNames() (names []string) {
	for _, algorithm := range algorithms {
		names = append(names, string(algorithm))
	}
	return names
}

// LooksLikeToken reports whether text begins as a JWT does: with a JSON object in base64, and a dot.
// So does a token that was cut short.
func LooksLikeToken(text string) bool {
	encoded, _, hasDot := strings.Cut(text, ".")
	if !hasDot || !strings.HasPrefix(encoded, "e") { // as whatever begins with a brace does
		return false
	}
	header, err := base64.RawURLEncoding.DecodeString(encoded)
	return err == nil && json.Valid(header)
}

// token is a JWT that has been read, and not verified.
type token struct {
	text    string
	signed  *jose.JSONWebSignature
	payload []byte
	claims  jwt.RegisteredClaims
}

func parseToken(text string) (*token, error) {
	signed, err := jose.ParseSignedCompact(text, algorithms)
	if unexpected, ok := errors.AsType[*jose.ErrUnexpectedSignatureAlgorithm](err); ok {
		return nil, badAlgorithm(string(unexpected.Got))
	}
	if err != nil {
		return nil, errMalformed
	}
	t := &token{text: text, signed: signed, payload: signed.UnsafePayloadWithoutVerification()}
	if json.Unmarshal(t.payload, &t.claims) != nil {
		return nil, errMalformed
	}
	return t, nil
}

// signedBy reports whether a key of set, which may be nil, has signed the token. The token's
// header only chooses among those: a key or a URL in it is never used.
func (t *token) signedBy(set *keySet) bool {
	if set == nil {
		return false
	}
	header := t.signed.Signatures[0].Protected
	for _, key := range set.keys {
		if differ(key.ID, header.KeyID) || differ(key.Algorithm, header.Algorithm) {
			continue
		}
		if _, err := t.signed.Verify(key.Key); err == nil {
			return true
		}
	}
	return false
}

// differ reports whether both are given, and are not the same.
func differ(a, b string) bool { return a != "" && b != "" && a != b }
