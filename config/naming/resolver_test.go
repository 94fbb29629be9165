package naming

import (
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
)

type hosts struct{}

func (hosts) IsAddress(host string) bool {
	return host == "atoll.corp:5000" || host == "localhost:5000"
}
func (hosts) ListsHost(host string) bool { return host == "nexus" || host == "registry.corp:8443" }

var resolver = Resolver{Hosts: hosts{}, Address: "atoll.corp:5000", Upstreams: []string{"nexus", "registry.corp:8443"}}

func TestANameBelongsToAnUpstreamIfItBeginsWithAHost(t *testing.T) {
	for name, want := range map[string]string{
		"ghcr.io/org/app": "ghcr.io",
		"nexus/app":       "nexus",
		HostSegment("registry.corp:8443") + "/app": "registry.corp:8443",
		HostSegment("other.corp:444") + "/app":     "other.corp:444",
		"team/app.v2":                              "",
		"app":                                      "",
	} {
		if host, ok := resolver.Upstream(name); ok != (want != "") || ok && host != want {
			t.Errorf("%s belongs to %q (%v), want %q", name, host, ok, want)
		}
	}
}

func TestAnImageLeadsToItsRepositoryAndBack(t *testing.T) {
	d := digest.FromString("app")
	for reference, want := range map[string]string{
		"docker.io/library/nginx:1":     "docker.io/library/nginx",
		"registry.corp:8443/team/app:1": HostSegment("registry.corp:8443") + "/team/app",
		"atoll.corp:5000/team/app:1":    "team/app",
		"atoll.corp:5000/app:1":         "app",
		"ghcr.io/org/app@" + d.String(): "ghcr.io/org/app",
	} {
		image, err := ParseImage(reference)
		if err != nil {
			t.Fatal(err)
		}
		repo := resolver.Repository(image)
		if back := resolver.Image(repo, image.Tag, d); repo != want || back != image {
			t.Errorf("%s leads to %s and back to %s, want %s", reference, repo, back, want)
		}
	}
}

func TestARenderedReferenceLosesAtollsAddressOnlyBeforeAnUpstream(t *testing.T) {
	for reference, want := range map[string]string{
		"nginx:1":                           "docker.io/library/nginx:1",
		"atoll.corp:5000/ghcr.io/org/app:1": "ghcr.io/org/app:1",
		"localhost:5000/docker.io/nginx:1":  "docker.io/library/nginx:1",
		"localhost:5000/" + HostSegment("registry.corp:8443") + "/app:1": "registry.corp:8443/app:1",
		"atoll.corp:5000/team/app:1":                                     "atoll.corp:5000/team/app:1",
		"other.corp/ghcr.io/org/app:1":                                   "other.corp/ghcr.io/org/app:1",
	} {
		if got, err := resolver.Rendered(reference); err != nil || got.String() != want {
			t.Errorf("%s is %s (%v), want %s", reference, got, err, want)
		}
	}
}

func TestASavedImageGoesWhereAClientWouldAskForIt(t *testing.T) {
	for reference, want := range map[string]string{
		"nginx:1":                           "docker.io/library/nginx:1",
		"ghcr.io/org/app":                   "ghcr.io/org/app:",
		"atoll.corp:5000/team/app:1":        "team/app:1",
		"127.0.0.1:6000/team/app:1":         "team/app:1",
		"atoll.corp:5000/docker.io/nginx:1": "docker.io/library/nginx:1",
	} {
		if repo, tag, err := resolver.Saved(reference); err != nil || repo+":"+tag != want {
			t.Errorf("%s goes to %s:%s (%v), want %s", reference, repo, tag, err, want)
		}
	}
	if _, _, err := resolver.Saved("localhost:5000/api/app:1"); err == nil || !strings.Contains(err.Error(), "reserved") {
		t.Errorf("a reserved name gives %v", err)
	}
}

func TestANamespaceNamesTheUpstreamUnlessItIsAtoll(t *testing.T) {
	for _, tt := range []struct {
		name, ns, want string
		upstream       bool
	}{
		{"org/app", "ghcr.io", "ghcr.io/org/app", true},
		{"ghcr.io/org/app", "ghcr.io", "ghcr.io/org/app", true},
		{"org/app", "", "org/app", false},
		{"org/app", "atoll.corp:5000", "org/app", false},
		{"org/app", "127.0.0.1:6000", "org/app", false},
	} {
		if got, upstream := resolver.InNamespace(tt.name, tt.ns); got != tt.want || upstream != tt.upstream {
			t.Errorf("%s in %q is %s (%v), want %s", tt.name, tt.ns, got, upstream, tt.want)
		}
	}
}

func TestAChartAtAtollsOwnAddressHasNoUpstream(t *testing.T) {
	for _, tt := range []struct {
		url, stored string
		upstream    bool
	}{
		{"https://charts.example/Stable", "charts.example/stable/web", true},
		{"oci://ghcr.io/org", "ghcr.io/org/web", true},
		{"oci://localhost:5000/charts", "charts/web", false},
		{"oci://localhost:5000", "web", false},
		{"https://atoll.corp:5000/charts.example/stable/", "charts.example/stable/web", false},
	} {
		repo, err := ParseChartRepo(tt.url)
		if err != nil {
			t.Fatal(err)
		}
		if chart := resolver.Chart(repo, "web"); chart.Stored() != tt.stored || chart.HasUpstream() != tt.upstream {
			t.Errorf("%s: it is stored as %s, and has an upstream: %v", tt.url, chart.Stored(), chart.HasUpstream())
		}
	}
	if chart := LocalChart("team/charts/web"); chart.Name != "web" || chart.Stored() != "team/charts/web" || chart.HasUpstream() {
		t.Errorf("a local chart is %+v", chart)
	}
}

func TestTheEndOfANameFindsWholeSegmentsAndAWholeNameOnlyItself(t *testing.T) {
	repos := []string{"a.example/team/web", "b.example/web", "b.example/cobweb", "team/web"}
	for end, want := range map[string]string{"web": "a.example/team/web b.example/web team/web", "team/web": "team/web", "eb": ""} {
		if got := strings.Join(EndingIn(repos, end), " "); got != want {
			t.Errorf("%s finds %q, want %q", end, got, want)
		}
	}
}
