package web

import (
	"cmp"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/cmd/atoll/internal/web/view"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap"
)

// documented holds the heading of each type that has a section in docs/api.md.
var documented = map[reflect.Type]string{
	reflect.TypeFor[view.Overview]():     "Overview",
	reflect.TypeFor[view.Problem]():      "Problem",
	reflect.TypeFor[view.ChartSummary](): "Chart summary",
	reflect.TypeFor[view.Chart]():        "Chart",
	reflect.TypeFor[view.ImageSummary](): "Image summary",
	reflect.TypeFor[view.Image]():        "Image",
	reflect.TypeFor[view.File]():         "File",
	reflect.TypeFor[sync.Reason]():       "Reason",
	reflect.TypeFor[view.Verification](): "Verification",
	reflect.TypeFor[view.Why]():          "Why",
	reflect.TypeFor[view.Signed]():       "Signed",
	reflect.TypeFor[view.Command]():      "Command",
	reflect.TypeFor[view.Sources]():      "Sources",
	reflect.TypeFor[view.SignedName]():   "Signed name",
	reflect.TypeFor[airgap.Miss]():       "Miss",
	reflect.TypeFor[view.AuditLog]():     "Audit log",
	reflect.TypeFor[audit.Line]():        "", // as atoll audit --json prints it
	reflect.TypeFor[setup.Site]():        "Site",
	reflect.TypeFor[view.Connection]():   "Connection",
}

// inDoc returns the distinct matches of pattern's group in the doc's section of this heading.
func inDoc(t *testing.T, heading, pattern string) []string {
	t.Helper()
	text, err := os.ReadFile("../../../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	found := map[string]bool{}
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(section, -1) {
		found[strings.ReplaceAll(match[1], "`", "")] = true
	}
	return slices.Sorted(maps.Keys(found))
}

func TestTheDocHasExactlyTheRoutesOfTheAPI(t *testing.T) {
	var routes []string
	for pattern := range new(handler).routes() {
		if strings.Contains(pattern, " /api/") {
			routes = append(routes, strings.NewReplacer("{name...}", "NAME", "{target}", "TARGET").Replace(pattern))
		}
	}
	slices.Sort(routes)
	if listed := inDoc(t, "Routes", "(?m)^- `(.*?)`"); !slices.Equal(listed, routes) {
		t.Errorf("docs/api.md lists\n%q, but the routes are\n%q", listed, routes)
	}
}

func TestTheDocHasExactlyTheFieldsOfEachObject(t *testing.T) {
	for object, heading := range documented {
		if heading == "" {
			continue
		}
		fields := map[string]bool{}
		addFields(fields, object, map[reflect.Type]bool{})
		want := slices.Sorted(maps.Keys(fields))
		if listed := inDoc(t, heading, "`(\\w+`†?)"); !slices.Equal(listed, want) {
			t.Errorf("under %q docs/api.md lists\n%v, but the fields are\n%v", heading, listed, want)
		}
	}
}

// addFields adds the JSON names in an object at any depth, with † on those that may be left out.
// It leaves lists' own fields, and the objects with a section of their own, to their sections.
func addFields(names map[string]bool, object reflect.Type, seen map[reflect.Type]bool) {
	if kind := object.Kind(); kind == reflect.Pointer || kind == reflect.Slice {
		addFields(names, object.Elem(), seen)
		return
	}
	_, isDocumented := documented[object]
	if object.Kind() != reflect.Struct || seen[object] || len(seen) > 0 && isDocumented {
		return
	}
	seen[object] = true
	if items, _ := object.FieldByName("Items"); strings.HasPrefix(object.Name(), "Page[") || strings.HasPrefix(object.Name(), "Some[") {
		addFields(names, items.Type, seen)
		return
	}
	for field := range object.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.IsExported() || name == "-" {
			continue
		}
		name = cmp.Or(name, field.Name)
		if strings.Contains(options, "omit") {
			name += "†"
		}
		if !field.Anonymous {
			names[name] = true
		}
		addFields(names, field.Type, seen)
	}
}
