package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// podOf returns a template of a pod that runs image.
func podOf(image string) string {
	return "---\napiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n    - name: c\n      image: \"" + image + "\"\n"
}

// operatorChart has one image of each kind under registry.example/NAME/: manager, worker and debug.
func operatorChart(name string) upstream.Chart {
	repo := "registry.example/" + name
	return upstream.Chart{Name: name, Version: "1.0.0", Files: map[string]string{
		"values.yaml":         "tag: \"1\"\ndebug: {enabled: false, image: \"" + repo + "/debug:1\"}\n",
		"templates/main.yaml": podOf(repo+"/manager:{{ .Values.tag }}") + "      args: [--worker-image=" + repo + "/worker:1]\n",
	}}
}

// pushSeeded pushes an image of its own for each REPO:TAG.
func pushSeeded(up *upstream.Server, refs ...string) {
	for _, ref := range refs {
		repo, tag, _ := strings.Cut(ref, ":")
		up.Push(repo, tag, seeded(ref))
	}
}

func seeded(ref string) upstream.Artifact { return upstream.Image{Seed: ref}.Build() }

// stableCharts returns the charts key for entries of charts.example/stable, each "NAME" or "NAME, key: value".
func stableCharts(entries ...string) string {
	text := "charts:\n"
	for _, entry := range entries {
		text += `  - {repo: "https://charts.example/stable", name: ` + entry + "}\n"
	}
	return text
}

// expectReported checks a report's charts, as NAME:VERSION, and its images, less "registry.example/".
func expectReported(t *testing.T, report Report, charts, images string) {
	t.Helper()
	var gotCharts, gotImages []string
	for _, chart := range report.Charts {
		gotCharts = append(gotCharts, filepath.Base(chart.Stored)+":"+chart.Version)
	}
	for _, image := range report.Images {
		gotImages = append(gotImages, strings.TrimPrefix(image.Image, "registry.example/"))
	}
	if !slices.Equal(gotCharts, Args(charts)) || !slices.Equal(gotImages, Args(images)) {
		t.Errorf("the report has the charts %v and the images %v,\nwant %v and %v", gotCharts, gotImages, Args(charts), Args(images))
	}
}

func TestImagesOfALocalChartNeedNoConfig(t *testing.T) {
	t.Parallel()
	chart := operatorChart("op")
	a := New(t, "charts: [not, a, config")
	a.Write("op.tgz", chart.Archive())

	want := []map[string]string{
		{"image": "registry.example/op/debug:1", "kind": "optional", "from": "debug.image in op/values.yaml"},
		{"image": "registry.example/op/manager:1", "kind": "pod", "from": "Pod p spec.containers[c].image in op/templates/main.yaml"},
		{"image": "registry.example/op/worker:1", "kind": "referenced", "from": "Pod p spec.containers[c].args[0] in op/templates/main.yaml"},
	}
	if diff := cmp.Diff(want, Decode[[]map[string]string](t, a.Run("images", "op.tgz", "--json"))); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	a.Write("first.yaml", []byte("tag: '2'\ndebug: {image: 'registry.example/op/debug:2'}\n"))
	a.Write("second, from Windows.yaml", []byte("\ufefftag: '3'\r\n"))
	Contains(t, a.Run("images", chart.Dir(t), "-f", "first.yaml", "-f", "second, from Windows.yaml"),
		"registry.example/op/debug:2    optional", "registry.example/op/manager:3  pod")

	if got := a.Run("images", "--json", upstream.Chart{Name: "bare", Version: "1.0.0"}.Dir(t)); got != "[]\n" {
		t.Errorf("a chart with no images gave %q, want an empty list", got)
	}
	if _, err := os.Stat(a.Data()); err == nil {
		t.Error("a data folder was made")
	}
}

func TestImagesSaysWhatIsWrongWithItsInput(t *testing.T) {
	t.Parallel()
	a := New(t)
	a.Write("old.tgz", upstream.Chart{Name: "old", Version: "1.0.0", Files: map[string]string{
		"Chart.yaml":          "{apiVersion: v2, name: old, version: 1.0.0, kubeVersion: <1.25}",
		"templates/main.yaml": podOf(`{{ required "name one" .Values.app.image }}`), "values.yaml": "app: {}",
	}}.Archive())
	a.Write("page.tgz", []byte("<html>"))
	a.Write("empty/readme", nil)
	a.Write("list.yaml", []byte("- a\n"))
	for _, tt := range []struct {
		args string
		code int
		want string
	}{
		{"old.tgz", 1, "old.tgz: the chart needs Kubernetes <1.25, not v1.34.0; set `kubeVersion` or --kube-version"},
		{"old.tgz --kube-version 1.24", 1, "needs a value for app.image"},
		{"old.tgz --kube-version new", 2, `"new" is not a Kubernetes version`},
		{"old.tgz --version 1", 2, "takes no --version"},
		{"old.tgz -f absent.yaml", 2, "absent.yaml"},
		{"old.tgz -f list.yaml", 2, "list.yaml:1"},
		{"page.tgz", 1, "page.tgz: "},
		{"absent.tgz", 2, "there is no file or folder absent.tgz"},
		{"./empty", 2, "empty has no Chart.yaml"},
		{"./empty --version 1", 2, "--version is for one chart"},
		{"nameless", 2, "no chart in the config or the store"},
		{"https://charts.example/stable/op-1.0.0.tgz", 2, "give a version with --version"},
		{"oci://registry.example/op:1.0.0", 2, "give a version with --version"},
		{"", 2, "images needs CHART"},
	} {
		a.Exit(tt.code, Args("images "+tt.args), tt.want)
	}
}

func TestImagesFindsAChartByNameOrURLAndStoresNothing(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", operatorChart("op").Archive())
	up.AddChart("other", operatorChart("op").Archive())
	gone := upstream.Chart{Name: "gone", Version: "1.0.0"}
	for _, version := range []string{"1.0.0", "2.0.0"} {
		up.PushChart("library", upstream.Chart{Name: "web", Version: version, Images: []string{"nginx:" + version}, Dependencies: []upstream.Dependency{
			{Name: "gone", Version: "1.0.0", Repository: "https://charts.example/vendored", Vendored: &gone},
			{Name: "absent", Version: "1.0.0", Repository: "https://charts.example/stable"},
		}}.Archive())
	}
	a := New(t, stableCharts(`op, values: [{tag: configured}]`), standIns(up))
	a.Write("mine.yaml", []byte("tag: mine\n"))

	a.Exit(0, Args("images op"), "op/manager:configured")
	a.Exit(0, Args("images op -f mine.yaml"), "op/manager:mine")
	a.Exit(0, Args("images https://charts.example/other/op"), "op/manager:1")
	a.Exit(0, Args("images oci://registry.example/library/web"), "docker.io/library/nginx:2.0.0",
		"warning: chart web 2.0.0: dependency absent 1.0.0: https://charts.example/stable has no chart of this name")
	a.Exit(0, Args("images oci://registry.example/library/web --version 1.x"), "docker.io/library/nginx:1.0.0")
	a.Exit(1, Args("images op --version 9"), "chart op: no version matches 9")

	if n := up.Count("/vendored/*") + up.Count("/v2/op/*"); n > 0 {
		t.Errorf("%d requests asked for an image or a vendored dependency", n)
	}
	if _, err := os.Stat(a.Data()); err == nil {
		t.Error("a data folder was made")
	}
}

func TestASyncTakesTheImagesThatEachEntryAsksFor(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	for _, name := range Args("all needed none skips") {
		up.AddChart("stable", operatorChart(name).Archive())
		pushSeeded(up, name+"/manager:1", name+"/worker:1", name+"/debug:1")
	}
	up.AddChart("stable", upstream.Chart{Name: "values", Version: "1.0.0", Files: map[string]string{
		"templates/main.yaml": podOf("{{ .Values.registry }}/values/app:{{ .Values.a }}-{{ .Values.b }}-{{ .Capabilities.KubeVersion.Minor }}"),
	}}.Archive())
	pushSeeded(up, "values/app:file-inline-30", "values/app:x-y-29")
	a := New(t, `kubeVersion: "1.29"`, stableCharts("all, images: all", "needed", "none, images: none",
		`skips, skipImages: ["registry.example/skips/man*"]`,
		`values, values: [prod.yaml, {b: inline}], kubeVersion: "1.30"`,
		`values, values: [{registry: "$HOST/registry.example", a: x, b: "y"}]`), standIns(up))
	a.Write("prod.yaml", []byte("{registry: registry.example, a: file, b: file}"))

	report := Decode[Report](t, a.Run("sync", "--json"))
	expectReported(t, report, "all:1.0.0 needed:1.0.0 none:1.0.0 skips:1.0.0 values:1.0.0",
		"all/debug:1 all/manager:1 all/worker:1 needed/manager:1 needed/worker:1 skips/worker:1 values/app:file-inline-30 values/app:x-y-29")
	if len(report.Warnings) > 0 {
		t.Errorf("warnings: %+v", report.Warnings)
	}
}

func TestOnlyAMissingPodImageOrAFailedRenderWithholdsAChart(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	for _, version := range []string{"1.0.0", "1.1.0"} {
		up.AddChart("stable", upstream.Chart{Name: "web", Version: version, Images: []string{"registry.example/web:" + version}}.Archive())
	}
	up.AddChart("stable", operatorChart("op").Archive())
	up.AddChart("stable", upstream.Chart{Name: "runaway", Version: "1.0.0", Files: map[string]string{
		"values.yaml": `again: "{{ tpl .Values.again . }}"`, "templates/main.yaml": "{{ tpl .Values.again . }}",
	}}.Archive())
	pushSeeded(up, "web:1.0.0", "op/manager:1")
	a := New(t, stableCharts(`web, versions: "^1"`, "op, images: all", "runaway"), standIns(up))

	a.Exit(1, Args("sync"),
		"error: chart web 1.1.0: withheld: image registry.example/web:1.1.0 (pod, from Deployment", "web/templates/main.yaml): not found upstream", "add it to skipImages",
		"error: chart runaway 1.0.0: withheld: rendering met", "a template that never ends",
		"warning: chart op 1.0.0: image registry.example/op/worker:1 (referenced",
		"warning: chart op 1.0.0: image registry.example/op/debug:1 (optional", "2 failures")

	a.Configure(stableCharts(`web, versions: "^1"`, "op"), standIns(up))
	a.Start().AwaitSync()
	index := a.Get("/charts.example/stable/index.yaml")
	Contains(t, index, "web-1.0.0.tgz", "op-1.0.0.tgz")
	Lacks(t, index, "web-1.1.0.tgz", "runaway")
	a.Expect(404, "/v2/charts.example/stable/web/manifests/1.1.0")
	a.Exit(1, Args("verify"), "error: chart web 1.1.0: the last sync could not store it: image registry.example/web:1.1.0")

	pushSeeded(up, "web:1.1.0")
	a.Run("sync")
	a.Exit(0, Args("verify"), "warning: chart op 1.0.0: image registry.example/op/worker:1")
	a.Exit(1, Args("verify --strict"), "1 warning, and --strict allows none")
	Contains(t, a.Get("/charts.example/stable/index.yaml"), "web-1.1.0.tgz")
}

func TestOnlyTheParentsRenderDecidesADependencysImages(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	tagged := func(name string, dependencies ...upstream.Dependency) upstream.Chart {
		return upstream.Chart{Name: name, Version: "1.0.0", Dependencies: dependencies, Files: map[string]string{
			"templates/main.yaml": podOf("registry.example/" + name + `:{{ required "give a tag" .Values.tag }}`),
		}}
	}
	on := func(name string) upstream.Dependency {
		return upstream.Dependency{Name: name, Version: "1.x", Repository: "https://charts.example/stable", Condition: name + ".enabled"}
	}
	db, vendored := tagged("db"), on("db")
	vendored.Vendored = &db
	for _, chart := range []upstream.Chart{db, tagged("off"), tagged("deep"), tagged("cache", on("deep")), tagged("shop", vendored, on("cache"), on("off"))} {
		up.AddChart("stable", chart.Archive())
	}
	pushSeeded(up, "shop:1", "db:shop", "cache:shop", "deep:shop")
	const shop = `shop, values: [{tag: 1, db: {tag: shop}, "off": {enabled: false}, cache: {tag: shop, deep: {tag: shop}}}]`
	const charts = "cache:1.0.0 db:1.0.0 deep:1.0.0 off:1.0.0 shop:1.0.0"
	a := New(t, stableCharts(shop, "db, values: [{tag: alone}]"), standIns(up))

	// db is also wanted for its own sake, so it waits for its own image, and shop waits for db.
	a.Exit(1, Args("sync"), "chart db 1.0.0: withheld: image registry.example/db:alone",
		"chart shop 1.0.0: withheld: dependency db 1.0.0: image registry.example/db:alone", "0 charts")
	pushSeeded(up, "db:alone")
	expectReported(t, Decode[Report](t, a.Run("sync", "--json")), charts, "cache:shop db:alone db:shop deep:shop shop:1")
}

func TestARenderIsKeptUntilItsInputsChange(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", operatorChart("op").Archive())
	pushSeeded(up, "op/manager:1", "op/manager:2", "op/worker:1")
	a := New(t, stableCharts("op, values: [values.yaml]"), standIns(up))
	syncWith := func(values, images string) (renders []os.FileInfo) {
		a.Write("values.yaml", []byte(values))
		expectReported(t, Decode[Report](t, a.Run("sync", "--json")), "op:1.0.0", images)
		files, _ := filepath.Glob(filepath.Join(a.Data(), "*", "cache", "images", "*"))
		for _, file := range files {
			info, err := os.Stat(file)
			if err != nil {
				t.Fatal(err)
			}
			renders = append(renders, info)
		}
		return renders
	}

	first, second := syncWith("tag: 1", "op/manager:1 op/worker:1"), syncWith("tag: 1", "op/manager:1 op/worker:1")
	if len(first) != 1 || !slices.EqualFunc(first, second, os.SameFile) {
		t.Errorf("the second sync did not use the first one's render: %v, then %v", first, second)
	}
	if third := syncWith("tag: 2", "op/manager:2 op/worker:1"); len(third) != 2 {
		t.Errorf("other values left %d renders, want 2", len(third))
	}
}

func TestOneNamedChartInstallsWithTheUpstreamStopped(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	db := upstream.Chart{Name: "db", Version: "1.0.0", Images: []string{"postgres:17"}}
	chart := operatorChart("op")
	chart.Dependencies = []upstream.Dependency{{Name: "db", Version: "1.x", Repository: "oci://registry.example/library", Vendored: &db}}
	hook := upstream.Image{Seed: "hook"}.Index("linux/amd64", "linux/arm64")
	chart.Files["templates/tests/hook.yaml"] = podOf("registry.example/op/hook@" + up.Push("op/hook", "", hook).Digest().String())
	up.PushChart("library", db.Archive())
	up.AddChart("stable", chart.Archive())
	pushSeeded(up, "op/manager:1", "op/worker:1", "library/postgres:17")
	a := New(t, stableCharts("op"), standIns(up))

	a.Run("sync")
	up.Stop()
	a.Exit(0, Args("verify --strict"), "2 charts and 4 images are complete")

	a.Configure("offline: true", stableCharts("op"), standIns(up))
	a.Start()
	var images []string
	for line := range strings.Lines(NewClient(t, "helm4").Run("template", "oci://"+a.Host+"/charts.example/stable/op", "--plain-http")) {
		if _, image, ok := strings.Cut(strings.NewReplacer("image=", "image: ", "postgres:", "docker.io/library/postgres:").Replace(line), "image: "); ok {
			images = append(images, strings.Trim(image, "\"]\n"))
		}
	}
	if len(images) != 4 {
		t.Fatalf("Helm rendered the images %v, want 4", images)
	}
	crane := NewClient(t, "crane")
	for _, image := range images {
		crane.Run("pull", "--format", "oci", a.Host+"/"+image, "pulled")
	}
	a.Exit(0, Args("images op"), images...)
}
