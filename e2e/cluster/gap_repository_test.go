//go:build cluster

package cluster

import (
	"net/http/cgi"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

const (
	// gitHost is the site's own, and is there on both sides of the gap. The branch is main.
	gitHost = "git.site.example"
	gitURL  = "http://" + gitHost + "/site.git"

	// portalChart is a chart in the repository. It depends on db, and does not vendor it.
	portalChart = "charts/portal"

	// webOverlay changes the image of the pod web, whose base names one that does not exist, and adds remoteManifest.
	webOverlay = "apps/web/prod"
)

// sharedFiles are the part of the repository that every tool installs.
func sharedFiles() map[string]string {
	files := map[string]string{
		"apps/web/base/pod.yaml":           podManifest("web", "web:unset"),
		"apps/web/base/kustomization.yaml": "resources: [pod.yaml]\n",
		webOverlay + "/kustomization.yaml": `namespace: ` + appsNamespace + `
resources:
  - ../base
  - ` + remoteManifest + `
images:
  - {name: web, newName: ` + registryHost + `/apps/web, newTag: "1"}
`,
	}
	for name, content := range appChart("portal", part("db")).Tree() {
		files[portalChart+"/"+name] = content
	}
	return files
}

// repository is a checkout, which is also what gitURL serves. Its folder is git.Dir.
type repository struct{ git *Client }

func serveRepository(t *testing.T, files ...map[string]string) repository {
	t.Helper()
	root := t.TempDir()
	r := openRepository(t, filepath.Join(root, "site.git"))
	for _, some := range files {
		for name, content := range some {
			r.git.Write(name, []byte(content))
		}
	}
	r.git.Run("init", "--initial-branch", "main")
	r.git.Run("remote", "add", "origin", gitURL)
	r.commit("Describe the site")

	addHosts(t, nodeIP, gitHost)
	serveOn(t, nodeIP+":80", &cgi.Handler{
		Path: Program(t, "git"),
		Args: []string{"http-backend"},
		Env:  []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"},
	})
	return r
}

func openRepository(t *testing.T, dir string) repository {
	git := NewClient(t, "git")
	git.Dir = dir
	return repository{git}
}

func (r repository) commit(message string) {
	r.git.Run("add", "--all")
	r.git.Run("-c", "user.name=Site", "-c", "user.email=ops@site.example", "commit", "--message", message)
}

// revision returns the commit of main, followed by any change that is not committed.
func (r repository) revision() string {
	return strings.TrimSpace(r.git.Run("rev-parse", "main") + r.git.Run("status", "--porcelain"))
}
