package auth

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
)

func FuzzARequestWithNoLoginIsChallenged(f *testing.F) {
	f.Add(manifest, "localhost:5000", "a.b.c")
	f.Add(`/v2/a"/blobs/uploads/`, `a",b`, "")
	s := newSite(f, false)
	wellFormed := regexp.MustCompile(`^(Basic|Bearer) \w+="[^"\r\n]*"(, ?\w+="[^"\r\n]*")*$`)
	f.Fuzz(func(t *testing.T, path, host, token string) {
		switch path {
		case "/healthz", "/readyz", "/ca.crt", "/token":
			return // open to all
		}
		w, r := httptest.NewRecorder(), request("PUT /", "Authorization: Bearer "+token)
		r.URL.Path, r.Host = path, host
		s.ServeHTTP(w, r)
		if challenge := w.Header().Get("WWW-Authenticate"); w.Code != http.StatusUnauthorized || !wellFormed.MatchString(challenge) {
			t.Fatalf("got %d with %q", w.Code, challenge)
		}
	})
}
