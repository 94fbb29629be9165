//go:build cluster

package cluster

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// siteConfig has each key that needs a file, a folder or a port from the way in which Atoll is deployed.
const siteConfig = `
addresses: []
sources: [/site, beside.yaml, {git: "https://git.test/platform.git"}]
files: [https://files.test/v1/tool]
transparent: [files.test]
signatures: [{match: docker.io/library/mounted, key: cosign.pub}]
pushTo: [oci://harbor.test/mirror]
immutable: ["team/**"]
gc: {keep: [{match: "team/**", versions: 2}]}
audit: {maxSize: 10MB}
auth:
  rules: [{match: "team/**", pull: ["ci:repo:org/app:*"], push: ["ci:repo:org/app:*"]}]
  oidc: [{name: ci, issuer: %[3]q, audience: atoll, keysFile: issuer.json}]
upstreams: {docker.io: {url: %[1]q}, git.test: {url: %[1]q}, files.test: {url: %[1]q}, harbor.test: {url: %[2]q}}
`

// deployedSite is siteConfig with its upstreams.
type deployedSite struct {
	config  string
	files   map[string]string // beside the config
	mounted string            // a manifest for /site
	harbor  *Registry
	issuer  *upstream.Issuer
}

func podWith(image string) string { return podManifest(image, image+":1") }

func newDeployedSite(t *testing.T) deployedSite {
	up := upstream.Start(t)
	key := upstream.NewKey()
	up.PushSigned("library/mounted", "1", seededImage("mounted"), key)
	for _, name := range Args("beside edited committed") {
		up.Push("library/"+name, "1", seededImage(name))
	}
	up.Git("platform").Commit(map[string]string{"pod.yaml": podWith("committed")})
	up.SetFile("v1/tool", []byte("the tool"))

	s := deployedSite{mounted: podWith("mounted"), harbor: StartRegistry(t, t.TempDir()), issuer: upstream.StartTLS(t).GitHubIssuer()}
	s.config = fmt.Sprintf(siteConfig, expose(t, up.Host()), expose(t, s.harbor.Host), s.issuer.URL())
	s.files = map[string]string{"cosign.pub": string(key.PublicPEM()), "issuer.json": string(s.issuer.JWKS()), "beside.yaml": podWith("beside")}
	return s
}

// check takes the address at which DNS would lead a client to Atoll, and a way to run commands beside the daemon.
func (s deployedSite) check(t *testing.T, a *Atoll, byDNS string, atoll func(args ...string) string) {
	crane := NewClient(t, "crane")
	for _, name := range Args("mounted beside committed") {
		awaitPath(t, a, "/v2/docker.io/library/"+name+"/manifests/1")
		Eventually(t, name+" to be pushed", func() bool {
			return crane.Try("digest", s.harbor.Host+"/mirror/docker.io/library/"+name+":1").Code == 0
		})
	}
	Contains(t, atoll("status"), "cosign.pub")
	atoll("verify")

	client := ClientVia(byDNS, []byte(a.Get("/transparent-ca.crt")))
	if tool, err := Send(client, http.MethodGet, "https://files.test/v1/tool", ""); err != nil || tool.Body != "the tool" {
		t.Errorf("under its upstream's name, the file is %+v, %v", tool, err)
	}

	login := BasicWith("oidc", s.issuer.Sign(upstream.GitHubJob("org/app", "atoll")))
	pusher := instance{Atoll: a, t: t}
	pusher.push("team/app", "1", seededImage("first"), login)
	second := pusher.push("team/app", "2", seededImage("second"), login)
	pusher.answer(http.StatusConflict, http.MethodPut, "/v2/team/app/manifests/1", string(second.Bytes()), login)
	a.Expect(http.StatusUnauthorized, "/v2/team/app/manifests/1")
	Contains(t, atoll("audit", "team/app"), "ci:repo:org/app:ref:refs/heads/main")
	atoll("gc")
}

func checkSiteInPod(t *testing.T, r release) {
	s := newDeployedSite(t)
	r.example = os.DevNull
	r.kubectl.Run("create", "configmap", "site", "--from-literal", "pod.yaml="+s.mounted)
	apply := func() {
		files, err := yaml.Marshal(map[string]map[string]string{"files": s.files})
		if err != nil {
			t.Fatal(err)
		}
		r.apply(string(files) + `
persistence: {enabled: false}
extraVolumes: [{name: site, configMap: {name: site}}]
extraVolumeMounts: [{name: site, mountPath: /site, readOnly: true}]
config:` + strings.ReplaceAll(s.config, "\n", "\n  "))
	}
	apply()
	a := r.reach("service/" + r.name)
	s.check(t, a, r.ip("service/"+r.name)+":443", func(args ...string) string {
		return r.kubectl.Run(append([]string{"exec", r.name + "-0", "--", "atoll"}, args...)...)
	})

	// The kubelet swaps the folder that a source's file is in.
	s.files["beside.yaml"] = podWith("edited")
	apply()
	r.kubectl.Run("annotate", "pod", r.name+"-0", "reload=now")
	awaitPath(t, a, "/v2/docker.io/library/edited/manifests/1")
}

func TestComposeServesAWholeSite(t *testing.T) {
	withEngine(t, func(t *testing.T, e engine) {
		s := newDeployedSite(t)
		a := New(t, s.config)
		a.Host = "localhost:5000"
		for name, text := range s.files {
			a.Write(name, []byte(text))
		}
		site := filepath.Dir(e.docker.Write("site/pod.yaml", []byte(s.mounted)))
		e.docker.Run("load", "--input", imageArchive)
		e.compose(a.Dir, "ATOLL_SITE_DIR="+site)("--file", filepath.Join(Root(), "deploy", "docker-compose.transparent.yaml"), "up", "--detach")
		Eventually(t, "Atoll", func() bool { return e.docker.Try("exec", "atoll", "atoll", "health").Code == 0 })
		s.check(t, a, "127.0.0.1:443", func(args ...string) string {
			return e.docker.Run(append([]string{"exec", "atoll", "atoll"}, args...)...)
		})
	})
}
