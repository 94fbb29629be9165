package workload

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/atoll/atoll/config"
)

const (
	issuerURL = "https://issuer.example"
	subject   = "repo:org/a:ref:refs/heads/main"
	user      = "ci:" + subject
)

var discard = slog.New(slog.DiscardHandler)

// signer is a key of an issuer. Its name is its ID, and decides the key.
type signer string

func (s signer) private() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(fmt.Appendf(nil, "%32s", s))
}

func keysOf(signers ...signer) (keys []config.IssuerKey) {
	for _, s := range signers {
		keys = append(keys, config.IssuerKey{ID: string(s), Key: s.private().Public()})
	}
	return keys
}

// unsigned returns a token that lasts two days. A change to nil removes a claim.
func unsigned(method jwt.SigningMethod, changes jwt.MapClaims) *jwt.Token {
	claims := jwt.MapClaims{"iss": issuerURL, "aud": "atoll", "sub": subject, "exp": time.Now().Add(48 * time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return jwt.NewWithClaims(method, claims)
}

func (s signer) sign(changes jwt.MapClaims) string {
	t := unsigned(jwt.SigningMethodEdDSA, changes)
	t.Header["kid"] = s
	return must(t.SignedString(s.private()))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func inFile(name, audience string, keys []config.IssuerKey) config.Issuer {
	return config.Issuer{Name: name, URL: issuerURL, Audience: audience, KeysFile: "keys", Keys: keys}
}

func verifierOf(issuers ...config.Issuer) *Verifier {
	return NewVerifier(issuers, new(KeyCache), discard)
}

// expect checks that a token is taken for the user want, or refused with an error that holds want.
func expect(t *testing.T, v *Verifier, token, want string) {
	t.Helper()
	got, err := v.Verify(t.Context(), token)
	if err == nil && got != want || err != nil && (got != "" || !strings.Contains(err.Error(), want)) {
		t.Errorf("got %q and %v, want %q", got, err, want)
	}
}

func TestClaimsDecideWhoATokenIsAndWhyItIsRefused(t *testing.T) {
	v, now := verifierOf(inFile("ci", "atoll", keysOf("a"))), time.Now().Unix()
	for _, test := range []struct {
		changes jwt.MapClaims
		want    string
	}{
		{nil, user},
		{jwt.MapClaims{"aud": []string{"vault", "atoll"}}, user},
		{jwt.MapClaims{"nbf": now + 60}, user},
		{jwt.MapClaims{"sub": "<b>größe \"1\""}, "ci:<b>größe \"1\""},
		{jwt.MapClaims{"iss": issuerURL + "/"}, `its issuer "https://issuer.example/" is unknown`},
		{jwt.MapClaims{"iss": nil}, `its issuer "" is unknown`},
		{jwt.MapClaims{"aud": "vault\n"}, `audience is "vault\n"; ask the issuer for one with the audience "atoll"`},
		{jwt.MapClaims{"aud": nil}, `audience is ""`},
		{jwt.MapClaims{"exp": 946684800}, "expired at 2000-01-01T00:00:00Z"},
		{jwt.MapClaims{"exp": nil}, "has no expiry"},
		{jwt.MapClaims{"exp": "soon"}, "not a whole JWT"},
		{jwt.MapClaims{"nbf": now + 3600}, "not valid before"},
		{jwt.MapClaims{"nonce": 1}, "not those of an OIDC token"},
		{jwt.MapClaims{"sub": nil}, "no subject"},
		{jwt.MapClaims{"sub": ""}, "no subject"},
		{jwt.MapClaims{"sub": "a\nb"}, "invisible characters"},
		{jwt.MapClaims{"sub": "a\u202eb"}, "invisible characters"},
		{jwt.MapClaims{"sub": "a\xffb"}, "invisible characters"},
		{jwt.MapClaims{"sub": strings.Repeat("a", maxSubjectBytes+1)}, "limit of 1024 bytes"},
		{jwt.MapClaims{"groups": strings.Repeat("a", maxTokenBytes/2)}, user},
		{jwt.MapClaims{"groups": strings.Repeat("a", maxTokenBytes)}, "limit of 16 KiB"},
	} {
		expect(t, v, signer("a").sign(test.changes), test.want)
	}
}

func TestOnlyTheIssuersKeysSignAndAStrangerLearnsNoAudience(t *testing.T) {
	v := verifierOf(inFile("ci", "wanted-audience", keysOf("a")))
	claims := jwt.MapClaims{"aud": "wanted-audience"}
	ownKey := unsigned(jwt.SigningMethodEdDSA, claims)
	ownKey.Header["kid"] = "a"
	ownKey.Header["jwk"] = jose.JSONWebKey{Key: signer("b").private().Public()}
	good := signer("a").sign(claims)
	publicAsSecret := []byte(signer("a").private().Public().(ed25519.PublicKey))
	for token, want := range map[string]string{
		signer("b").sign(claims):                                                                     "no key that Atoll has",
		signer("b").sign(jwt.MapClaims{"aud": "guess"}):                                              "no key that Atoll has",
		must(ownKey.SignedString(signer("b").private())):                                             "no key that Atoll has",
		good[:strings.LastIndex(good, ".")+1]:                                                        "no key that Atoll has",
		good[:strings.LastIndex(good, ".")]:                                                          "cut short",
		must(unsigned(jwt.SigningMethodNone, claims).SignedString(jwt.UnsafeAllowNoneSignatureType)): `algorithm is "none"`,
		must(unsigned(jwt.SigningMethodHS256, claims).SignedString(publicAsSecret)):                  `algorithm is "HS256"`,
	} {
		_, err := v.Verify(t.Context(), token)
		if !errors.Is(err, errUnsigned) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "wanted-audience") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEachKindOfKeySignsByItsOwnAlgorithms(t *testing.T) {
	rsaKey := must(rsa.GenerateKey(rand.Reader, 2048))
	for method, key := range map[jwt.SigningMethod]crypto.Signer{
		jwt.SigningMethodRS256: rsaKey,
		jwt.SigningMethodPS512: rsaKey,
		jwt.SigningMethodES256: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		jwt.SigningMethodES384: must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader)),
	} {
		token := unsigned(method, nil)
		token.Header["kid"] = "one that PEM lacks"
		text := must(token.SignedString(key))
		expect(t, verifierOf(inFile("ci", "atoll", append(keysOf("a"), config.IssuerKey{Key: key.Public()}))), text, user)
		expect(t, verifierOf(inFile("ci", "atoll", []config.IssuerKey{{Algorithm: "RS384", Key: key.Public()}})), text, "no key that Atoll has")
	}
}

func TestEntriesOfOneIssuerAreToldApartByAudienceAndKeys(t *testing.T) {
	v := verifierOf(inFile("east", "e", keysOf("a")), inFile("west", "w", keysOf("b")), inFile("lab", "l", keysOf("b")))
	expect(t, v, signer("a").sign(jwt.MapClaims{"aud": "e"}), "east:"+subject)
	expect(t, v, signer("b").sign(jwt.MapClaims{"aud": "l"}), "lab:"+subject)
	expect(t, v, signer("b").sign(jwt.MapClaims{"aud": []string{"l", "w", "e"}}), "west:"+subject)
	expect(t, v, signer("b").sign(jwt.MapClaims{"aud": []string{"w", "e"}, "exp": 1}), "expired")
	expect(t, v, signer("a").sign(jwt.MapClaims{"aud": "w"}), "no key that Atoll has")
	expect(t, v, signer("b").sign(nil), `with the audience "w" or "l"`)
}

func TestATokenIsVerifiedOnceAndEndsAtItsExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		keys := keysOf("a")
		v := verifierOf(inFile("ci", "atoll", keys))
		token := signer("a").sign(jwt.MapClaims{"exp": time.Now().Add(time.Minute).Unix()})
		expect(t, v, token, user)
		keys[0].ID = "not a"
		time.Sleep(time.Minute - time.Second)
		expect(t, v, token, user)
		keys[0].ID = "a"
		time.Sleep(2 * time.Second)
		expect(t, v, token, "expired")
	})
}

func FuzzOnlyASignedTokenIsTaken(f *testing.F) {
	f.Add(signer("b").sign(nil))
	f.Add(signer("a").sign(jwt.MapClaims{"exp": 1}))
	f.Add("e30.e30.")
	v := verifierOf(inFile("ci", "atoll", keysOf("a")))
	f.Fuzz(func(t *testing.T, text string) {
		LooksLikeToken(text)
		got, err := v.Verify(t.Context(), text)
		if err == nil || strings.ContainsFunc(err.Error(), func(r rune) bool { return r < ' ' }) || len(err.Error()) > 4096 {
			t.Fatalf("got %q and %q", got, err)
		}
	})
}
