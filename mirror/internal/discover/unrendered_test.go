package discover

import (
	"maps"
	"strings"
	"testing"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
	"github.com/atoll/atoll/mirror/internal/discover/operators"
	"github.com/atoll/atoll/mirror/internal/discover/render"
)

// controller returns the files of an operator of an API group, under a folder of a chart.
func controller(folder, chartYAML, group string) files {
	return files{
		folder + "Chart.yaml":  chartYAML,
		folder + "crds/c.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {group: " + group + "}}",
		folder + "templates/t.yaml": "{kind: Role, metadata: {name: {{ .Chart.Name }} }, rules: [{apiGroups: [''], resources: [pods], verbs: [create]}]}" +
			strings.Replace(pod("a/manager:1"), "name: p", "name: {{ .Chart.Name }} ", 1),
	}
}

func merged(parts ...files) files {
	all := files{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

func TestEachPartOfAChartIsJudgedByTheDataOrElseByTheGeneralRule(t *testing.T) {
	const suspected = "it may start images that no render shows: what its controller creates for custom resources"
	certManager := func(folder, home string) files {
		return controller(folder, "{apiVersion: v2, name: cert-manager, version: v1.21.1, home: '"+home+"'}", "acme.cert-manager.io")
	}
	umbrella := files{"Chart.yaml": metadata("app", "dependencies: [{name: cert-manager, version: '*', alias: certs}, {name: db, version: '*', condition: db.enabled}]")}
	umbrella = merged(umbrella, certManager("charts/cert-manager/", "https://cert-manager.io"), controller("charts/db/", metadata("db", ""), "db.example"))
	withoutCRDs := controller("", metadata("app", ""), "db.example")
	delete(withoutCRDs, "crds/c.yaml")
	for name, tt := range map[string]struct {
		chart files
		in    Inputs
		want  string
	}{
		"an unknown operator":               {chart: controller("", metadata("app", ""), "db.example"), want: suspected},
		"an app that creates pods":          {chart: withoutCRDs},
		"CRDs that are turned off":          {chart: merged(withoutCRDs, files{"templates/c.yaml": "{{ if false }}\nkind: CustomResourceDefinition\n{{ end }}"}), want: suspected},
		"a complete one":                    {chart: certManager("", "https://cert-manager.io")},
		"a stranger's of that name":         {chart: certManager("", "https://charts.example"), want: suspected},
		"an unknown beside a complete one":  {chart: umbrella, want: suspected + " (subchart db)"},
		"a complete one alone, as an alias": {chart: umbrella, in: values("db: {enabled: false}")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if got, err := Images(t.Context(), pack(t, tt.chart), tt.in); err != nil || got.Unseen != tt.want {
				t.Errorf("got %q (%v), want %q", got.Unseen, err, tt.want)
			}
		})
	}
}

func TestTheDataGivesReferencedImagesAndWarnsWhereItCannot(t *testing.T) {
	const outdated = "it may start images that no render shows: those that Atoll's data on DB cannot work out for this version and these values (subchart store)"
	archive := pack(t, files{
		"Chart.yaml":            metadata("app", "dependencies: [{name: db, version: 1.x, alias: store}]"),
		"values.yaml":           "store: {hub: mine, backups: false}",
		"charts/db/Chart.yaml":  metadata("db", "appVersion: '7'"),
		"charts/db/values.yaml": "{hub: maker, tag: '', backups: true}",
	})
	type images = []operators.Image
	type starts = []operators.Unseen
	for name, tt := range map[string]struct {
		operator     operators.Operator
		want, unseen string
	}{
		"the subchart's own scope": {operator: operators.Operator{Images: images{{Template: "{{ .Values.hub }}/agent:{{ .Chart.AppVersion }}"}}}, want: "referenced docker.io/mine/agent:7"},
		"other versions":           {operator: operators.Operator{Images: images{{Template: "a/b:1", Versions: "<1"}}, Starts: starts{{What: "x", Versions: ">=2"}}}},
		"a key that is gone":       {operator: operators.Operator{Images: images{{Template: "a/b:{{ .Values.image.tag }}"}}}, unseen: outdated},
		"an empty tag":             {operator: operators.Operator{Images: images{{Template: "a/b:{{ .Values.tag }}"}}}, unseen: outdated},
		"what values turn off":     {operator: operators.Operator{Starts: starts{{What: "backups", If: ".Values.backups"}}}},
		"what it always starts":    {operator: operators.Operator{Starts: starts{{What: "servers"}}}, unseen: "it starts images that no render shows: servers (subchart store)"},
		"a condition that fails":   {operator: operators.Operator{Starts: starts{{What: "x", If: ".Values.a.b"}}}, unseen: "it may start images that no render shows: x (subchart store)"},
	} {
		s, chart, parts := scanned(t, archive)
		tt.operator.Name = "DB"
		s.scanOperator(chart, parts[1], tt.operator)
		if got := kindsAndNames(s.scanner.Images()); got != tt.want || s.unseen.String() != tt.unseen {
			t.Errorf("%s: got %q and %q", name, got, s.unseen.String())
		}
	}
}

func scanned(t *testing.T, archive []byte) (*chartScan, *render.Chart, []render.Part) {
	t.Helper()
	s, err := newChartScan(Inputs{}, func() {})
	if err != nil {
		t.Fatal(err)
	}
	chart, err := render.NewLoader(archive, nil).Load(render.Values{}, defaultKubeVersion, engine.Helm3)
	if err != nil {
		t.Fatal(err)
	}
	if err := s.scanManifests(chart); err != nil {
		t.Fatal(err)
	}
	parts, err := chart.Parts()
	if err != nil {
		t.Fatal(err)
	}
	return s, chart, parts
}

func kindsAndNames(images []Image) string {
	var all []string
	for _, image := range images {
		all = append(all, string(image.Kind)+" "+image.Image)
	}
	return strings.Join(all, ", ")
}

func TestACustomResourceNamesItsImageByItsVersion(t *testing.T) {
	const search = "{apiVersion: elasticsearch.k8s.elastic.co/v1, kind: Elasticsearch, metadata: {name: e}, spec: "
	for object, tt := range map[string]struct {
		want   string
		unseen bool
	}{
		search + "{version: 8.15.0}}":                      {want: "referenced docker.elastic.co/elasticsearch/elasticsearch:8.15.0"},
		search + "{version: 8.15.0, image: a/search:8.0}}": {want: "referenced docker.io/a/search:8.0"},
		search + "{}}": {unseen: true},
		"{apiVersion: other.example/v1, kind: Elasticsearch, spec: {version: 8.15.0}}": {},
	} {
		plain := InObject(decode(t, object), nil)
		if got := kindsAndNames(plain.Images); got != tt.want || plain.Unseen != tt.unseen {
			t.Errorf("%s alone: got %q and %t", object, got, plain.Unseen)
		}
		rendered, err := Images(t.Context(), pack(t, template(object)), Inputs{})
		if got := kindsAndNames(rendered.Images); err != nil || got != tt.want || (rendered.Unseen != "") != tt.unseen {
			t.Errorf("%s in a chart: got %q and %q (%v)", object, got, rendered.Unseen, err)
		}
	}
}
