package setup

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/config"
)

func serving(t *testing.T, handler http.HandlerFunc) Remote {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Remote{Address: must(config.ParseAddress(server.URL))}
}

func saying(site Site) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _ = json.NewEncoder(w).Encode(site) }
}

func TestWhatAServerSaysIsChecked(t *testing.T) {
	with := func(change func(*Site)) http.HandlerFunc {
		site := newSite(t, "https://atoll:5000")
		change(&site)
		return saying(site)
	}
	text := func(body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte(body)) }
	}
	for _, c := range []struct {
		want    string
		handler http.HandlerFunc
	}{
		{"not a registry's host", with(func(s *Site) { s.Registries = []string{".."} })},
		{"not a registry's host", with(func(s *Site) { s.Registries = []string{"a/../../b"} })},
		{"not a registry's host", with(func(s *Site) { s.Registries = []string{"_default"} })},
		{"not a registry's host", with(func(s *Site) { s.Registries = []string{"{{x}}.io"} })},
		{"not an address", with(func(s *Site) { s.Addresses = []string{"https://.."} })},
		{"not an address", with(func(s *Site) { s.Addresses = []string{"https://[::1%25a]"} })},
		{"not a chart's name", with(func(s *Site) { s.Charts[0].Name = "a/$(b)" })},
		{"not a chart's name", with(func(s *Site) { s.Charts[0].Version = "{{ x }}" })},
		{"CA is not PEM", with(func(s *Site) { s.CA += "more\n" })},
		{"other than certificates", with(func(s *Site) { s.CA = "\x1b[2J\n" + s.CA })},
		{"more than 100 addresses or 1000", with(func(s *Site) { s.Registries = slices.Repeat(s.Registries, 1001) })},
		{"is not a host", with(func(s *Site) { s.Transparent = &transparent.Description{Hosts: []string{"a b"}} })},
		{"not constrained to the hosts", with(func(s *Site) { s.Transparent = &transparent.Description{Hosts: []string{"ghcr.io"}, CA: s.CA} })},
		{"no address", text("{}")},
		{"not the JSON", text("<html>")},
		{"larger than 8 MiB", text(strings.Repeat(" ", maxSiteSize+1))},
		{"answers 404", http.NotFound},
		{`redirects to "/login"`, http.RedirectHandler("/login", http.StatusFound).ServeHTTP},
	} {
		if _, err := FromURL(t.Context(), Targets()[0], serving(t, c.handler), Options{}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestACAFileVouchesOnlyForItsOwnCA(t *testing.T) {
	site, other := newSite(t, "https://atoll:5000"), newSite(t)
	for served, accepted := range map[string]bool{site.CA: true, other.CA: false, site.CA + other.CA: false} {
		remote := serving(t, saying(Site{Addresses: site.Addresses, CA: served}))
		remote.CA = []byte(site.CA)
		if _, err := FromURL(t.Context(), Targets()[0], remote, Options{}); (err == nil) != accepted {
			t.Errorf("accepted should be %t: %v", accepted, err)
		}
	}
}

func TestTheAddressThatWasReachedIsPreferred(t *testing.T) {
	site := newSite(t, "http://atoll:5000")
	remote := serving(t, func(w http.ResponseWriter, r *http.Request) { saying(site)(w, r) })
	helm, flux := Targets()[0], Targets()[slices.IndexFunc(Targets(), func(t Target) bool { return t.Name == "flux" })]
	if got := must(FromURL(t.Context(), helm, remote, Options{})).Warnings; len(got) != 1 || !strings.Contains(got[0], "is not among Atoll's addresses") {
		t.Errorf("the warnings are %q", got)
	}
	site.Addresses = append(site.Addresses, remote.Address.String())
	for want, target := range map[string]Target{remote.Address.String(): helm, "http://atoll:5000": flux} {
		if got := must(FromURL(t.Context(), target, remote, Options{})).Address; got != want {
			t.Errorf("%s takes %s, want %s", target.Name, got, want)
		}
	}
}
