package chartfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/atoll/atoll/config/yamledit"
)

func contentOf(location ...string) string {
	return string(must(os.ReadFile(filepath.Join(location...))))
}

func TestPlanDirEditsOwnFilesAndSubchartFoldersOnce(t *testing.T) {
	staleLock := lockText(dep("db", "0.1.0", upstream))
	chart := files{
		"Chart.yaml":                   dependentChart,
		"Chart.lock":                   lockText(dep("db", "1.2.0", upstream)),
		".helmignore":                  "scratch/\n",
		"charts/a/Chart.yaml":          plainChart,
		"charts/a/charts/b/Chart.yaml": dependentChart,
		"charts/a/charts/b/Chart.lock": staleLock,
		"charts/db-1.2.0.tgz":          "half a download",
		"charts/scratch/Chart.yaml":    "[",
		"ci/Chart.yaml":                dependentChart,
	}
	dir := chart.folder(t)

	plan := must(PlanDir(dir, toMirror))

	asArchive := filesOf(rewritten(t, files{"Chart.yaml": chart["Chart.yaml"], "Chart.lock": chart["Chart.lock"]}.archive(), toMirror))
	wantEqual(t, []yamledit.Edit{
		{Path: "Chart.lock", Content: []byte(asArchive["Chart.lock"])},
		{Path: "Chart.yaml", Content: []byte(mirroredText(dependentChart))},
		{Path: "charts/a/charts/b/Chart.lock", Content: []byte(mirroredText(staleLock))},
		{Path: "charts/a/charts/b/Chart.yaml", Content: []byte(mirroredText(dependentChart))},
	}, plan.Edits)
	wantEqual(t, []Need{
		{Name: "db", Repository: upstream, Constraint: "1.x", LockedRepository: upstream, Version: "1.2.0"},
		{Name: "db", Repository: upstream, Constraint: "1.x", LockedRepository: upstream, Optional: true},
	}, plan.Needs)
	wantEqual(t, []string{"charts/a/charts/b/Chart.lock"}, plan.StaleLocks)
	wantEqual(t, dependentChart, contentOf(dir, "Chart.yaml"))

	check(yamledit.Write(dir, plan.Edits))

	for _, e := range plan.Edits {
		chart[e.Path] = string(e.Content)
	}
	for name, want := range chart {
		wantEqual(t, want, contentOf(dir, name))
	}
	again := must(PlanDir(dir, toMirror))
	wantEqual(t, nil, again.Edits)
	wantEqual(t, plan.StaleLocks, again.StaleLocks)
}

func TestApplyKeepsModesAndLinks(t *testing.T) {
	outside := files{"shared.yaml": dependentChart, "sub/Chart.yaml": dependentChart}.folder(t)
	dir := files{"charts/.keep": ""}.folder(t)
	check(os.Chmod(filepath.Join(outside, "shared.yaml"), 0o476))
	check(os.Symlink(filepath.Join(outside, "shared.yaml"), filepath.Join(dir, "Chart.yaml")))
	check(os.Symlink(filepath.Join(outside, "sub"), filepath.Join(dir, "charts/sub")))

	check(yamledit.Write(dir, must(PlanDir(dir, toMirror)).Edits))

	wantEqual(t, mirroredText(dependentChart), contentOf(outside, "shared.yaml"))
	wantEqual(t, mirroredText(dependentChart), contentOf(outside, "sub/Chart.yaml"))
	wantEqual(t, fs.ModeSymlink, must(os.Lstat(filepath.Join(dir, "Chart.yaml"))).Mode().Type())
	wantEqual(t, 0o476, must(os.Stat(filepath.Join(outside, "shared.yaml"))).Mode())
}

func TestPlanDirAndPackRefuseBadFolders(t *testing.T) {
	loop := files{"Chart.yaml": plainChart, "charts/.keep": ""}.folder(t)
	check(os.Symlink(loop, filepath.Join(loop, "charts/self")))
	for want, dir := range map[string]string{
		"is not a chart folder":   t.TempDir(),
		"charts/a: Chart.yaml: ":  files{"Chart.yaml": plainChart, "charts/a/Chart.yaml": "name: a"}.folder(t),
		".helmignore: ":           files{"Chart.yaml": plainChart, ".helmignore": "**"}.folder(t),
		"levels of symbolic link": loop,
	} {
		_, err := PlanDir(dir, toMirror)
		wantError(t, err, want)
		_, err = Pack(dir)
		wantError(t, err, want)
	}
}
