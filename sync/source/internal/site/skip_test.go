package site_test

import (
	"errors"
	"regexp"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

func TestSkipCountsFromTheRootOrFromTheSourcesPath(t *testing.T) {
	s, _ := newSite(t, nil, nil)
	top := tree.Remote(nil, "u", &s.Budget).Root()
	for pattern, want := range map[string]bool{
		"prod/apps/lab/a.yaml": true, "prod/apps": true, "apps/lab": true, "**/lab/**": true, "**/*.yaml": true, "apps/{lab,old}": true,
		"lab": false, "app": false, "*.yaml": false, ".*": false, "**/.*": false,
	} {
		scope := s.Scope(t.Context(), config.Source{Skip: config.Patterns{pattern}}, site.Checkout{Start: top.Join("prod"), Top: top})
		if scope.Skips(top.Join("prod/apps/lab/a.yaml")) != want {
			t.Errorf("%s covers it: %v", pattern, !want)
		}
	}
}

func TestASkippedObjectIsCountedAndNotReadButCanBeFound(t *testing.T) {
	sitetest.Case{
		Source:  config.Source{Skip: config.Patterns{"Pod/lab-*", "App/b", "ConfigMap/*", "**/prod/**"}},
		Readers: readers,
		Files: sitetest.Files{
			"a.yaml": pod("lab-a", "nginx"), "b.yaml": pod("lab-b", "auto"), "c.yaml": pod("lab-c", "A!"), "d.yaml": pod("prod", "redis"),
			"apps.yaml": "{apiVersion: v1, kind: App, metadata: {name: a}, spec: {needs: [{kind: ConfigMap, name: c}]}}\n---\n" +
				"{apiVersion: v1, kind: App, metadata: {name: b}, spec: {needs: [{kind: ConfigMap, name: missing}]}}\n---\n" +
				"{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {word: found}}",
		},
	}.Apply(t, "a.yaml", "b.yaml", "c.yaml", "d.yaml", "apps.yaml").Expect(t,
		"excused (a.yaml:5)", "excused (c.yaml:5)", "excused (apps.yaml:3)",
		"image docker.io/library/redis:latest (d.yaml:5)", "image r.example/a/found:latest (apps.yaml:1)")
}

var offered = regexp.MustCompile(`add "(.*)" to skip`)

func TestThePatternThatAMessageOffersExcusesItsPlace(t *testing.T) {
	const file = "apps/[a],{b}.yaml"
	for object, want := range map[string]string{"Pod/p": "Pod/p", "": "apps/?a???b?.yaml", "Pod/": "apps/?a???b?.yaml", "Pod/" + site.Unknown("app"): "apps/?a???b?.yaml"} {
		fail := func(s *site.Scope, top tree.Path) {
			place := site.At(top.Join(file), 2)
			place.Object = object
			s.Unresolved(place, errors.New("it lacks "+site.Unknown("a")))
		}
		message := sitetest.Case{}.Run(t, fail).Messages()
		expectMessage(t, message, `it lacks ${A}; to do without it, add "`+want+`" to skip`)
		pattern, err := config.ParseSkip(offered.FindStringSubmatch(message)[1])
		must(t, err)
		sitetest.Case{Source: config.Source{Skip: config.Patterns{pattern}}}.Run(t, fail).Expect(t, "excused ("+file+":2)")
	}
}
