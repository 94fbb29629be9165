package site_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

const (
	classic  = "https://charts.example"
	registry = "oci://r.example/charts"
)

func TestAChartsURLIsTakenApart(t *testing.T) {
	for want, chart := range map[string]site.Chart{
		registry + " app":                     site.ChartAt(registry + "/app/"),
		"oci://r.example:5000 app 1.0.0":      site.ChartAt("oci://r.example:5000/app:1.0.0"),
		registry + " app 1.0.0 " + someDigest: site.ChartAt(registry + "/app:1.0.0@" + someDigest),
		registry + " app  " + someDigest:      site.ChartAt(registry + "/app@" + someDigest),
		registry + "/team app":                site.ChartIn(registry+"/", "/team/app"),
		classic + " app":                      site.ChartIn(classic, "app"),
	} {
		if got := strings.TrimSpace(fmt.Sprintln(chart.Repo, chart.Name, chart.Version, chart.Digest)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAReleaseSelectsTheOneVersionThatItsToolWouldInstall(t *testing.T) {
	available := []string{"1.2.0", "1.2.3", "1.2.4+build", "1.3.0", "2.0.0", "2.1.0-beta.1", "2.1.0-rc.1"}
	for _, c := range []struct {
		chart site.Chart
		want  string
	}{
		{site.Chart{Repo: classic}, "2.0.0"},
		{site.Chart{Repo: classic, Version: "*"}, "2.0.0"},
		{site.Chart{Repo: classic, Version: "v1.2.3"}, "1.2.3"},
		{site.Chart{Repo: classic, Version: "1.x"}, "1.3.0"},
		{site.Chart{Repo: registry, Version: "1.2"}, "1.2.4+build"},
		{site.Chart{Repo: registry, Version: ">=0.0.0-0", Filter: "beta"}, "2.1.0-beta.1"},
		{site.Chart{Repo: registry, Version: "1.2.4_build", IsTag: true}, "1.2.4+build"},
		{site.Chart{Repo: registry, Version: "1.2", IsTag: true}, "tag 1.2"},
		{site.Chart{Repo: registry, Version: "nightly"}, "tag nightly"},
		{site.Chart{Repo: registry, Version: "1.2.3", Digest: someDigest}, "1.2.3"},
	} {
		s, scope := newSite(t, nil, nil)
		c.chart.Name = "app"
		must(t, scope.AddChart(at("a.yaml", 1), c.chart))
		r := s.Releases[0]
		got := strings.Join(r.Chart.Versions.Select(available), " ")
		if r.Tag != "" {
			got = "tag " + r.Tag
		}
		if got != c.want || r.Version != c.chart.Version || r.Chart.Digest.String() != c.chart.Digest {
			t.Errorf("%+v selects %s %s, want %s", c.chart, got, r.Chart.Digest, c.want)
		}
	}
}

func TestADigestOutranksARangeAndATag(t *testing.T) {
	for _, version := range []string{"1.x", "nightly"} {
		s, scope := newSite(t, nil, nil)
		must(t, scope.AddChart(at("a.yaml", 1), site.Chart{Repo: registry, Name: "app", Version: version, Digest: someDigest}))
		if r := s.Releases[0]; r.Tag != "" || r.Chart.Versions != (config.Versions{}) || r.Chart.Digest.String() != someDigest {
			t.Errorf("%s gives the tag %q and the versions %s", version, r.Tag, r.Chart.Versions)
		}
	}
}

func TestAChartThatCannotBeNamedIsRefused(t *testing.T) {
	unknown := site.Unknown("v")
	for want, chart := range map[string]site.Chart{
		"not a repository URL":            {Repo: "ann:" + secret + "@charts.example", Name: "app"},
		"not a chart's name":              {Repo: classic, Name: "team/app"},
		`"nightly" is neither`:            {Repo: classic, Name: "app", Version: "nightly"},
		`"not one" is neither`:            {Repo: registry, Name: "app", Version: "not one"},
		"is no regular expression":        {Repo: registry, Name: "app", Version: "1.x", Filter: "("},
		"is not a digest":                 {Repo: registry, Name: "app", Digest: "sha256:ab"},
		"its chart ${V} needs":            {Repo: classic, Name: unknown},
		"version 1.${V} needs":            {Repo: registry, Name: "app", Version: "1." + unknown},
		"digest ${V} needs":               {Repo: registry, Name: "app", Digest: unknown},
		"repository https://${V}/a needs": {Repo: "https://ann:" + secret + "@" + unknown + "/a?token=" + secret, Name: "app"},
	} {
		s, scope := newSite(t, nil, nil)
		expectError(t, scope.AddChart(at("a.yaml", 1), chart), want)
		result(s).Expect(t)
	}
}

func TestALoginIsNoPartOfAChartsName(t *testing.T) {
	s, scope := newSite(t, nil, nil)
	must(t, scope.AddChart(at("a.yaml", 1), site.Chart{Repo: "https://" + site.Unknown("user") + ":" + secret + "@charts.example", Name: "app"}))
	result(s).Expect(t, "chart "+classic+" app (a.yaml:1)")
}

func TestOnePlaceListsEachDifferentInstallOnce(t *testing.T) {
	s, scope := newSite(t, nil, nil)
	charts := []site.Chart{
		{Repo: classic, Name: "app", Version: "11.0.0"},
		{Repo: classic, Name: "app1", Version: "1.0.0"},
		{Repo: classic, Name: "app", Version: "11.0.0", Rendering: mirror.Rendering{Namespace: "other"}},
	}
	for _, chart := range append(charts, charts...) {
		must(t, scope.AddChart(at("a.yaml", 1), chart))
	}
	if len(s.Releases) != len(charts) {
		t.Errorf("got %q", result(s).Lines())
	}
}

func TestALocalChartIsPackedAndUsedUnlessItIsSkipped(t *testing.T) {
	const metadata = "{apiVersion: v2, name: app, version: 1.0.0}"
	sitetest.Case{
		Source: config.Source{Skip: config.Patterns{"lab"}},
		Files:  sitetest.Files{"app/Chart.yaml": metadata, "lab/Chart.yaml": metadata},
	}.Run(t, func(s *site.Scope, top tree.Path) {
		must(t, s.AddChart(at("a.yaml", 1), site.Chart{Local: top.Join("app")}))
		must(t, s.AddChart(at("a.yaml", 2), site.Chart{Local: top.Join("lab")}))
		expectError(t, s.AddChart(at("a.yaml", 3), site.Chart{Local: top.Join("../app")}), "outside")
		if !top.Join("app").Used() {
			t.Error("it is not used")
		}
	}).Expect(t, "chart local (a.yaml:1)", "excused (lab:1)")
}

// installItself has a chart render an install of itself, again and again. change says how that differs.
func installItself(t *testing.T, change func(chart *site.Chart, round int)) *site.Site {
	t.Helper()
	round := 0
	install := func(s *site.Scope, o *site.Object) error {
		round++
		chart := site.Chart{Repo: classic, Name: "app"}
		change(&chart, round)
		return s.AddChart(o.Origin, chart)
	}
	s, top := newSite(t, map[site.Type]site.Reader{appType: install}, nil)
	top.Apply(app("root", nil))
	s.Settle(t.Context())
	for i := 0; i != len(s.Releases); i++ { // it grows
		s.Releases[i].Apply([]mirror.RenderedObject{{Template: "templates/app.yaml", JSON: []byte(site.Text(app(fmt.Sprint("a", i), nil).Fields))}})
		s.Settle(t.Context())
	}
	return s
}

func TestAChartThatInstallsItselfUnderNewNamesIsACycle(t *testing.T) {
	s := installItself(t, func(chart *site.Chart, round int) { chart.Release = fmt.Sprint("r", round) })
	result(s).Expect(t, "chart "+classic+" app (root:1)")
}

func TestAChartThatInstallsItselfWithOtherValuesFilesIsFollowed(t *testing.T) {
	s := installItself(t, func(chart *site.Chart, round int) {
		chart.ValuesFiles = []mirror.ValuesFile{{Name: fmt.Sprint(min(round, 2), ".yaml")}}
	})
	if len(s.Releases) != 2 || s.Releases[1].Parent != s.Releases[0] || s.Releases[0].NamedBy != "" || s.Releases[1].NamedBy != "charts.example" {
		t.Errorf("got %+v", s.Releases)
	}
}

func TestAChainOfChartsThatNeverRepeatsEndsAtTheLimit(t *testing.T) {
	s := installItself(t, func(chart *site.Chart, round int) { chart.Values = [][]byte{fmt.Append(nil, "round: ", round)} })
	expectMessage(t, result(s).Messages(), "root:1: App a31 in templates/app.yaml: it ends a chain of 32")
	if len(s.Releases) != 32 || len(s.Unresolved) != 1 || s.Unresolved[0].Release != s.Releases[31] {
		t.Errorf("there are %d releases, and %v", len(s.Releases), s.Unresolved)
	}
}

func TestOnlyAChainsOwnKeysAreACycle(t *testing.T) {
	_, top := newSite(t, nil, nil)
	outer, _ := top.Enter("a")
	inner, _ := outer.Enter("b")
	if again, err := inner.Enter("a"); again != nil || err != nil {
		t.Errorf("a cycle gives %v (%v)", again, err)
	}
	if beside, err := top.Enter("b"); beside == nil {
		t.Errorf("another chain is refused (%v)", err)
	}
}

func TestReleasesPastTheLimitAreUnresolvedOnce(t *testing.T) {
	const limit = 20_000
	s, scope := newSite(t, nil, nil)
	for line := range limit + 2 {
		must(t, scope.AddChart(at("a.yaml", line), site.Chart{Repo: classic, Name: "app"}))
	}
	expectMessage(t, result(s).Messages(), "limit of 20000 releases")
	if len(s.Releases) != limit || len(s.Unresolved) != 1 {
		t.Errorf("there are %d releases and %d notes", len(s.Releases), len(s.Unresolved))
	}
}

func TestObjectsPastTheLimitAreUnresolvedOnce(t *testing.T) {
	s, scope := newSite(t, nil, nil)
	for line := range site.MaxObjects + 2 {
		place := at("a.yaml", line)
		place.Template = "t.yaml" // or each is searched for images
		scope.Apply(&site.Object{Origin: place})
	}
	expectMessage(t, result(s).Messages(), "limit of 200000 objects")
	if len(s.Unresolved) != 1 {
		t.Errorf("there are %d notes", len(s.Unresolved))
	}
}
