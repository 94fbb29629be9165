package mirror_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
)

// rewrittenWeb names web 1.0.0 as a dependency at Atoll.
func rewrittenWeb(t *testing.T, site *mirrortest.Site, url string) mirror.ChartRef {
	ref := webRef(t, url)
	ref.Repo, ref.Derived = mirror.DependencyUpstream(site.Config(), ref.Repo)
	return ref
}

func TestAURLAtAtollLeadsBackToItsUpstream(t *testing.T) {
	site := mirrortest.New(t, `aliases: {old: "http://museum:8080/Old"}`)
	for url, want := range map[string]struct {
		source, dependency string
		derived            mirror.Derivation
	}{
		"http://localhost:5000/git.corp_8443/A%2Fb":      {"https://git.corp:8443/A%2Fb", "https://git.corp:8443/A%2Fb", mirror.Guessed},
		"oci://localhost:5000/original/harbor.corp/org":  {"oci://harbor.corp/org", "https://harbor.corp/org", mirror.Guessed},
		"oci://localhost:5000/org.github.io/charts":      {"oci://org.github.io/charts", "https://org.github.io/charts", mirror.Inferred},
		"http://localhost:5000/registry-1.docker.io/org": {"oci://docker.io/org", "oci://docker.io/org", mirror.Inferred},
		"oci://localhost:5000/museum_8080/old":           {"http://museum:8080/Old", "http://museum:8080/Old", mirror.Inferred},
		"oci://localhost:5000/charts":                    {"oci://localhost:5000/charts", "oci://localhost:5000/charts", mirror.Spelled},
		"oci://elsewhere:5000/ghcr.io/org":               {"oci://elsewhere:5000/ghcr.io/org", "oci://elsewhere:5000/ghcr.io/org", mirror.Spelled},
	} {
		source, _ := mirror.Upstream(site.Config(), webRef(t, url).Repo)
		dependency := rewrittenWeb(t, site, url)
		if source.String() != want.source || dependency.Repo.String() != want.dependency || dependency.Derived != want.derived {
			t.Errorf("%s means %s, and as a dependency %s (%d)", url, source, dependency.Repo, dependency.Derived)
		}
	}
}

func TestTheHostOrTheStoreTellsTheKindOfARewrittenDependency(t *testing.T) {
	for url, publish := range publishers {
		t.Run(url, func(t *testing.T) {
			site := mirrortest.New(t, "")
			publish(site.Up, archiveOf("web", "1.0.0"))
			expectFrom := func() {
				t.Helper()
				session := site.Upstreams().Session(mirror.Preview)
				defer func() { must(t, session.Close(t.Context())) }()
				chart, err := session.Chart(t.Context(), rewrittenWeb(t, site, "oci://localhost:5000/up.example/charts"))
				must(t, err)
				if got := chart.Ref.Repo.String(); got != url {
					t.Errorf("it is from %s", got)
				}
			}
			expectFrom()
			mustSyncWeb(t, site, url)
			site.Up.Script("*", 100, mirrortest.Outage())
			expectFrom()
		})
	}
}

func TestAFailureNamesWhatRewritingMayHaveCaused(t *testing.T) {
	site := mirrortest.New(t, "")
	session := site.Upstreams().Session(mirror.Preview)
	defer func() { must(t, session.Close(t.Context())) }()
	for url, want := range map[string]string{
		"oci://localhost:5000/up.example/charts": "if its upstream is not https://up.example/charts, add the true URL under aliases",
		"oci://up.example/original/ghcr.io/org":  "if up.example is an Atoll",
	} {
		_, _, err := session.Versions(t.Context(), rewrittenWeb(t, site, url).ChartName, config.Versions{})
		expectError(t, err, want)
	}
}

func TestUnderAHostThatTakesPushesOnlyAConfiguredRepositoryIsTheUpstreams(t *testing.T) {
	file := filepath.Join(t.TempDir(), "atoll.yaml")
	must(t, os.WriteFile(file, []byte(`{upstreams: {harbor.corp: {allowPush: true}}, aliases: {a: "oci://harbor.corp/library"}}`), 0o600))
	cfg, err := config.Load(file)
	must(t, err)
	for path, want := range map[string]bool{"team": false, "library": true, "library/more": true} {
		repo, _ := mirror.Upstream(cfg, webRef(t, "oci://localhost:5000/harbor.corp/"+path).Repo)
		if got := cfg.Names().Chart(repo, "web").HasUpstream(); got != want {
			t.Errorf("%s means %s", path, repo)
		}
	}
}
