//go:build cluster

package cluster

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	. "github.com/atoll/atoll/e2e/harness"
)

const (
	// nodeIP is how pods, and clients that must not see loopback, reach the world.
	nodeIP = "192.0.2.1"

	// noProxy lets a program reach the node, its pods and its services, and the names that a test gives the node.
	noProxy = "NO_PROXY=192.0.2.0/24,198.51.100.0/24,203.0.113.0/24,.site.example"

	pauseImage = "registry.k8s.io/pause:3.10"
)

// kubernetes is a cluster of one node, with no DNS. The node is the world itself: a hostPath
// is a path of the test's, and the test can dial the IP of any pod or service.
type kubernetes struct {
	containerd // its ctr works in Kubernetes' namespace
	kubectl    *Client

	// hostsDir is containerd's config_path. It is empty, so no pod starts until it leads
	// to a registry with pauseImage, or that is imported.
	hostsDir string

	t *testing.T
}

// addNodeIP gives the world the address nodeIP.
func addNodeIP(t *testing.T) {
	t.Helper()
	NewClient(t, "sh").Run("-c", "ip link add node type bridge && ip address add "+nodeIP+"/24 dev node && ip link set node up && ip route add default dev node")
}

// startKubernetes returns once pods can be made. A world has room for one cluster.
func startKubernetes(t *testing.T) *kubernetes {
	t.Helper()
	addNodeIP(t)
	k := &kubernetes{t: t, hostsDir: kubeDir + "/certs.d"}
	k.ctr = k.client("ctr")
	k.furnish()

	const common = " --kubeconfig kubeconfig --leader-elect=false --secure-port 0"
	k.start("containerd", "--config containerd.toml")
	k.kubectl = startAPIServer(t)
	k.start("kube-controller-manager", "--root-ca-file pki/apiserver.crt --service-account-private-key-file accounts.key"+common)
	k.start("kube-scheduler", common)
	kubelet := k.start("kubelet", "--kubeconfig kubeconfig --config kubelet.yaml --hostname-override node --node-ip "+nodeIP)
	t.Cleanup(func() { // a container's cgroup would outlast the world
		kubelet.Signal(syscall.SIGKILL)
		for _, task := range strings.Fields(k.ctr.Try("tasks", "list", "--quiet").Stdout) {
			k.ctr.Try("tasks", "delete", "--force", task)
		}
	})
	k.await("wait --for condition=Ready --timeout 5s node/node")
	k.start("kube-proxy", "--kubeconfig kubeconfig --hostname-override node --conntrack-max-per-core 0 --oom-score-adj 0"+
		" --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0")
	k.await("get serviceaccount/default configmap/kube-root-ca.crt")
	return k
}

// client returns a program, such as helm4, that talks to the cluster.
func (k *kubernetes) client(program string) *Client {
	c := NewClient(k.t, program)
	c.Env = []string{noProxy, "KUBECONFIG=" + kubeconfigFile, "CONTAINERD_ADDRESS=" + kubeDir + "/containerd.sock", "CONTAINERD_NAMESPACE=k8s.io"}
	return c
}

// importImage gives the node the images of an OCI or docker save archive.
func (k *kubernetes) importImage(archive string) {
	k.t.Helper()
	k.ctr.Run("images", "import", "--snapshotter", "native", archive)
}

// ip returns the address of pod/NAME or service/NAME.
func (k *kubernetes) ip(resource string) string {
	k.t.Helper()
	return k.kubectl.Run("get", resource, "--output", "jsonpath={.status.podIP}{.spec.clusterIP}")
}

func (k *kubernetes) start(program, flags string) *Process {
	c := k.client(program)
	c.Dir = kubeDir
	return c.Background(Args(flags)...)
}

func (k *kubernetes) await(command string) {
	k.t.Helper()
	Eventually(k.t, "kubectl "+command, func() bool { return k.kubectl.Try(Args(command)...).Code == 0 })
}

func (k *kubernetes) furnish() {
	sh := NewClient(k.t, "sh")
	sh.Dir = kubeDir
	for file, text := range kubeFiles {
		sh.Write(file, []byte(text))
	}
	// The kubelet writes under /var, and sets these for the whole kernel.
	sh.Run("-ec", `mkdir certs.d; mount -t tmpfs lib /var/lib; mount -t tmpfs log /var/log
		for setting in vm/overcommit_memory vm/panic_on_oom kernel/panic kernel/panic_on_oops kernel/keys/root_maxkeys kernel/keys/root_maxbytes; do
			copy=$(mktemp -p .); echo 0 >$copy; mount --bind $copy /proc/sys/$setting
		done`)
}

var kubeFiles = map[string]string{
	"kubelet.yaml": `
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://` + kubeDir + `/containerd.sock
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
evictionHard: {nodefs.available: 0%}
imageGCHighThresholdPercent: 100
resolvConf: ""
`,
	"containerd.toml": `
version = 2
state = "` + kubeDir + `/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
grpc.address = "` + kubeDir + `/containerd.sock"
[plugins."io.containerd.grpc.v1.cri"]
restrict_oom_score_adj = true
sandbox_image = "` + pauseImage + `"
containerd.snapshotter = "native"
cni = {bin_dir = "/usr/lib/cni", conf_dir = "` + kubeDir + `/cni"}
[plugins."io.containerd.grpc.v1.cri".registry]
config_path = "` + kubeDir + `/certs.d"
`,
	"cni/pods.conflist": `{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
		"type": "bridge", "bridge": "pods", "isDefaultGateway": true, "hairpinMode": true,
		"ipam": {"type": "host-local", "subnet": "198.51.100.0/24"}}]}`,
}

// busyboxArchive returns the file of an image with this name, which runs a busybox command.
// With "sleep inf" it serves as pauseImage.
func busyboxArchive(t *testing.T, reference, command string) string {
	t.Helper()
	return programArchive(t, reference, "busybox", command)
}

// programArchive is busyboxArchive for any [Program] that is linked statically.
func programArchive(t *testing.T, reference, program, args string) string {
	t.Helper()
	var files bytes.Buffer
	binary, err := os.ReadFile(Program(t, program))
	check := func(errs ...error) {
		t.Helper()
		if err := errors.Join(errs...); err != nil {
			t.Fatal(err)
		}
	}
	archive := tar.NewWriter(&files)
	check(err, archive.WriteHeader(&tar.Header{Name: program, Mode: 0o755, Size: int64(len(binary))}))
	_, err = archive.Write(binary)
	check(err, archive.Close())

	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files.Bytes())), nil })
	check(err)
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH,
		RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{Entrypoint: Args("/" + program + " " + args)}})
	check(err)
	image, err = mutate.AppendLayers(image, layer)
	tag, tagErr := name.NewTag(reference)
	check(err, tagErr)
	file := filepath.Join(t.TempDir(), "image.tar")
	check(tarball.WriteToFile(file, tag, image))
	return file
}
