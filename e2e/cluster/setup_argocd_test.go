//go:build cluster

package cluster

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/manual"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	// argoAtoll serves HTTP and HTTPS.
	argoAtoll = "atoll:5001"

	needsLogin = "auth: {htpasswd: users, anonymous: none}"
)

// documentedPlugin returns the manual's, for argoAtoll and with the flags that a source gives it in FLAGS.
func documentedPlugin(t *testing.T) string {
	t.Helper()
	plugin := manual.Example(t, "gitops.md#Without transparent mode", "yaml")
	return strings.NewReplacer("atoll:5000", argoAtoll, "dependency build", "dependency build $ARGOCD_ENV_FLAGS").Replace(plugin)
}

// argoCDBed is Argo CD with an offline Atoll of its own, whose charts are each a ConfigMap.
type argoCDBed struct {
	argoCD
	daemon *Atoll
	digest string // of the chart api
}

func checkArgoCD(t *testing.T, k *kubernetes) {
	up := upstream.Start(t)
	up.AddChart("parts", upstream.Chart{Name: "db", Version: "1.0.0"}.Archive())
	vendoring := dependent("api", "https://charts.test/parts")
	vendoring.Dependencies[0].Vendored = &upstream.Chart{Name: "db", Version: "1.0.0"}
	c := argoCDBed{digest: up.PushChart("charts", vendoring.Archive()).Digest().String()}
	c.daemon = New(t, `charts: [{repo: "oci://registry.test/charts", name: api}]`,
		fmt.Sprintf("upstreams: {charts.test: {url: %q}, registry.test: {url: %[1]q}}", up.URL())).WriteUsers("dev")
	c.daemon.Run("sync")
	up.Stop()
	addHosts(t, nodeIP, "atoll")
	c.daemon.Configure(argoAtollConfig("http"))
	c.daemon.Start()
	helm := NewClient(t, "helm4")
	helm.Run("push", "--plain-http", helm.Write("mine.tgz", upstream.Chart{Name: "mine", Version: "1.0.0"}.Archive()), "oci://"+c.daemon.Host)

	serveRepository(t, argoCDTrials())
	c.argoCD = installArgoCD(t, k, c.daemon.Client)
	c.sh.Env = append(c.sh.Env, "ATOLL_USERNAME=dev", "ATOLL_PASSWORD="+Password("dev"))
	c.apply(project("default", "*"), project("listed", gitURL, "https://"+argoAtoll+"/", argoAtoll+"/registry.test/charts"))
	before := c.own()

	c.checkPlainHTTP()
	setup := c.checkCAAndLogin()
	c.checkPatchesFitKustomize(setup)
	setup = c.checkProxyWithLogin()
	c.stop()
	c.run(setup.undo()...)
	c.expectOwn(before)
	c.checkGuards()
	c.checkUpgrading()
}

func argoAtollConfig(scheme string) string {
	return fmt.Sprintf("offline: true\nlisten: ['$HOST', '%s:5001']\naddresses: ['%s://%s']", nodeIP, scheme, argoAtoll)
}

func dependent(name, repository string) upstream.Chart {
	return upstream.Chart{Name: name, Version: "1.0.0", Lock: true, Dependencies: []upstream.Dependency{{Name: "db", Version: "1.0.0", Repository: repository}}}
}

// argoCDTrials are a chart and a kustomization for each way to name the repository of db.
func argoCDTrials() map[string]string {
	files := map[string]string{}
	for way, repository := range map[string]string{
		"upstream": "https://charts.test/parts",
		"http":     "http://" + argoAtoll + "/charts.test/parts",
		"https":    "https://" + argoAtoll + "/charts.test/parts",
		"oci":      "oci://" + argoAtoll + "/charts.test/parts",
	} {
		for name, content := range dependent("portal", repository).Tree() {
			files["chart-"+way+"/"+name] = content
		}
		files["kustomize-"+way+"/kustomization.yaml"] = fmt.Sprintf("helmCharts: [{repo: %q, name: db, version: 1.0.0, releaseName: db}]", repository)
	}
	return files
}

// trial is a source that Argo CD is to render, unless it is to fail with an error.
type trial struct{ project, source, error string }

func chartAt(repository, name string) string {
	return fmt.Sprintf(`repoURL: %q, chart: %s, targetRevision: "1.*"`, repository, name)
}

func (c argoCDBed) pinnedAt(repository string) string {
	return fmt.Sprintf(`repoURL: "oci://%s/api", path: ., targetRevision: %q`, repository, c.digest)
}

func withPlugin(flags string) string {
	return inGit("chart-upstream") + `, plugin: {name: helm-atoll, env: [{name: FLAGS, value: "` + flags + `"}]}`
}

func (c argoCDBed) checkPlainHTTP() {
	c.restart(c.setup("--sidecar " + sidecar).commands()...)
	c.expect(map[string]trial{
		"registry":       {source: chartAt(argoAtoll+"/original/registry.test/charts", "api")},
		"pinned":         {source: c.pinnedAt(argoAtoll + "/original/registry.test/charts")},
		"chart-oci":      {source: inGit("chart-oci")},
		"chart-http":     {source: inGit("chart-http"), error: "no repository definition"},
		"kustomize-http": {source: inGit("kustomize-http")},
		"kustomize-oci":  {source: inGit("kustomize-oci"), error: `Get "https://` + argoAtoll},
		"plugin":         {source: withPlugin("--plain-http")},
	})
}

func (c argoCDBed) checkCAAndLogin() argoCDSetup {
	c.daemon.Reload(argoAtollConfig("https"), needsLogin)
	setup := c.setup("--sidecar " + sidecar)
	c.restart(setup.commands()...)
	c.expect(map[string]trial{
		"classic":         {source: chartAt("https://"+argoAtoll+"/charts.test/parts", "db")},
		"registry":        {source: chartAt(argoAtoll+"/registry.test/charts", "api"), project: "listed"},
		"root":            {source: chartAt(argoAtoll, "mine")},
		"pinned":          {source: c.pinnedAt(argoAtoll + "/original/registry.test/charts")},
		"chart-oci":       {source: inGit("chart-oci")},
		"chart-https":     {source: inGit("chart-https"), project: "listed"},
		"kustomize-oci":   {source: inGit("kustomize-oci")},
		"kustomize-https": {source: inGit("kustomize-https"), error: "401"},
		"plugin":          {source: withPlugin("")},
	})
	Contains(c.t, c.try("exec "+repoServer+" --container "+sidecar+" -- printenv ATOLL_PASSWORD"), Password("dev"))
	return setup
}

// checkProxyWithLogin has entries in argocd-tls-certs-cm, as for upstreams with a private CA. Only the registry's is mended.
func (c argoCDBed) checkProxyWithLogin() argoCDSetup {
	c.daemon.Reload(argoAtollConfig("https"), needsLogin, "transparent: true")
	setup := c.setup("--no-proxy " + gitHost) // the folder has the sidecar
	const entries = `kubectl --namespace argocd patch configmap/argocd-tls-certs-cm --patch '{"data": {"charts.test": %s, "registry.test": %s}}'`
	own := c.daemon.Get("/ca.crt")
	c.stop()
	c.run(fmt.Sprintf(entries, strconv.Quote(own), strconv.Quote(own+c.daemon.Get("/transparent-ca.crt"))))
	Contains(c.t, c.run(setup.commands()...), "\ncharts.test\nregistry.test\n")
	c.restart()
	c.expect(map[string]trial{
		"with-an-entry": {source: chartAt("https://charts.test/parts", "db"), error: "unknown authority"},
		"pinned":        {source: c.pinnedAt("registry.test/charts")},
		"kustomize":     {source: inGit("kustomize-upstream")},
	})
	Contains(c.t, c.try("exec "+repoServer+" --container "+sidecar+" -- helm show chart --repo https://charts.test/parts db"), "name: db")
	c.run(fmt.Sprintf(entries, "null", "null"))
	return setup
}

type argoCDApplication struct {
	Metadata struct{ Name string }
	Status   struct {
		Resources  []struct{ Name string }
		Conditions []struct{ Type, Message string }
	}
}

// expect has Argo CD render each source once, in an Application that it does not sync.
func (c argoCDBed) expect(trials map[string]trial) {
	c.t.Helper()
	var resources []string
	for _, name := range slices.Sorted(maps.Keys(trials)) {
		resources = append(resources, application(name, cmp.Or(trials[name].project, "default"), trials[name].source, ""))
	}
	c.apply(resources...)
	c.run("kubectl --namespace argocd wait applications --all --timeout 150s --for 'jsonpath={.status.sync.status}'")
	for _, app := range Decode[struct{ Items []argoCDApplication }](c.t, c.try("get applications --output json")).Items {
		want := trials[app.Metadata.Name].error
		got := fmt.Sprint(app.Status.Conditions)
		if rendered := len(app.Status.Resources) > 0; rendered != (want == "") || !Holds(got, want) {
			c.t.Errorf("%s has %v and %s, want the error %q", app.Metadata.Name, app.Status.Resources, got, want)
		}
	}
	c.run("kubectl --namespace argocd delete applications --all")
}
