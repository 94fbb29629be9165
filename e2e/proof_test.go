package e2e

import (
	"net/http"
	"os"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// busy is a 503 whose Retry-After is past the limit, which spares a test Atoll's retries.
func busy() upstream.Fault {
	return upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600")
}

// cross exports from one Atoll, and imports into another.
func cross(t *testing.T, from, to *Atoll, flags ...string) {
	t.Helper()
	from.Run(append(Args("export site.tar"), flags...)...)
	carry(t, from, to, "site.tar")
	to.Run("import", "site.tar")
}

func appChart(images ...string) upstream.Chart {
	return upstream.Chart{Name: "app", Version: "1.0.0", Images: images}
}

func TestTheRuleOfTheProofHoldsOnBothSides(t *testing.T) {
	t.Parallel()
	const image = "registry.example/needed:1"
	templates := map[string]string{
		"pod":      podOf(image),
		"operator": podOf("registry.example/manager:1") + "      args: [--worker-image=" + image + "]\n",
		"guess":    "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {images: '{base: registry.example, x: {image: needed, tag: 1}}'}}",
		"test": `{apiVersion: v1, kind: Pod, metadata: {name: t, annotations: {helm.sh/hook: test}},
  spec: {containers: [{name: c, image: "` + image + `"}]}}`,
	}
	const passes, warns, fails, excused = "0 failures, 0 warnings", "0 failures, 1 warning", "1 failure", "1 excused"
	for _, c := range []struct {
		name, user, entry string
		answer            upstream.Fault
		verdict           string
	}{
		{"stored", "pod", "", upstream.Pass(), passes},
		{"busy for a pod", "pod", "", busy(), fails},
		{"busy for an operator", "operator", "", busy(), fails},
		{"busy for a test", "test", "", busy(), fails},
		{"absent for a pod", "pod", "", upstream.Status(http.StatusNotFound), fails},
		{"forbidden for a pod", "pod", "", upstream.Status(http.StatusForbidden), fails},
		{"absent for an operator", "operator", "", upstream.Status(http.StatusNotFound), warns},
		{"forbidden for an operator", "operator", "", upstream.Status(http.StatusForbidden), warns},
		{"absent for a guess", "guess", "", upstream.Status(http.StatusNotFound), warns},
		{"absent for a test", "test", "", upstream.Status(http.StatusNotFound), warns},
		{"skipped", "pod", `, skipImages: ["*/needed"]`, busy(), excused},
		{"no images", "pod", ", images: none", busy(), excused},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			up := upstream.Start(t)
			pushSeeded(up, "needed:1", "manager:1")
			up.AddChart("stable", upstream.Chart{Name: "app", Version: "1.0.0", Files: map[string]string{"templates/main.yaml": templates[c.user]}}.Archive())
			up.Script("/v2/needed/*", upstream.Always, c.answer)
			outside, inside := New(t, stableCharts("app"+c.entry), standIns(up)), New(t, "offline: true")
			if c.verdict == fails {
				outside.Exit(1, Args("sync"), "withheld: image "+image)
				outside.Exit(1, Args("verify"), image)
				outside.Exit(1, Args("export site.tar"), image)
				expectNoFileLike(t, outside, "site.tar*")
				return
			}
			outside.Run("sync")
			cross(t, outside, inside)
			for _, a := range []*Atoll{outside, inside} {
				verified := a.Exit(0, Args("verify"), c.verdict)
				if strings.Contains(verified.Output(), "a part of its name was guessed") != (c.user == "guess") {
					t.Errorf("verify is wrong about what was guessed:\n%s", verified.Output())
				}
				if strict := a.Try("verify", "--strict"); (strict.Code == 1) != (c.verdict == warns) {
					t.Errorf("verify --strict exits with %d:\n%s", strict.Code, strict.Output())
				}
			}
		})
	}
}

func TestAServedChartFailsVerifyUntilAnImageOfItsNewValuesHasCome(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", operatorChart("op").Archive())
	pushSeeded(up, "op/manager:1", "op/worker:1")
	a := New(t, stableCharts(`op, skipImages: [registry.example/op/worker]`), standIns(up))
	a.Run("sync")

	a.Configure(stableCharts("op"), standIns(up))
	a.Exit(1, Args("verify"), "worker:1", "not in the store")
	up.Script("/v2/op/worker/*", upstream.Always, busy())
	a.Exit(1, Args("sync"), "worker:1", "503")
	a.Exit(1, Args("verify"), "worker:1", "503")
	Contains(t, a.Run("status"), "worker:1", "503")

	up.ClearScript()
	a.Run("sync")
	a.Run("verify", "--strict")
	Lacks(t, a.Run("status"), "503")
}

func TestASyncWithTheNetworkCutLeavesTheVerdictAsItWas(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", operatorChart("op").Archive())
	pushSeeded(up, "op/manager:1")
	a := New(t, stableCharts("op, versions: 1.0.0"), standIns(up))
	a.Run("sync")
	before := a.Exit(0, Args("verify"), "worker:1", "404").Output()

	up.Stop()
	a.Exit(1, Args("sync"))
	if after := a.Exit(0, Args("verify")).Output(); after != before {
		t.Errorf("verify said\n%s\nand now says\n%s", before, after)
	}
}

func TestASignatureThatMetA503FailsTheSyncAndWithholdsNothing(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", appChart("registry.example/app:1").Archive())
	tag := up.Push("app", "1", seeded("app")).ReferrersTag() + ".sig"
	signature := up.Push("app", tag, seeded("signature"))
	up.Script("/v2/app/manifests/*.sig", upstream.Always, busy())
	outside, inside := New(t, stableCharts("app"), standIns(up)), New(t, "offline: true").Start()

	Lacks(t, outside.Exit(1, Args("sync"), "signatures or attestations", "503").Output(), "withheld")
	cross(t, outside, inside)
	for _, a := range []*Atoll{outside, inside} {
		a.Exit(0, Args("verify"), "warning: image registry.example/app:1: some of its signatures", "1 chart and 1 image are complete")
	}

	up.ClearScript()
	outside.Run("sync")
	inside.Run("inventory", "-o", outside.Write("site.txt", nil))
	cross(t, outside, inside, "--for", "site.txt")
	for _, a := range []*Atoll{outside, inside} {
		a.Run("verify", "--strict")
	}
	servesArtifact(t, inside, "registry.example/app", tag, signature)
}

func TestAWarningOfAChartTravelsInItsBundle(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	chart := appChart()
	chart.Files = map[string]string{"values.schema.json": `{"$ref": "https://schemas.example/k8s.json"}`}
	up.AddChart("stable", chart.Archive())
	outside, inside := New(t, stableCharts("app"), standIns(up)), New(t, "offline: true")
	outside.Run("sync")
	cross(t, outside, inside)
	for _, a := range []*Atoll{outside, inside} {
		a.Exit(1, Args("verify --strict"), "https://schemas.example/k8s.json")
	}
}

func TestVerifyCoversChartsThatTheConfigDoesNotSelect(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", appChart("registry.example/pulled:1").Archive())
	a := New(t, "onDemand: [charts.example]", standIns(up)).Start()
	a.Get("/charts.example/stable/app-1.0.0.tgz")
	pushArtifact(t, a, "charts/own", "1.0.0", upstream.ChartArtifact(upstream.Chart{Name: "own", Version: "1.0.0", Images: []string{"registry.example/pushed:1"}}.Archive(), nil))
	a.Exit(0, Args("verify"), "warning: chart app 1.0.0: image registry.example/pulled:1", "warning: chart own 1.0.0: image registry.example/pushed:1")

	inside := New(t, "offline: true")
	a.Exit(0, Args("export site.tar"), "verify will fail on the other side")
	carry(t, a, inside, "site.tar")
	inside.Run("import", "site.tar")
	inside.Exit(1, Args("verify"), "error: chart app 1.0.0: image registry.example/pulled:1")

	bare := New(t, "offline: true")
	bare.Run("import", bare.Write("app.tgz", appChart("registry.example/app:1").Archive()))
	bare.Exit(1, Args("verify"), "error: chart app 1.0.0: image registry.example/app:1")
	bare.Run("import", bare.Write("app.tar", packImage("registry.example/app:1", seeded("app"))))
	bare.Exit(0, Args("verify --strict"), "1 chart and 1 image are complete")
}

func TestADamagedLayerFailsVerifyAndIsMended(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	image := up.Push("app", "1", upstream.Image{Seed: "app", LayerSize: 100_000}.Build())
	layer := image.Layers[0]
	outside, inside := New(t, "images: [registry.example/app:1]", standIns(up)).Synced(), New(t, "offline: true").Start()
	cross(t, outside, inside)

	for a, mend := range map[*Atoll]string{outside: "sync", inside: "import site.tar"} {
		if err := os.Truncate(blobFile(a, layer.Digest()), 1000); err != nil {
			t.Fatal(err)
		}
		a.Exit(1, Args("verify"), "blob "+layer.Digest().String())
		a.Run(Args(mend)...)
		a.Run("verify")
		servesArtifact(t, a, "registry.example/app", "1", image)
	}

	if err := os.WriteFile(blobFile(inside, layer.Digest()), withFlippedByte(layer.Bytes(), 5000), 0o644); err != nil {
		t.Fatal(err)
	}
	inside.Run("import", "site.tar")
	servesArtifact(t, inside, "registry.example/app", "1", image)
}

func TestRetentionSparesAConfiguredCarvelBundle(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.Push("package", "1", upstream.CarvelBundle(up.Push("app", "1", seeded("app")).In("registry.example/app")))
	a := New(t, "images: [registry.example/package:1]", "gc: {grace: 1s, unusedFor: 1s}", standIns(up))
	a.Run("sync")
	backdate(t, a)
	a.Run("gc")
	a.Exit(0, Args("verify"), "2 images are complete")
}

func TestAPushedChartIsSelectedByAtollsAddressAndRemoved(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushSeeded(up, "app:1")
	outside, inside := New(t, standIns(up)).Start(), New(t, "offline: true")
	helmPush(NewClient(t, "helm4"), outside.Host, "/charts", appChart("registry.example/app:1"))

	outside.Reload(standIns(up), `charts: [{repo: "oci://$HOST/charts", name: app}]`)
	outside.Run("sync")
	cross(t, outside, inside)
	inside.Exit(0, Args("verify --strict"), "1 chart and 1 image are complete")
	expectStored(t, inside, "charts/app:1.0.0", "registry.example/app:1")
	outside.Exit(1, Args("remove charts/app:1.0.0"), "asks for it")

	outside.Reload(standIns(up))
	outside.Run("remove", "charts/app:1.0.0")
	outside.Expect(http.StatusNotFound, "/v2/charts/app/manifests/1.0.0")
}
