package auth

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
)

const chrome = "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 Chrome/140.0.0.0 Safari/537.36"

// withAndWithoutAuth calls test with a function that sends a request as a user who may do anything.
func withAndWithoutAuth(t *testing.T, test func(expect func(want int, line string, headers ...string))) {
	s := newSite(t, true)
	s.cfg.Addresses = append(s.cfg.Addresses, config.Address{Scheme: "https", Host: "atoll.corp"})
	s.reload()
	open, err := Guard(http.HandlerFunc(pass), &config.Config{Addresses: s.cfg.Addresses}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, handler := range []http.Handler{s.front, open} {
		test(func(want int, line string, headers ...string) {
			t.Helper()
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, request(line, append(headers, as("ops"))...))
			if w.Code != want {
				t.Errorf("%s with %q: got %d, want %d", line, headers, w.Code, want)
			}
		})
	}
}

func TestABrowserUnderAForeignNameIsRefusedOnEveryRoute(t *testing.T) {
	withAndWithoutAuth(t, func(expect func(int, string, ...string)) {
		for _, path := range []string{"/", "/healthz", "/ca.crt", "/token", "/metrics", "/index.yaml", "/api/v1/status", "/v2/_catalog"} {
			for _, host := range []string{"other.example:5000", "localhost.other.example", "atoll.corp.other.example", "127.0.0.1.other.example"} {
				expect(403, "GET http://"+host+path, chrome)
			}
		}
		expect(403, "PUT http://other.example"+manifest, "Origin: http://other.example")
	})
}

func TestAPageCannotPassForARegistryClient(t *testing.T) {
	withAndWithoutAuth(t, func(expect func(int, string, ...string)) {
		const line = "GET http://other.example/v2/_catalog"
		expect(403, line, "User-Agent: containerd/2.1", "Accept-Language: en")
		expect(403, line, "User-Agent: containerd/2.1", "Accept-Language: ")
		expect(403, line, "User-Agent: node", "Accept-Language: *", "Sec-Fetch-Mode: cors", "Sec-Fetch-Site: same-origin")
		expect(403, line, chrome, "X-Forwarded-Host: atoll.corp")
		expect(403, "GET http://127.0.0.1/v2/_catalog", chrome, "X-Forwarded-Host: atoll.corp, other.example")
	})
}

func TestRegistryClientsWorkUnderAnyName(t *testing.T) {
	withAndWithoutAuth(t, func(expect func(int, string, ...string)) {
		const line = "GET http://other.example/v2/_catalog"
		expect(passed, line)
		expect(passed, line, "User-Agent: Helm/4.3.2", "Referer: http://other.example/redirected")
		expect(passed, line, "User-Agent: node", "Accept-Language: *", "Sec-Fetch-Mode: cors")
	})
}

func TestABrowserIsAnsweredUnderAtollsOwnNames(t *testing.T) {
	withAndWithoutAuth(t, func(expect func(int, string, ...string)) {
		for _, host := range strings.Fields("localhost:8080 atoll.localhost 192.0.2.7:5000 [::1]:5000 atoll.corp ATOLL.corp.:8443") {
			expect(passed, "GET http://"+host+"/", chrome)
		}
		expect(passed, "GET http://127.0.0.1/", chrome, "X-Forwarded-Host: atoll.corp")
	})
}

func TestAnotherSitesPageCannotWrite(t *testing.T) {
	withAndWithoutAuth(t, func(expect func(int, string, ...string)) {
		const line = "POST http://localhost:5000/v2/a/blobs/uploads/"
		for _, header := range []string{"Sec-Fetch-Site: cross-site", "Origin: http://other.example", "Origin: null", "Origin: http://localhost:8080"} {
			expect(403, line, header)
		}
		expect(passed, line, "Sec-Fetch-Site: same-origin")
		expect(passed, line, "Origin: http://localhost:5000")
	})
}

func TestAnotherSitesPageCanLinkToAtollButEmbedNothing(t *testing.T) {
	withAndWithoutAuth(t, func(expect func(int, string, ...string)) {
		const line = "GET http://localhost:5000" + manifest
		expect(passed, line, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document")
		expect(passed, line, "Sec-Fetch-Site: same-origin", "Sec-Fetch-Dest: script")
		expect(403, line, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: image")
		expect(403, line, "Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: iframe")
	})
}
