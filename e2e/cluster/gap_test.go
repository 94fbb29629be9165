//go:build cluster

package cluster

import (
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

const (
	// atollName leads to nodeIP in the world's hosts file. A pod needs hostAliases for it, and for gitHost.
	atollName    = "atoll.site.example"
	atollAddress = atollName + ":5000"

	appsNamespace = "apps"

	// emptyImage only sleeps.
	emptyImage = registryHost + "/base/sleep:1"

	insideConfig = `
offline: true
listen: ["$HOST", "` + nodeIP + `:5000"]
addresses: ["https://` + atollAddress + `"]`
)

// Each tool begins with a node that has none of the site's pods and images, and leaves none of its own processes.
func TestOneRepositoryComesUpOnBothSidesOfTheGap(t *testing.T) {
	inWorldAtOnce(t, func(t *testing.T) {
		s := crossTheGap(t)

		mirrored := s.repository.revision()
		s.run("Flux unchanged", fluxRunsTheUnchangedRepository)
		s.run("Argo CD unchanged", argoCDRunsTheUnchangedRepository)
		if now := s.repository.revision(); now != mirrored {
			t.Fatalf("the repository was %s when it was mirrored, and is now %s", mirrored, now)
		}

		s.configure("transparent: false")
		s.atoll.Run("rewrite", s.repository.git.Dir)
		s.repository.commit("Point at Atoll")
		s.run("Flux rewritten", fluxRunsTheRewrittenRepository)
		s.run("Argo CD rewritten", argoCDRunsTheRewrittenRepository)
	}, append([]string{"argocd"}, fluxControllers...)...)
}

// site is the inside of the gap: a node, a Git server and an offline Atoll.
type site struct {
	*kubernetes
	t          *testing.T
	atoll      *Client // the inside's command line
	repository repository

	daemon *Atoll
}

// crossTheGap mirrors the repository, stops the upstreams, and imports the bundle inside, where transparent mode is on.
func crossTheGap(t *testing.T) site {
	t.Helper()
	s := site{t: t, kubernetes: startKubernetes(t)}
	in := startInternet(t)
	s.repository = serveRepository(t, sharedFiles(), fluxFiles(t, in), argoCDFiles(in))

	outside := New(t, "sources: [{git: '"+gitURL+"'}]", "images: ["+pauseImage+"]")
	outside.Env = in.env
	outside.Run("sync")
	outside.Run("verify", "--strict")
	outside.Run("export", "site.tar")
	in.stop()

	addHosts(t, nodeIP, atollName)
	s.daemon = New(t, insideConfig, "transparent: true").WriteUsers("dev")
	s.atoll = s.daemon.Client
	s.atoll.Run("import", filepath.Join(outside.Dir, "site.tar"))
	s.atoll.Run("verify", "--strict")
	s.daemon.Start()
	s.atoll.Run("setup", "containerd", "--via", "address", "--dir", s.hostsDir)
	s.kubectl.Run("create", "namespace", appsNamespace)
	return s
}

// run runs a subtest, with clients that report to it, and then empties the node.
func (s site) run(name string, test func(s site)) {
	s.t.Run(name, func(t *testing.T) {
		s := s.in(t)
		t.Cleanup(s.emptyNode)
		test(s)
	})
}

func (s site) in(t *testing.T) site {
	s.t = t
	s.kubernetes = &kubernetes{t: t, hostsDir: s.hostsDir}
	s.ctr = s.client("ctr")
	s.kubectl = s.client("kubectl")
	s.atoll = NewClient(t, "atoll")
	s.atoll.Dir = s.daemon.Dir
	s.repository = openRepository(t, s.repository.git.Dir)
	return s
}

// configure gives the inside Atoll these keys beside insideConfig. They must differ from the last. Its one user is dev.
func (s site) configure(keys ...string) {
	s.daemon.Reload(append([]string{insideConfig}, keys...)...)
}

// awaitPods returns once all of sitePods run, with images that the node has pulled by their upstream's names.
func (s site) awaitPods() {
	s.t.Helper()
	watch := s.kubectl.Background("get", "pods", "--watch", "--namespace", appsNamespace, "--output", `jsonpath=<{.metadata.name} {.status.phase}>{"\n"}`)
	defer watch.Signal(syscall.SIGKILL)
	for _, pod := range sitePods {
		Eventually(s.t, "the pod "+pod, func() bool { return strings.Contains(watch.Log(), "<"+pod+" Running>") })
	}
	images := s.ctr.Run("images", "list", "--quiet")
	for _, pod := range sitePods {
		Contains(s.t, images, imageOf(pod))
	}
}

// emptyNode removes the site's pods, Helm's records of them, and their images under every name.
func (s site) emptyNode() {
	if s.t.Failed() {
		s.t.Log(s.kubectl.Try(Args("get pods,events --all-namespaces --output wide")...).Output())
	}
	s.kubectl.Run(Args("delete pods,secrets --all --wait=false --namespace " + appsNamespace)...)
	rows := strings.Split(s.ctr.Run("images", "list"), "\n")
	var digests, names []string
	for _, row := range rows {
		if strings.HasPrefix(row, registryHost+"/apps/") {
			digests = append(digests, strings.Fields(row)[2])
		}
	}
	for _, row := range rows {
		if columns := strings.Fields(row); len(columns) > 2 && slices.Contains(digests, columns[2]) {
			names = append(names, columns[0])
		}
	}
	s.ctr.Run(append(Args("images remove --sync"), names...)...)
}
