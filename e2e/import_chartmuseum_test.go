package e2e

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestImportTakesChartMuseumsStorage(t *testing.T) {
	t.Parallel()
	a := New(t).Start()
	c := museumClient{t: t, a: a}
	web := archiveWith("web", "1.0.0+b", "a: 1")
	db := string(upstream.Chart{Name: "Db", Version: "2.0.0", Images: []string{"registry.example/db:2"}}.Archive())
	provenance, keyring := signChart(t, "Db-2.0.0.tgz", []byte(db))
	for name, content := range map[string]string{
		"web-1.0.0+b.tgz":                web,
		"copy of web.tgz":                archiveWith("web", "1.0.0+b", "a: 2"),
		"index-cache.yaml":               "entries: {}",
		"._web-1.0.0+b.tgz":              "what macOS leaves",
		"notes.txt":                      "",
		"gone-1.0.0.tgz.prov":            "",
		"org/Team/Db-2.0.0.tgz":          db,
		"org/Team/Db-2.0.0.tgz.prov":     string(provenance),
		"org/Team/cut-1.0.0.tgz":         web[:100],
		"org/renamed.tgz.prov":           string(provenance),
		"charts.example/web-1.0.0+b.tgz": web,
		"taken/Db-2.0.0.tgz":             db,
		"org/renamed.tgz":                web,
		"api/web-1.0.0+b.tgz":            web,
		"source/Chart.yaml":              "name: source",
		"source/charts/Db-2.0.0.tgz":     db,
	} {
		a.Write("storage/"+name, []byte(content))
	}
	a.Write("storage/linked/Db-2.0.0.tgz", []byte(db))
	if err := os.Symlink(a.Write("private", []byte("private")), filepath.Join(a.Dir, "storage/linked/Db-2.0.0.tgz.prov")); err != nil {
		t.Fatal(err)
	}

	image := upstream.Image{Seed: "no chart"}.Build()
	putParts(a, "taken/db", image)
	c.expect(201, "PUT /v2/taken/db/manifests/2.0.0", string(image.Bytes()))

	a.Exit(1, Args("import storage --dry-run"), "org/team/db:2.0.0", "cut-1.0.0.tgz")
	c.answers(200, "GET /api/charts", "", "{}")
	result := a.Exit(1, Args("import storage"), "3 charts",
		"org/Team/cut-1.0.0.tgz: not a valid Helm chart", "cannot serve charts under /api", "linked/Db-2.0.0.tgz: its provenance file: it is a link",
		"org/renamed.tgz.prov: it is left out", "belongs to the upstream charts.example", "taken/db:2.0.0: it stays",
		"copy of web.tgz: it is left out", "org/renamed.tgz: it is served only as web-1.0.0+b.tgz", "gone-1.0.0.tgz.prov, notes.txt, source/")
	Lacks(t, result.Output(), "index-cache.yaml", "._web")

	c.answers(200, "GET /charts/web-1.0.0+b.tgz", "", web)
	c.answers(200, "GET /org/charts/web-1.0.0+b.tgz", "", web)
	c.answers(200, "GET /org/Team/charts/Db-2.0.0.tgz.prov", "", string(provenance))
	c.answers(200, "GET /v2/taken/db/manifests/2.0.0", "", string(image.Bytes()))
	c.expect(409, "POST /api/org/Team/charts", db)
	NewClient(t, "helm4").Run("pull", "Db", "--repo", a.URL("/org/Team"), "--verify", "--keyring", keyring)

	a.Exit(1, Args("import storage/org/Team --name old/museum"), "1 chart")
	c.answers(200, "GET /old/museum/charts/Db-2.0.0.tgz", "", db)
	c.expect(201, "POST /api/old/museum/charts?force", archiveWith("Db", "2.0.0", "a: 2"))
	c.expect(201, "POST /api/unsigned/charts", db)
	a.Exit(1, Args("import storage/org/Team --name unsigned"), "stored already with no .prov file")
	c.expect(200, "DELETE /api/charts/web/1.0.0+b", "")
	a.Exit(0, Args("verify"), "warning: chart db 2.0.0", "registry.example/db:2")

	a.Exit(2, Args("import storage --name old:1"), "with no tag")
	a.Exit(1, Args("import storage/source"), "helm package")
	a.Write("export.pub", upstream.NewKey().PublicPEM())
	a.Reload("trustedKeys: [export.pub]")
	a.Exit(1, Args("import storage --name untrusted"), "trustedKeys")
	c.answers(200, "GET /api/untrusted/charts", "", "{}")
}
