//go:build cluster

package cluster

import (
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

const (
	nodeHosts      = "/etc/containerd/certs.d"
	nodeConfigFile = "/etc/containerd/config.toml"

	// kindsConfig has those of kind's settings that bear on a pull.
	kindsConfig = `version = 2
[plugins."io.containerd.grpc.v1.cri".containerd]
  discard_unpacked_layers = true
  snapshotter = "native"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"
`
	withConfigPath = kindsConfig + `[plugins."io.containerd.grpc.v1.cri".registry]
  config_path = "` + nodeHosts + `"`
)

// nodeSystemctl stands in for a node's systemd, as far as it runs containerd with the variables of its drop-ins.
const nodeSystemctl = `#!/bin/sh -e
runs() { [ -e "/proc/$(cat /run/pid 2>/dev/null)/exe" ]; }
case $1 in
show) cat /run/pid ;;
restart)
	while runs; do kill "$(cat /run/pid)"; sleep 0.05; done
	eval "$(cat /etc/systemd/system/containerd.service.d/*.conf 2>/dev/null | sed -n 's/^Environment=/export /p')"
	containerd </dev/null >>/run/containerd.log 2>&1 &
	echo $! >/run/pid
	until [ -S /run/containerd/containerd.sock ]; do runs; sleep 0.05; done
esac`

// kindTools are the pinned programs that a kindBed needs.
var kindTools = []string{"kind", "containerd2", "crictl"}

// kindBed stands in for kind, whose nodes need privileged containers. Its nodes are ordinary ones with kind's
// labels and real programs. Each runs its own containerd, which may mount nothing. They share one API server.
type kindBed struct {
	engine
	kubectl   *Client
	nodeFlags []string
}

func newKindBed(e engine) kindBed {
	b := kindBed{engine: e, kubectl: startAPIServer(e.t)}
	b.nodeFlags = append(e.lend("kubectl", "containerd", "containerd2", "crictl", "ctr", "helm4"),
		"--env", "CONTAINER_RUNTIME_ENDPOINT=unix:///run/containerd/containerd.sock",
		"--volume", kubeconfigFile+":/etc/kubernetes/admin.conf:ro", "--volume", kubeCAFile+":"+kubeCAFile+":ro")
	e.docker.Run("network", "create", "kind")
	return b
}

// atoll returns a binary on a machine that has no proxy, unless env names one.
func (b kindBed) atoll(binary string, env ...string) *Client {
	return b.client(binary, append([]string{"HTTP_PROXY=", "HTTPS_PROXY="}, env...)...)
}

// addNode starts a node, and in it containerd 2 if there is a config for that.
func (b kindBed) addNode(cluster, role, config string, flags ...string) string {
	name := cluster + "-" + role
	b.docker.Run(slices.Concat(Args("run --detach --network kind --stop-signal KILL --name "+name+" --label io.x-k8s.kind.cluster="+cluster+" --label io.x-k8s.kind.role="+role),
		b.nodeFlags, flags, Args("toolbox:1 sleep 600"))...)
	if config != "" {
		b.put(name, "/usr/local/bin/systemctl", nodeSystemctl)
		b.sh(name, "mkdir -p /run && chmod +x /usr/local/bin/systemctl && ln -s /usr/bin/containerd2 /usr/local/bin/containerd")
		b.configure(name, config)
	}
	return name
}

// configure has a node's containerd run with this config.
func (b kindBed) configure(node, config string) {
	b.put(node, nodeConfigFile, config)
	b.sh(node, "systemctl restart containerd")
}

func (b kindBed) sh(node, script string, args ...string) string {
	b.t.Helper()
	return b.docker.Run(append([]string{"exec", node, "sh", "-c", script, "sh"}, args...)...)
}

func (b kindBed) put(node, file, content string) {
	b.sh(node, `mkdir -p "${1%/*}" && echo "$2" >"$1"`, file, content)
}

// claimContainerd has a node's containerd 2 print another version.
func (b kindBed) claimContainerd(node, version string) {
	b.sh(node, "rm /usr/local/bin/containerd")
	b.put(node, "/usr/local/bin/containerd", `#!/bin/sh
		[ "$1" = --version ] || exec containerd2
		echo containerd github.com/containerd/containerd/v2 `+version)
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
		state += b.content(node) + b.sh(node, `cat /run/pid; find /etc/containerd -type f | sort | xargs stat -c %i`)
	}
	return state
}

// content describes nodes' settings and Kubernetes' images, but not whether they have been written again.
func (b kindBed) content(nodes ...string) (content string) {
	for _, node := range nodes {
		content += b.sh(node, `find /etc/containerd /etc/systemd/system/* ! -name certs.d 2>/dev/null | sort | while read -r file; do
				stat -c '%n %a' "$file"; [ -d "$file" ] || cat "$file"
			done; crictl images --quiet && ctr --namespace k8s.io content list --quiet`)
	}
	return content
}

func (b kindBed) checkContent(before string, nodes ...string) {
	b.t.Helper()
	if after := b.content(nodes...); after != before {
		b.t.Errorf("%s had\n%s\nand now\n%s", nodes, before, after)
	}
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
