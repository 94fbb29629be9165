//go:build cluster

package cluster

import (
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

const (
	nodeHosts = "/etc/containerd/certs.d"

	nodeConfig = `version = 2
[plugins."io.containerd.grpc.v1.cri".registry]
  config_path = "` + nodeHosts + `"`
)

// kindBed stands in for kind, whose nodes need privileged containers. Its nodes are ordinary
// ones with kind's labels and real programs. They share one API server and one containerd.
type kindBed struct {
	engine
	kubectl   *Client
	nodeFlags []string
}

func newKindBed(e engine) kindBed {
	b := kindBed{engine: e, kubectl: startAPIServer(e.t)}
	address := startContainerd(e.t).ctr.Env[0]
	_, socket, _ := strings.Cut(address, "=")
	b.nodeFlags = append(e.lend("kubectl", "containerd", "ctr", "helm4"), "--env", address, "--volume", socket+":"+socket,
		"--volume", kubeconfigFile+":/etc/kubernetes/admin.conf:ro", "--volume", kubeCAFile+":"+kubeCAFile+":ro")
	e.docker.Run("network", "create", "kind")
	return b
}

// addNode starts a node whose containerd has this config.
func (b kindBed) addNode(cluster, role, config string, flags ...string) string {
	name := cluster + "-" + role
	b.docker.Run(slices.Concat(Args("run --detach --network kind --stop-signal KILL --name "+name+" --label io.x-k8s.kind.cluster="+cluster+" --label io.x-k8s.kind.role="+role),
		b.nodeFlags, flags, Args("toolbox:1 sleep 600"))...)
	if config != "" {
		b.put(name, "/etc/containerd/config.toml", config)
	}
	return name
}

func (b kindBed) sh(node, script string, args ...string) string {
	b.t.Helper()
	return b.docker.Run(append([]string{"exec", node, "sh", "-c", script, "sh"}, args...)...)
}

func (b kindBed) put(node, file, content string) {
	b.sh(node, `mkdir -p "${1%/*}" && echo "$2" >"$1"`, file, content)
}

// claimContainerd has a node's containerd print another version.
func (b kindBed) claimContainerd(node, version string) {
	b.put(node, "/usr/local/bin/containerd", "#!/bin/sh\necho containerd github.com/containerd/containerd/v2 "+version)
	b.sh(node, "chmod +x /usr/local/bin/containerd")
}

// pull fetches an image as the node's containerd would: from its network, by its hosts.toml files.
func (b kindBed) pull(node, image string) {
	b.t.Helper()
	b.sh(node, `ctr content fetch --hosts-dir `+nodeHosts+` "$1"`, image)
}

func (b kindBed) hosting() string {
	return b.kubectl.Run("get", "configmap", "local-registry-hosting", "--namespace", "kube-public", "--ignore-not-found", "--output", "yaml")
}

// state describes all that setup kind may change.
func (b kindBed) state(nodes ...string) string {
	// docker ps lists a container's networks in any order, and a template sorts them.
	const format = "{{.Id}} {{.Name}}{{range $name, $_ := .NetworkSettings.Networks}} {{$name}}{{end}}"
	state := b.docker.Run(append([]string{"inspect", "--format", format}, strings.Fields(b.docker.Run("ps", "--all", "--quiet"))...)...)
	state += b.docker.Run("images", "--quiet") + b.hosting()
	for _, node := range nodes {
		state += b.sh(node, `find /etc/containerd -mindepth 1 ! -name certs.d | sort | xargs stat -c '%n %i'; find /etc/containerd -type f | sort | xargs cat`)
	}
	return state
}

// unchanged checks that do leaves the state as it found it.
func (b kindBed) unchanged(t *testing.T, nodes []string, do func()) {
	t.Helper()
	before := b.state(nodes...)
	do()
	if after := b.state(nodes...); after != before {
		t.Errorf("the state was\n%s\nand is now\n%s", before, after)
	}
}
