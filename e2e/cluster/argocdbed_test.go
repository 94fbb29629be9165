//go:build cluster

package cluster

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

const (
	repoServer = "deployment/argocd-repo-server"

	// sidecar is the container of the plugin.
	sidecar = "a"

	redisPort  = "6379"
	gitWrapper = "git-verify-wrapper.sh"
)

// argoCDKustomization fits the repo server's real Deployment to a node that cannot pull its
// image. The programs are the node's own, and the pod shares its network and its hosts file.
const argoCDKustomization = `
namespace: argocd
resources: [config, repo-server]
configMapGenerator:
  - {name: argocd-cm, behavior: merge, literals: [kustomize.buildOptions=--enable-helm]}
  - {name: argocd-cmd-params-cm, behavior: merge, literals: ["redis.server=` + nodeIP + `:` + redisPort + `"]}
secretGenerator:
  - {name: argocd-redis, literals: [auth=], options: {disableNameSuffixHash: true}}
patches: [path: fit.yaml]
`

const repoServerFit = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: argocd-repo-server}
spec:
  replicas: 0
  template:
    spec:
      hostNetwork: true
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 999}
      initContainers: null
      containers:
        - name: argocd-repo-server
          image: ` + pauseImage + `
          imagePullPolicy: IfNotPresent
          command: [/tools/argocd, argocd-repo-server]
          args: null
          readinessProbe: {initialDelaySeconds: 0, periodSeconds: 1, timeoutSeconds: 5, httpGet: {path: "/healthz?full=true"}}
          env: [{name: PATH, value: "/tools:/usr/bin"}, {name: ARGOCD_GPG_ENABLED, value: "false"}]
          volumeMounts: [%[1]s]
        - name: ` + sidecar + `
          image: ` + pauseImage + `
          command: [/tools/argocd, argocd-cmp-server, --config-dir-path, /tools]
          securityContext: {readOnlyRootFilesystem: true}
          env: [{name: PATH, value: "/tools:/usr/bin"}, {name: HOME, value: /tmp}]
          volumeMounts: [%[1]s, {name: plugins, mountPath: /home/argocd/cmp-server/plugins}, {name: sidecar, mountPath: /tmp}]
      volumes: [%[2]s, {name: sidecar, emptyDir: {}}]
`

// argoCD is the real one: the repo server and a plugin's sidecar in a pod, and the controller and Redis beside it.
type argoCD struct {
	*kubernetes
	t     *testing.T
	atoll *Client
	sh    *Client // its folder argocd is what is installed
}

// installArgoCD leaves the repo server to [argoCD.restart]. All but the CRDs goes when the test ends.
func installArgoCD(t *testing.T, k *kubernetes, atoll *Client) argoCD {
	t.Helper()
	c := argoCD{kubernetes: k, t: t, atoll: atoll, sh: k.client("sh")}
	source := ModuleDirOf(t, "argocd", "github.com/argoproj/argo-cd/v3/common")
	manifests := filepath.Join(source, "manifests")
	c.sh.Run("-ec", `mkdir argocd; cp -r --no-preserve=mode "$1"/base/config "$1"/base/repo-server argocd; install "$2" .`,
		"sh", manifests, filepath.Join(source, "hack", gitWrapper))
	c.sh.Write("argocd/kustomization.yaml", []byte(argoCDKustomization))
	c.sh.Write("argocd/fit.yaml", []byte(c.fitRepoServer()))
	c.sh.Write("argocd.yaml", []byte("apiVersion: v1\nkind: Namespace\nmetadata: {name: argocd}"))
	c.kubectl.Run("apply", "--server-side", "--filename", filepath.Join(c.sh.Dir, "argocd.yaml"),
		"--filename", manifests+"/crds/application-crd.yaml", "--filename", manifests+"/crds/appproject-crd.yaml")
	c.run("kubectl apply --kustomize argocd")
	t.Cleanup(c.uninstall)

	c.start("redis-server", "--port "+redisPort+" --protected-mode no")
	controller := c.client("argocd")
	controller.Env = append(controller.Env, "ARGOCD_FAKE_IN_CLUSTER=true")
	controller.Background(Args("argocd-application-controller --namespace argocd --loglevel warn --redis 127.0.0.1:" + redisPort + " --repo-server 127.0.0.1:8081")...)
	return c
}

func (c argoCD) fitRepoServer() string {
	plugin := c.sh.Write("plugin.yaml", []byte(documentedPlugin(c.t)))
	var mounts, volumes []string
	for _, pair := range [][2]string{
		{"/usr", "/usr"}, {"/bin", "/bin"}, {"/lib", "/lib"}, {"/lib64", "/lib64"},
		{"/tools/argocd", Program(c.t, "argocd")},
		{"/tools/atoll", Program(c.t, "atoll")},
		{"/tools/helm", Program(c.t, "helm4")},
		{"/tools/kustomize", Program(c.t, "kustomize")},
		{"/tools/plugin.yaml", plugin},
		{"/tools/" + gitWrapper, filepath.Join(c.sh.Dir, gitWrapper)},
	} {
		name := strings.ReplaceAll(path.Base(pair[0]), ".", "-")
		mounts = append(mounts, fmt.Sprintf("{name: %s, mountPath: %s, readOnly: true}", name, pair[0]))
		volumes = append(volumes, fmt.Sprintf("{name: %s, hostPath: {path: %q}}", name, pair[1]))
	}
	return fmt.Sprintf(repoServerFit, strings.Join(mounts, ", "), strings.Join(volumes, ", "))
}

func (c argoCD) uninstall() {
	if c.t.Failed() {
		c.t.Log(c.try("get applications,pods --output custom-columns=:.metadata.name,:.status.conditions,:.status.operationState.message"), c.try("logs --all-containers --tail 40 --selector app.kubernetes.io/name"))
	}
	c.kubectl.Run(Args("delete --namespace argocd --all deployments,replicasets,pods,applications,appprojects,secrets,configmaps")...)
}

func (c argoCD) try(command string) string {
	return c.kubectl.Try(Args("--namespace argocd " + command)...).Output()
}

func (c argoCD) run(commands ...string) string {
	c.t.Helper()
	return c.sh.Run("-ec", strings.Join(commands, "\n"))
}

// stop returns once the repo server's pod is gone, with what it had cached.
func (c argoCD) stop() {
	c.t.Helper()
	c.run("kubectl --namespace argocd scale --replicas 0 " + repoServer)
	Eventually(c.t, "the repo server's end", func() bool { return c.try("get pods --output name") == "" })
}

// restart runs commands while the repo server is stopped, and returns once it is ready, with nothing cached.
func (c argoCD) restart(commands ...string) {
	c.t.Helper()
	c.stop()
	c.run(commands...)
	c.run("kubectl --namespace argocd scale --replicas 1 "+repoServer,
		"kubectl --namespace argocd rollout status --timeout 150s "+repoServer,
		"redis-cli -p "+redisPort+" flushall")
}

// argoCDSetup is what atoll setup argocd --json prints.
type argoCDSetup struct {
	Notes    []struct{ Text, Code string }
	Patches  []struct{ Path, Apply, Undo string }
	Warnings []string
}

// setup writes to the folder gitops, which is what the commands read.
func (c argoCD) setup(flags string) argoCDSetup {
	c.t.Helper()
	return Decode[argoCDSetup](c.t, c.atoll.Run(append(Args("setup argocd --json "+flags), "--dir", filepath.Join(c.sh.Dir, "gitops"))...))
}

// commands returns every one that the user is told to run, in order.
func (s argoCDSetup) commands() []string {
	var all []string
	for _, note := range s.Notes {
		if note.Code != "" {
			all = append(all, note.Code+" || exit") // set -e overlooks a failure before &&
		}
	}
	for _, patch := range s.Patches {
		all = append(all, patch.Apply)
	}
	return all
}

func (s argoCDSetup) undo() []string {
	var all []string
	for _, patch := range s.Patches {
		all = append(all, patch.Undo)
	}
	return all
}

func application(name, project, source, more string) string {
	return fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %s, namespace: argocd}
spec:
  project: %s
  destination: {name: in-cluster, namespace: %s}
  source: {%s}
  %s
`, name, project, appsNamespace, source, more)
}

// project is applied a wave before applications. One that is seen before its project waits for minutes.
func project(name string, sourceRepos ...string) string {
	return fmt.Sprintf(`---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: %s, namespace: argocd, annotations: {argocd.argoproj.io/sync-wave: "-1"}}
spec:
  destinations: [{name: in-cluster, namespace: "*"}]
  sourceRepos:
    - "%s"
`, name, strings.Join(sourceRepos, "\"\n    - \""))
}

func (c argoCD) apply(resources ...string) {
	c.t.Helper()
	c.kubectl.Run("apply", "--filename", c.sh.Write("applied.yaml", []byte(strings.Join(resources, ""))))
}
