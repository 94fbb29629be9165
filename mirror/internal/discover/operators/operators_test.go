package operators

import (
	"slices"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
)

func TestEntriesAreSortedByName(t *testing.T) {
	var previous string
	for _, o := range all() {
		name := strings.ToLower(o.Name)
		if name <= previous {
			t.Errorf("%q stands after %q", o.Name, previous)
		}
		previous = name
	}
}

func TestAnEntryTellsItsChartFromAStrangersAndSaysWhetherItIsComplete(t *testing.T) {
	for _, o := range all() {
		switch {
		case len(o.Charts) == 0 && (len(o.Resources) == 0 || len(o.Images)+len(o.Starts) > 0 || o.Complete != ""):
			t.Errorf("%s names no chart", o.Name)
		case len(o.Runs) > 0 && o.Complete == "":
			t.Errorf("%s has runs, and is not complete", o.Name)
		case len(o.Charts) == 0:
		case len(o.Home)+len(o.Mentions) == 0, slices.Contains(o.Home, ""), slices.Contains(o.Mentions, ""):
			t.Errorf("%s needs home or mentions", o.Name)
		case (o.Complete == "") == (len(o.Starts) == 0):
			t.Errorf("%s needs either complete or starts", o.Name)
		}
	}
}

func TestEachFactParsesAndCitesItsSource(t *testing.T) {
	for _, o := range all() {
		t.Run(o.Name, func(t *testing.T) {
			checkRange(t, o.Versions)
			if o.Complete != "" {
				checkSource(t, o.Complete)
			}
			for _, image := range slices.Concat(o.Images, o.NotImages) {
				checkTemplate(t, image.Template)
				checkRange(t, image.Versions)
				checkSource(t, image.Source)
			}
			for _, unseen := range o.Starts {
				if unseen.What == "" || strings.HasSuffix(unseen.What, ".") {
					t.Errorf("%q is no phrase", unseen.What)
				}
				checkTemplate(t, unseen.Condition())
				checkRange(t, unseen.Versions)
				checkSource(t, unseen.Source)
			}
			for _, resource := range o.Resources {
				if resource.Group == "" || len(resource.Kinds) == 0 {
					t.Errorf("%q needs a group and kinds", resource.Template)
				}
				checkTemplate(t, resource.Template)
				checkSource(t, resource.Source)
			}
		})
	}
}

func checkTemplate(t *testing.T, text string) {
	t.Helper()
	if _, err := engine.ParseSnippet(text); err != nil || text == "" {
		t.Errorf("template %q: %v", text, err)
	}
}

func checkRange(t *testing.T, versions Range) {
	t.Helper()
	if _, err := semver.NewConstraint(string(versions)); err != nil && versions != "" {
		t.Errorf("versions %q: %v", versions, err)
	}
}

func checkSource(t *testing.T, source string) {
	t.Helper()
	if !strings.HasPrefix(source, "https://") {
		t.Errorf("source %q is no URL", source)
	}
}

func TestAChartFitsByItsNameVersionLinksAndFiles(t *testing.T) {
	o := Operator{Charts: []string{"db"}, Home: []string{"github.com/maker"}, Mentions: []string{"db.maker.io"}, Versions: ">=2"}
	own := func(text string) bool { return text == "db.maker.io" }
	none := func(string) bool { return false }
	links := []string{"", "https://github.com/Maker/db"}
	for name, tt := range map[string]struct {
		chart Chart
		want  bool
	}{
		"the maker's":      {Chart{"db", "v2.1.0", links, own}, true},
		"a prerelease":     {Chart{"db", "2.0.0-rc.1", links, own}, true},
		"an older one":     {Chart{"db", "1.9.0", links, own}, false},
		"another name":     {Chart{"db-crds", "2.1.0", links, own}, false},
		"a repackager's":   {Chart{"db", "2.1.0", []string{"https://charts.example"}, own}, false},
		"another API's":    {Chart{"db", "2.1.0", links, none}, false},
		"with no version":  {Chart{"db", "", links, own}, false},
		"with no homepage": {Chart{"db", "2.1.0", nil, own}, false},
	} {
		if got := o.fits(tt.chart); got != tt.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
