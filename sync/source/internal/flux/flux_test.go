package flux

import (
	"slices"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
)

type files = sitetest.Files

var pod = sitetest.Pod

func source(kind, name, spec string) string {
	return sitetest.Object(SourceGroup+"/v1", kind, name, "spec: {"+spec+"}")
}

func release(name, spec string) string {
	return sitetest.Object("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "spec: {"+spec+"}")
}

func kustomization(name, spec string) string {
	return sitetest.Object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name, "spec: {"+spec+"}")
}

func operator(kind, name, spec string) string {
	return sitetest.Object(operatorGroup+"/v1", kind, name, "spec: {"+spec+"}")
}

func configMap(name, data string) string {
	return sitetest.Object("v1", "ConfigMap", name, "data: {"+data+"}")
}

func secret(name, data string) string {
	return sitetest.Object("v1", "Secret", name, "stringData: {"+data+"}")
}

const (
	own       = "sourceRef: {kind: GitRepository, name: flux-system}, "
	encrypted = `"ENC[AES256_GCM,data:eA==,type:str]"`
)

// read applies top.yaml.
func read(t *testing.T, c sitetest.Case) sitetest.Result {
	t.Helper()
	c.Readers = Readers
	return c.Apply(t, "top.yaml")
}

func readTop(t *testing.T, top string) sitetest.Result {
	t.Helper()
	return read(t, sitetest.Case{Files: files{"top.yaml": top}})
}

func withVars(vars map[string]string) config.Source { return config.Source{Vars: vars} }

func parseObjects(t *testing.T, text string) []*site.Object {
	t.Helper()
	objects, err := site.Parse([]byte(text), site.Origin{})
	if err != nil {
		t.Fatal(err)
	}
	return objects
}

func TestPathsAreThoseFromTheRepositorysRoot(t *testing.T) {
	var got []string
	for _, o := range parseObjects(t, kustomization("a", own+"path: ./apps/")+kustomization("b", own)+
		kustomization("c", "sourceRef: {kind: OCIRepository, name: other}, path: ./not")+
		operator("FluxInstance", "flux", "sync: {path: /clusters/prod}")+
		generator(`{from: "@site/infra/**", to: "@artifact/"}`)) {
		got = append(got, Paths(o)...)
	}
	if want := []string{"apps", ".", "clusters/prod", "infra"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
