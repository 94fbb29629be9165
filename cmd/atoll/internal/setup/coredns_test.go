package setup

import (
	"strings"
	"testing"

	"github.com/atoll/atoll/cmd/atoll/internal/certs"
	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/config/problem"
)

// answeringFor returns a site in transparent mode.
func answeringFor(t *testing.T, site Site, hosts ...string) Site {
	authority := must(certs.NewTransparent(must(certs.TransparentKey(t.TempDir()))))
	site.Transparent = &transparent.Description{Hosts: hosts, CA: string(must(authority.CA(transparent.Hostnames(hosts))))}
	return site
}

func TestCoreDNSNeedsTransparentMode(t *testing.T) {
	_, err := Render("coredns", newSite(t, "http://192.0.2.1:5000"), Options{})
	if problem.KindOf(err) != problem.Misuse || !strings.Contains(err.Error(), "set transparent: true") {
		t.Errorf("got %v", err)
	}
}

func TestCoreDNSLeadsEachNameToAtollOrSaysWhyNot(t *testing.T) {
	for _, c := range []struct{ addresses, host, lines, warning string }{
		{"http://atoll.corp", "ghcr.io", "rewrite stop name exact ghcr.io atoll.corp\n", ""},
		{"http://a.b.svc http://a.b.svc.site.test", "ghcr.io", "ghcr.io a.b.svc.site.test\n", ""},
		{"http://a.b.svc", "ghcr.io", "ghcr.io a.b.svc.cluster.local\n", "taken to be cluster.local"},
		{"http://atoll", "ghcr.io", "ghcr.io atoll\n", "atoll.NAMESPACE.svc.cluster.local"},
		{"http://[2001:db8::1]:5000", "ghcr.io", "30 IN AAAA 2001:db8::1", ""},
		{"http://atoll.corp", "git.corp:8443", "exact git.corp atoll.corp\n", "git.corp:8443 is not on port 443"},
		{"http://atoll.corp", "192.0.2.7", "", "192.0.2.7 is left out"},
		{"http://atoll.corp", "atoll.corp:8443", "", "atoll.corp:8443 is left out"},
	} {
		site := answeringFor(t, newSite(t, strings.Fields(c.addresses)...), c.host)
		site.Offline = true
		result := must(Render("coredns", site, Options{}))
		lines, warnings := result.Main.Content, strings.Join(result.Warnings, "\n")
		if !strings.Contains(lines, c.lines) || (lines == "") != (c.lines == "") {
			t.Errorf("%s at %s gets the lines %q", c.host, c.addresses, lines)
		}
		if !strings.Contains(warnings, c.warning) || (warnings == "") != (c.warning == "") {
			t.Errorf("%s at %s gets the warnings %q", c.host, c.addresses, warnings)
		}
	}
}
