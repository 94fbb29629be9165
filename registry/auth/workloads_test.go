package auth

import (
	"bytes"
	"crypto/ed25519"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/atoll/atoll/config"
)

var (
	issuersKey   = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
	strangersKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{2}, ed25519.SeedSize))
)

// newSiteWithIssuer lets anyone pull and no workload push, so a write by one gets a 403 with its name.
func newSiteWithIssuer(t testing.TB) *site {
	s := newSite(t, true)
	s.cfg.Auth.OIDC = []config.Issuer{
		{Name: "k8s", URL: "https://k8s.example", Audience: "atoll", KeysFile: "keys", Keys: []config.IssuerKey{{Key: issuersKey.Public()}}},
	}
	s.reload()
	return s
}

// podToken is as long as a real one.
func podToken(t testing.TB, key ed25519.PrivateKey, life time.Duration) string {
	t.Helper()
	claims := jwt.MapClaims{"iss": "https://k8s.example", "aud": "atoll", "sub": "ns:pod", "exp": time.Now().Add(life).Unix(), "more": strings.Repeat("x", 1000)}
	token, err := jwt.NewWithClaims(jwt.SigningMethodEdDSA, claims).SignedString(key)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func (s *site) expectPod(header string) {
	s.t.Helper()
	if body := s.expect(http.StatusForbidden, "PUT "+manifest, header).Body.String(); !strings.Contains(body, "k8s:ns:pod") {
		s.t.Errorf("the answer is %s", body)
	}
}

func TestAWorkloadsTokenLogsInEveryWayAndNeverAsTheNamedUser(t *testing.T) {
	s := newSiteWithIssuer(t)
	token := podToken(t, issuersKey, time.Hour)
	for _, header := range []string{
		basic("ops", token), basic("", token), basic("k8s:ns:pod", token), basic("any", token+"\r\n"),
		"Authorization: Bearer " + token,
		s.bearer("GET /token", basic("ops", token)),
		s.bearer("POST /token grant_type=password&username=ops&password="+token, form),
	} {
		s.expectPod(header)
	}
	own := s.bearer("GET /token", basic("any", token))
	s.expect(http.StatusUnauthorized, "GET /token", basic("any", strings.TrimPrefix(own, "Authorization: Bearer ")))

	refused := s.expect(http.StatusUnauthorized, "GET "+manifest, "Authorization: Bearer "+podToken(t, issuersKey, -time.Hour))
	if !strings.Contains(refused.Body.String(), "expired at") || !strings.Contains(refused.Header().Get("WWW-Authenticate"), "invalid_token") {
		t.Errorf("got %s with %v", refused.Body, refused.Header())
	}
}

func TestAtollsTokenOutlivesTheWorkloadsButCannotBeRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSiteWithIssuer(t)
		login := basic("any", podToken(t, issuersKey, 5*time.Minute))
		own := s.bearer("GET /token", login)
		time.Sleep(tokenLife - time.Second)
		s.expectPod(own)
		s.expect(http.StatusUnauthorized, "GET /token", login)
		time.Sleep(time.Second)
		s.expect(http.StatusUnauthorized, "GET "+manifest, own)
	})
}

func TestAtollsTokenEndsWithItsIssuersEntry(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*config.Auth)
		want   int
	}{
		"another entry comes":  {func(a *config.Auth) { a.OIDC = append(a.OIDC, config.Issuer{Name: "ci"}) }, passed},
		"the file moves":       {func(a *config.Auth) { a.OIDC[0].KeysFile = "elsewhere" }, passed},
		"the entry goes":       {func(a *config.Auth) { a.OIDC = nil }, 401},
		"the name changes":     {func(a *config.Auth) { a.OIDC[0].Name = "other" }, 401},
		"the issuer changes":   {func(a *config.Auth) { a.OIDC[0].URL = "other" }, 401},
		"the audience changes": {func(a *config.Auth) { a.OIDC[0].Audience = "other" }, 401},
		"the key changes":      {func(a *config.Auth) { a.OIDC[0].Keys[0].Key = strangersKey.Public() }, 401},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSiteWithIssuer(t)
			own := s.bearer("GET /token", basic("any", podToken(t, issuersKey, time.Hour)))
			test.change(s.cfg.Auth)
			s.reload()
			s.expect(test.want, "GET "+manifest, own)
		})
	}
}

func TestRefusedTokensSlowNoOtherLoginAndCostNoBcrypt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSiteWithIssuer(t)
		var logged bytes.Buffer
		s.workloads.log = slog.New(slog.NewTextHandler(&logged, nil))
		hashes := 0
		compare := s.passwords.compare
		s.passwords.compare = func(hash, password []byte) error {
			hashes++
			return compare(hash, password)
		}
		forged, expired := podToken(t, strangersKey, time.Hour), podToken(t, issuersKey, -time.Hour)
		var answers string
		for _, header := range []string{basic("any", forged), basic("any", forged[:200]), basic("ci", expired), "Authorization: Bearer " + forged, basic("ci", forged)} {
			answers += s.expect(http.StatusUnauthorized, "GET "+manifest, header).Body.String()
		}
		if hashes != 0 {
			t.Errorf("%d hashes, want none", hashes)
		}
		if told := answers + logged.String(); strings.Contains(told, "eyJ") || strings.Count(told, "token refused") != 5 {
			t.Errorf("the answers and the log are:\n%s", told)
		}

		start := time.Now()
		s.expect(passed, "PUT "+manifest, as("ci"))
		s.expectPod(basic("any", podToken(t, issuersKey, time.Hour)))
		if took := time.Since(start); took != 0 {
			t.Errorf("other logins waited for %s", took)
		}
	})
}

func TestAFloodOfRefusedTokensDoesNotFloodTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSiteWithIssuer(t)
		var logged bytes.Buffer
		s.workloads.log = slog.New(slog.NewTextHandler(&logged, nil))
		for i := range 3 * refusalsLoggedAtOnce {
			s.expect(http.StatusUnauthorized, "GET "+manifest, fmt.Sprint("Authorization: Bearer e30.", i))
		}
		if got := strings.Count(logged.String(), "\n"); got != refusalsLoggedAtOnce {
			t.Errorf("%d lines", got)
		}
	})
}

func BenchmarkAReadWithAWorkloadsToken(b *testing.B) {
	s := newSiteWithIssuer(b)
	token := podToken(b, issuersKey, time.Hour)
	for name, header := range map[string]string{"basic": basic("any", token), "bearer": "Authorization: Bearer " + token} {
		b.Run(name, func(b *testing.B) {
			w, r := httptest.NewRecorder(), request("GET "+manifest, header)
			for b.Loop() {
				s.ServeHTTP(w, r)
			}
		})
	}
}
