package config

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"math/big"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/go-jose/go-jose/v4"

	"github.com/atoll/atoll/e2e/upstream"
)

func jwksOf(t testing.TB, keys ...jose.JSONWebKey) string {
	t.Helper()
	text, err := json.MarshalIndent(jose.JSONWebKeySet{Keys: keys}, "", " ")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func pemOf(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

// rsaKeyOf has no private key, which would take long to find.
func rsaKeyOf(bits uint) *rsa.PublicKey {
	return &rsa.PublicKey{N: new(big.Int).Add(new(big.Int).Lsh(big.NewInt(1), bits-1), big.NewInt(1)), E: 65537}
}

func anyCertificate(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile(upstream.StartTLS(t).CAFile())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

const withKeysFile = "auth: {oidc: {name: k8s, issuer: rke, audience: atoll, keysFile: keys}}"

func TestIssuersKeepTheirSpellingAndMayShareAURL(t *testing.T) {
	ca := anyCertificate(t)
	cfg := loadText(t, `
auth:
  oidc:
    - {name: a, issuer: "https://ID.example/tenant/", audience: one}
    - {name: b, issuer: "https://ID.example/tenant/", audience: two, caFile: ca}
    - {name: c, issuer: "http://[::1]:8080", audience: one}
    - {name: d, issuer: api, audience: one, keysURL: "https://10.0.0.1:6443/openid/v1/jwks", tokenFile: /not/yet}`, "ca", "\uFEFF"+ca)
	want := []Issuer{
		{Name: "a", URL: "https://ID.example/tenant/", Audience: "one"},
		{Name: "b", URL: "https://ID.example/tenant/", Audience: "two", CA: ca},
		{Name: "c", URL: "http://[::1]:8080", Audience: "one"},
		{Name: "d", URL: "api", Audience: "one", KeysURL: "https://10.0.0.1:6443/openid/v1/jwks", TokenFile: "/not/yet"},
	}
	if !reflect.DeepEqual(cfg.Auth.OIDC, want) {
		t.Errorf("got %+v", cfg.Auth.OIDC)
	}
}

func TestMistakesInAnIssuerSayWhatToDo(t *testing.T) {
	const good = "name: ci, issuer: 'https://x.io', audience: a"
	for entries, want := range map[string]string{
		"{issuer: 'https://x.io', audience: a}":                                            "name is missing",
		"{name: ci, audience: a}":                                                          "issuer is missing",
		"{name: ci, issuer: 'https://x.io'}":                                               "audience is missing",
		"{name: 'c:i', issuer: 'https://x.io', audience: a}":                               "cannot begin a user's name",
		"{name: 'c*', issuer: 'https://x.io', audience: a}":                                "cannot begin a user's name",
		"{name: ci, issuer: 'http://x.io', audience: a}":                                   "no plain https:// URL",
		"{name: ci, issuer: x.io, audience: a}":                                            "no plain https:// URL",
		"{name: ci, issuer: 'https://u:secret@x.io', audience: a}":                         "no plain https:// URL",
		"{name: ci, issuer: 'https://x.io?a', audience: a}":                                "no plain https:// URL",
		"{name: ci, issuer: 'https://x.io/.well-known/openid-configuration', audience: a}": "leave out /.well-known",
		"{" + good + ", keysURL: 'http://x.io/keys'}":                                      "expected an https:// URL",
		"{" + good + ", keysURL: 'https://u:secret@x.io/keys'}":                            "with no login",
		"{" + good + ", tokenFile: token}":                                                 "goes only to keysURL",
		"{" + good + ", keysFile: key, keysURL: 'https://x.io/keys'}":                      "nothing is fetched",
		"{" + good + ", keysFile: absent}":                                                 "does not exist",
		"{" + good + ", caFile: key}":                                                      "holds no certificate",
		"{" + good + "}, {name: ci, issuer: 'https://y.io', audience: a}":                  "has the name ci too",
		"{" + good + "}, {name: cd, issuer: 'https://x.io', audience: a}":                  "an audience of its own",
	} {
		_, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", "auth: {oidc: ["+entries+"]}", "key", anyPublicKey))
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%s: got %s, want %q", entries, got, want)
		}
	}
}

func TestAKeysFileIsAKeySetOrPEM(t *testing.T) {
	rsaKey := rsaKeyOf(2048)
	set := jwksOf(t,
		jose.JSONWebKey{Key: rsaKey, KeyID: "one", Algorithm: "RS256", Use: "sig"},
		jose.JSONWebKey{Key: rsaKey, Use: "enc"},
		jose.JSONWebKey{Key: rsaKeyOf(1024)},
		jose.JSONWebKey{Key: []byte("a shared secret")},
	)
	set = strings.Replace(set, "[", `[{"kty": "of the future"},`, 1)
	want := []IssuerKey{{ID: "one", Algorithm: "RS256", Key: rsaKey}}
	for _, text := range []string{set, "\uFEFF" + strings.ReplaceAll(set, "\n", "\r\n")} {
		if got := loadText(t, withKeysFile, "keys", text).Auth.OIDC[0].Keys; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v", got)
		}
	}
	blocks := anyPublicKey + pemOf("RSA PUBLIC KEY", x509.MarshalPKCS1PublicKey(rsaKey)) + anyCertificate(t)
	for text, count := range map[string]int{blocks: 3, `{"keys": []}`: 0} {
		if got := loadText(t, withKeysFile, "keys", text).Auth.OIDC[0]; len(got.Keys) != count || got.KeysFile == "" {
			t.Errorf("got %+v, want %d keys", got, count)
		}
	}
}

func TestABadKeysFileIsRefusedWithItsCause(t *testing.T) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	if err != nil {
		t.Fatal(err)
	}
	for _, test := range []struct{ text, want string }{
		{"", "the file is empty"},
		{"{\"keys\": [\n{},\n]}", "keys:3: the file is neither PEM nor JSON"},
		{`{"issuer": "https://x.io", "jwks_uri": "https://x.io/keys"}`, "not a whole JSON Web Key Set"},
		{`{"keys": [{"kty": "RSA"`, "unexpected end"},
		{`{"keys": [{}` + strings.Repeat(",{}", maxIssuerKeys) + "]}", "limit of 100"},
		{strings.Repeat(anyPublicKey, maxIssuerKeys+1), "limit of 100"},
		{jwksOf(t, jose.JSONWebKey{Key: []byte("a shared secret")}), "no undamaged public signing key"},
		{jwksOf(t, jose.JSONWebKey{Key: private}, jose.JSONWebKey{Key: private.Public()}), "private key"},
		{anyPublicKey + pemOf("PRIVATE KEY", der), "private key"},
		{anyPublicKey + pemOf("RSA PUBLIC KEY", x509.MarshalPKCS1PublicKey(rsaKeyOf(1024))), "block 2 is no public key"},
		{anyPublicKey[:50], "cut short"},
	} {
		_, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", withKeysFile, "keys", test.text))
		if !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%.60q: got %v, want %q", test.text, err, test.want)
		}
	}
}

func FuzzAKeySetGivesOnlyPublicKeys(f *testing.F) {
	private := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	f.Add(jwksOf(f, jose.JSONWebKey{Key: private}, jose.JSONWebKey{Key: private.Public()}, jose.JSONWebKey{Key: rsaKeyOf(2048)}))
	f.Add(`{"keys": [null, 1, {"kty": "oct", "k": "YQ"}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		keys, _ := ParseJWKS([]byte(text))
		for _, key := range keys {
			if _, err := x509.MarshalPKIXPublicKey(key.Key); err != nil {
				t.Fatal(err)
			}
		}
	})
}
