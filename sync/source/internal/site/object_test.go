package site_test

import (
	"maps"
	"testing"

	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

func TestWhatSOPSHasEncryptedIsUnknownByItsKey(t *testing.T) {
	o := parse(t, header+"password: &p '"+encrypted+"'\nhosts: ['"+encrypted+"']\nsame: *p\nsops: {mac: x}")[0]
	want := `{"apiVersion":"v1","hosts":["${HOSTS}"],"kind":"Thing","password":"${PASSWORD}","same":"${PASSWORD}"}`
	if got := site.Readable(site.Text(o.Fields)); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAWhollyEncryptedObjectIsWarnedOfUnlessItOnlyHoldsData(t *testing.T) {
	head := "apiVersion: " + encrypted + "\nkind: " + encrypted + "\nmetadata:\n  name: " + encrypted + "\n"
	r := sitetest.Case{Files: sitetest.Files{
		"secret.yaml":  head + "stringData:\n  a: " + encrypted,
		"release.yaml": head + "spec:\n  chart: " + encrypted,
		"pod.yaml":     head + "spec:\n  containers:\n  - image: " + encrypted,
	}}.Apply(t, "secret.yaml", "release.yaml", "pod.yaml")
	r.Expect(t, "warning (release.yaml:1)", "warning (pod.yaml:1)", "unresolved (pod.yaml:7)")
	expectMessage(t, r.Messages(), `add "pod.yaml" to skip`)
}

func TestDataIsDecodedAsItsKindSays(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"kind: ConfigMap\ndata: {a: aGk=, b: 1, c: ~}\nbinaryData: {d: aGk=}":   {"a": "aGk=", "b": "1", "c": "", "d": "hi"},
		"kind: Secret\ndata: {a: \"aG\\nk=\\n\", b: aGk=}\nstringData: {b: ho}": {"a": "hi", "b": "ho"},
		"kind: Secret\ndata: {a: '" + encrypted + "', b: '${B}'}":               {"a": site.Unknown("a"), "b": site.Unknown("b")},
		"kind: Secret\ndata: [a]": {},
	} {
		if got := parse(t, "apiVersion: v1\n"+text)[0].Data(); !maps.Equal(got, want) {
			t.Errorf("%q has %q", text, got)
		}
	}
}

func TestAFieldOfTheWrongTypeIsNamedWithoutItsValue(t *testing.T) {
	var spec struct {
		Chart struct {
			Version string `json:"version"`
			Retries int    `json:"retries"`
		} `json:"chart"`
	}
	for fields, want := range map[string]string{
		"{version: 1.10}":           "chart.version cannot be a number;",
		"{retries: 1.5}":            "chart.retries cannot be a number;",
		"{retries: " + secret + "}": "chart.retries cannot be a string;",
	} {
		expectError(t, parse(t, header+"spec: {chart: "+fields+"}")[0].DecodeSpec(&spec), want)
	}
}

func TestObjectsInASecretGoByItsNameAndPlace(t *testing.T) {
	for kind, want := range map[string]string{"Secret": "v1 Secret/holder:2", "ConfigMap": "v1 Pod/inner:2"} {
		holder := parse(t, "\n{apiVersion: v1, kind: "+kind+", metadata: {name: holder}}")[0]
		objects, err := site.ParseEmbedded(pod("inner", "x")+"---\na: *"+secret, holder)
		expectError(t, err, "the manifests in "+kind+" holder")
		if got := places(objects); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
