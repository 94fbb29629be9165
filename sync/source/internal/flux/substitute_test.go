package flux

import (
	"reflect"
	"strings"
	"testing"

	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

const fromSecret = "substituteFrom: [{kind: Secret, name: vars}]"

// substituted reads app as a Kustomization with postBuild applies it. More objects stand beside the Kustomization.
func substituted(t *testing.T, postBuild, more, app string, vars map[string]string) sitetest.Result {
	t.Helper()
	return read(t, sitetest.Case{Source: withVars(vars), Files: files{
		"top.yaml":   kustomization("apps", own+"path: app, postBuild: {"+postBuild+"}") + more,
		"app/a.yaml": app,
	}})
}

func TestVariablesReachAnImage(t *testing.T) {
	const unresolved, one = "unresolved (app/a.yaml:1)", "image r.example/a:v1 (app/a.yaml:1)"
	for name, tt := range map[string]struct {
		postBuild, more, image string
		vars                   map[string]string
		want                   []string
		message                string
	}{
		"inline outranks a Secret": {fromSecret + ", substitute: {TAG: v1}", secret("vars", "TAG: v0"), "r.example/a:${TAG}", nil, []string{one}, ""},
		"vars outrank inline":      {"substitute: {TAG: v0}", "", "r.example/a:${TAG}", map[string]string{"TAG": "v1"}, []string{one}, ""},
		"operators":                {"substitute: {TAG: V1.2}", "", "r.example/a:${X:=v}${TAG:1:1}", nil, []string{one}, ""},
		"a harmless empty one":     {"substitute: {A: b}", "", "${MIRROR}r.example/a:v1${SUFFIX}", nil, []string{one}, ""},
		"an empty tag":             {"substitute: {A: b}", "", "r.example/a:${TAG}", nil, []string{unresolved}, "${TAG}"},
		"an empty registry":        {"substitute: {A: b}", "", "${HOST}/a:v1", nil, []string{unresolved}, "${HOST}"},
		"an absent Secret":         {fromSecret, "", "r.example/a:v1${SUFFIX}", nil, []string{unresolved}, "${SUFFIX}"},
		"an encrypted value":       {fromSecret, secret("vars", "TAG: "+encrypted), "r.example/a:${TAG:0:7}", nil, []string{unresolved}, "${TAG}"},
		"a default that may lose":  {fromSecret, "", "r.example/a:${TAG:=v1}", nil, []string{one, "warning (app/a.yaml:1)"}, "${TAG}"},
		"no variables at all":      {"", "", "r.example/a:${TAG:=v1}", nil, []string{unresolved}, ""},
		"none, but always":         {"substituteStrategy: Always", "", "r.example/a:${TAG:=v1}", nil, []string{one}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			got := substituted(t, tt.postBuild, tt.more, pod("a", tt.image), tt.vars)
			got.Expect(t, tt.want...)
			got.ExpectMessage(t, tt.message)
		})
	}
}

func TestAnUndefinedVersionIsNotTheNewest(t *testing.T) {
	for _, app := range []string{
		release("r", "chart: {spec: {chart: c, version: '${VERSION}', sourceRef: {kind: HelmRepository, name: charts}}}") + charts,
		release("r", byRef) + source(OCIRepository, "chart", "url: 'oci://r.example/c', ref: {tag: '${VERSION}'}"),
	} {
		got := substituted(t, "substitute: {A: b}", "", app, nil)
		got.Expect(t, "unresolved (app/a.yaml:1)")
		got.ExpectMessage(t, "${VERSION}")
	}
}

func TestSubstitutedValuesTakeTheirTypesFromYAML(t *testing.T) {
	app := release("r", bySpec+`values: {a: "${BOOL}", b: "${LIST}", c: "${NONE}", d: "$${BOOL}"}`) + charts
	substituted(t, `substitute: {BOOL: "false", LIST: "[1,\n2]"}`, "", app, nil).ExpectValues(t, `{a: false, b: [1, 2], c: null, d: "${BOOL}"}`)
}

func TestAPlaceholderWhereANumberBelongsDoesNoHarm(t *testing.T) {
	app := sitetest.Object("apps/v1", "Deployment", "a",
		`spec: {replicas: "${N}", template: {spec: {tolerations: "${LIST}", containers: [{image: "r.example/a:1", ports: [{containerPort: "${PORT}"}]}]}}}`)
	substituted(t, fromSecret, "", app, nil).Expect(t, "image r.example/a:1 (app/a.yaml:1)")
}

func TestAKustomizationMayApplyItsOwnVariables(t *testing.T) {
	substituted(t, fromSecret, "", pod("a", "r.example/a:${TAG}")+secret("vars", "TAG: v1"), nil).Expect(t, "image r.example/a:v1 (app/a.yaml:1)")
}

func TestAScriptNeedsTheMarkThatDisablesSubstitution(t *testing.T) {
	script := configMap("script", `run: "hunter2 ${ARGS[@]}"`)
	got := substituted(t, "substitute: {A: b}", "", script, nil)
	got.Expect(t, "unresolved (app/a.yaml:1)")
	if strings.Contains(got.Messages(), "hunter2") {
		t.Errorf("the message quotes the object: %s", got.Messages())
	}
	marked := strings.Replace(script, "metadata: {", "metadata: {annotations: {"+substituteMark+": disabled}, ", 1)
	substituted(t, "substitute: {A: b}", "", marked, nil).Expect(t)
}

func TestSubstitutionIsRefusedPastItsLimit(t *testing.T) {
	got := substituted(t, "substitute: {A: "+strings.Repeat("x", 1000)+"}", "", configMap("big", `a: "${A//x/${A//x/${A}}}"`), nil)
	got.ExpectMessage(t, "limit of 16 MiB")
}

func TestSubstituteReplacesOnlyWhatVarsHas(t *testing.T) {
	before := configMap("a", `text: "${A} ${A^^} $${A} ${B} ${B:=c} ${ARGS[@]} $$", tag: "${N}", replicas: "${N}"`)
	after := configMap("a", `text: "x X $${A} ${B} ${B:=c} ${ARGS[@]} $$", tag: "2", replicas: 2`)
	got := Substitute(parseObjects(t, before), map[string]string{"A": "x", "N": "2"})[0].Fields
	if want := parseObjects(t, after)[0].Fields; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzSubstitution(f *testing.F) {
	f.Add("image: a:${A:1:2}${B:=${C}} $${D}\ntag: ${E/a/b}")
	f.Add("${A: -9:-9} ${#A} ${A%%[}")
	f.Add("${A:1:9223372036854775807}")
	f.Fuzz(func(t *testing.T, text string) {
		if got := replaceKnown(text, nil); got != text {
			t.Errorf("with no variables, %q became %q", text, got)
		}
		expanded, err := expand(text, map[string]string{"A": "value", "S": site.Unknown("S")})
		if err == nil && keepNames(expanded, expanded) != expanded {
			t.Errorf("%q changed with nothing to keep", expanded)
		}
	})
}
