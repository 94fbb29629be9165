package chartfile

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"
)

func TestDependenciesInOtherFoldersArePackedAtAnyDepth(t *testing.T) {
	dir := files{
		"apps/web/Chart.yaml": chartText("web", "1.0.0",
			dep("db", "2.x", "file://../../lib/db"), dep("db", "2.x", "file://../../lib/db/", "alias: replica"), dep("kept", "1.0.0", "file://../gone")),
		"apps/web/charts/kept/Chart.yaml": chartText("kept", "1.0.0"),
		"lib/db/Chart.yaml":               chartText("db", "2.1.0", dep("common", "3.0.0", "../common")),
		"lib/db/.helmignore":              "notes\n.helmignore\n",
		"lib/db/notes":                    "",
		"lib/common/Chart.yaml":           chartText("common", "3.0.0"),
	}.folder(t)

	archive := must(Open(os.DirFS(dir), "apps/web"))

	want := []string{"Chart.yaml", "charts/db-2.1.0/Chart.yaml", "charts/db-2.1.0/charts/common-3.0.0/Chart.yaml", "charts/kept/Chart.yaml"}
	wantEqual(t, want, slices.Sorted(maps.Keys(filesOf(archive))))
	wantEqual(t, 2, len(must(loader.LoadArchive(bytes.NewReader(archive))).Dependencies()))
	wantEqual(t, 0, len(must(Read(archive)).Needs))
	t.Chdir(filepath.Join(dir, "apps", "web"))
	wantEqual(t, archive, must(Pack(".")))
}

func TestADependencyInAnotherFolderMustBeThereAndFit(t *testing.T) {
	for declared, want := range map[string]string{
		dep("db", "1.0.0", "file://../db"):    "dependency db: dependency web: web depends on itself",
		dep("db", "1.0.0", "file://../../db"): "file://../../db is outside the source",
		dep("db", "1.0.0", "file:///db"):      "file:///db is outside the source",
		dep("db", "1.0.0", "file://../gone"):  "gone is not a chart folder",
		dep("lib", "2.x", "file://../lib"):    "lib holds lib 1.0.0, and not lib 2.x",
		dep("db", "1.0.0", "file://../lib"):   "lib holds lib 1.0.0, and not db 1.0.0",
	} {
		dir := files{
			"web/Chart.yaml": chartText("web", "1.0.0", declared),
			"db/Chart.yaml":  chartText("db", "1.0.0", dep("web", "1.0.0", "file://../web")),
			"lib/Chart.yaml": chartText("lib", "1.0.0"),
		}.folder(t)
		_, err := Open(os.DirFS(dir), "web")
		wantError(t, err, want)
	}
}

func TestOpenChecksAnArchiveAndLeavesItAsItIs(t *testing.T) {
	archive := files{"Chart.yaml": plainChart}.archive()
	fsys := os.DirFS(files{"app.tgz": string(archive), "empty.tgz": files{"a": ""}.nested()}.folder(t))
	wantEqual(t, archive, must(Open(fsys, "app.tgz")))
	_, err := Open(fsys, "empty.tgz")
	wantError(t, err, "there is no Chart.yaml")
}
