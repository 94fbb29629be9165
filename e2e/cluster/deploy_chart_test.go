//go:build cluster

package cluster

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/manual"
	"github.com/atoll/atoll/e2e/upstream"
)

// localVolume is what a provisioner would make. Like most, it belongs to root until fsGroup is applied.
const localVolume = `
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk}
spec:
  capacity: {storage: 50Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /run/disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}`

// release is the packaged chart, installed in a namespace that admits only restricted pods.
type release struct {
	*kubernetes
	t             *testing.T
	helm          *Client
	name, example string
}

// newRelease takes its values from a section of the manual.
func newRelease(t *testing.T, k *kubernetes, name, section string) release {
	r := release{kubernetes: k, t: t, helm: k.client("helm4"), name: name}
	r.example = r.helm.Write("example.yaml", []byte(manual.Example(t, "operations.md#"+section, "yaml")))
	return r
}

// apply installs or upgrades, with values on top of the manual's.
func (r release) apply(values string) {
	r.t.Helper()
	result := r.helm.Try("upgrade", "--install", r.name, distFile(r.t, "*.tgz"), "--wait", "--timeout", "150s",
		"--values", r.example, "--values", r.helm.Write("values.yaml", []byte(values)))
	if result.Code != 0 {
		r.t.Fatal(result.Output(), r.kubectl.Try("describe", "pods").Output(), r.kubectl.Try("logs", r.name+"-0").Output())
	}
}

// reach returns a client for service/NAME or pod/NAME, once that answers.
func (r release) reach(resource string) *Atoll {
	a, wget := New(r.t), NewClient(r.t, "busybox")
	a.Host = r.ip(resource) + ":5000"
	Eventually(r.t, resource, func() bool { return wget.Try("timeout", "2", "busybox", "wget", "-qO-", a.URL("/readyz")).Code == 0 })
	return a
}

// One cluster serves all forms, since it takes longer to start than any.
func TestTheChartRunsOnKubernetes(t *testing.T) {
	needRelease(t)
	inWorld(t, func(t *testing.T) {
		StartS3(t)
		k := startKubernetes(t)
		k.importImage(busyboxArchive(t, pauseImage, "sleep inf"))
		k.importImage(distFile(t, "*.image.tar"))
		k.kubectl.Run(Args("label namespace default pod-security.kubernetes.io/enforce=restricted")...)
		t.Run("one pod with a volume", func(t *testing.T) {
			t.Parallel()
			checkOnePod(t, newRelease(t, k.within(t), "atoll", "Kubernetes"))
		})
		t.Run("one pod with a whole site", func(t *testing.T) {
			t.Parallel()
			checkSiteInPod(t, newRelease(t, k.within(t), "site-atoll", "Kubernetes"))
		})
		t.Run("replicas on S3", func(t *testing.T) {
			t.Parallel()
			checkReplicas(t, newRelease(t, k.within(t), "big-atoll", "Replicas on S3"))
		})
	})
}

// within returns k for a subtest.
func (k kubernetes) within(t *testing.T) *kubernetes {
	k.t = t
	k.kubectl, k.ctr = k.client("kubectl"), k.client("ctr")
	return &k
}

func checkOnePod(t *testing.T, r release) {
	NewClient(t, "mkdir").Run("/run/disk")
	r.kubectl.Run("apply", "--filename", r.kubectl.Write("volume.yaml", []byte(localVolume)))
	r.kubectl.Run("create", "secret", "generic", "atoll-users", "--from-file", filepath.Join(New(t).WriteUsers("ci").Dir, "users"))
	up := upstream.Start(t)
	up.Push("library/nginx", "1.27", upstream.Image{Seed: "nginx"}.Build())
	config := fmt.Sprintf("config:\n  upstreams: {docker.io: {url: %q}, charts.test: {url: %[1]q}}\n  ", expose(t, up.Host()))
	r.apply(config)

	a := r.reach("service/atoll")
	a.AwaitSync()
	r.ctr.Run("content", "fetch", "--plain-http", a.Host+"/docker.io/library/nginx:1.27")
	push := []string{"push", r.helm.Write("own.tgz", upstream.Chart{Name: "own", Version: "1.0.0"}.Archive()), "oci://" + a.Host + "/charts", "--plain-http"}
	r.helm.Exit(1, push)
	r.helm.Run(append(push, "--username", "ci", "--password", Password("ci"))...)

	identity := Args("get pod atoll-0 --output jsonpath={.metadata.uid},{..restartCount}")
	before := r.kubectl.Run(identity...)
	r.apply(config + publishShop(up))
	r.kubectl.Run(Args("annotate pod atoll-0 reload=now")...)
	awaitPath(t, a, "/charts.test/shop-1.0.0.tgz")
	Contains(t, r.helm.Run("show", "chart", "shop", "--repo", a.URL("/charts.test")), "oci://atoll.default.svc:5000/charts.test")
	if after := r.kubectl.Run(identity...); after != before {
		t.Errorf("the pod was %s, and is now %s", before, after)
	}
	Contains(t, r.kubectl.Run(Args("exec atoll-0 -- atoll status")...), "charts.test/shop")

	ca := a.Get("/ca.crt")
	up.Stop()
	r.kubectl.Run(Args("delete pod atoll-0")...)
	r.await("wait --for condition=Ready --timeout 5s pod/atoll-0")
	if a = r.reach("pod/atoll-0"); a.Get("/ca.crt") != ca || !a.Has("/charts/own-1.0.0.tgz") || !a.Has("/v2/docker.io/library/nginx/manifests/1.27") {
		t.Error("the new pod has lost the CA or the content")
	}
}

func checkReplicas(t *testing.T, r release) {
	r.kubectl.Run("create", "secret", "generic", "atoll-s3", "--from-literal", "s3-id="+S3Writer, "--from-literal", "s3-secret="+S3Secret)
	r.apply(fmt.Sprintf("config: {offline: true, storage: {s3: {regionendpoint: %q}}}\nenv: [{name: AWS_EC2_METADATA_DISABLED, value: 'true'}]",
		expose(t, strings.TrimPrefix(S3Endpoint, "http://"))))
	Contains(t, r.kubectl.Run("logs", "big-atoll-0"), "this is the writer")

	// The cluster has no DNS, so the kubelet's hosts files stand in for it.
	NewClient(t, "sh").Run("-ec", `for file in /var/lib/kubelet/pods/*/etc-hosts; do echo "$1 big-atoll-0.default.svc" >>$file; done`, "sh", r.ip("service/big-atoll-0"))
	leader, one, two := r.reach("service/big-atoll-0"), r.reach("pod/big-atoll-1"), r.reach("pod/big-atoll-2")
	chart := r.helm.Write("own.tgz", upstream.Chart{Name: "own", Version: "1.0.0"}.Archive())
	Eventually(t, "a push to a replica", func() bool { return r.helm.Try("push", chart, "oci://"+one.Host+"/charts", "--plain-http").Code == 0 })
	for _, a := range []*Atoll{one, two} {
		awaitPath(t, a, "/charts/own-1.0.0.tgz")
		if a.Get("/ca.crt") != leader.Get("/ca.crt") {
			t.Errorf("%s has a CA of its own", a.Host)
		}
	}
	r.helm.Run("pull", "oci://"+r.reach("service/big-atoll").Host+"/charts/own", "--plain-http")
}
