package kind

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// How kind marks its containers, in pkg/cluster/internal/providers/docker.
const (
	clusterLabel   = "io.x-k8s.kind.cluster"
	roleLabel      = "io.x-k8s.kind.role"
	controlPlane   = "control-plane"
	worker         = "worker"
	defaultNetwork = "kind"
)

var errNoCluster = errors.New("there is no kind cluster")

type cluster struct {
	name  string
	nodes []container // less the load balancer, which has no containerd
}

func clusters(all []container) map[string]cluster {
	found := map[string]cluster{}
	for _, c := range all {
		name := c.Config.Labels[clusterLabel]
		role := c.Config.Labels[roleLabel]
		if name != "" && (role == controlPlane || role == worker) {
			found[name] = cluster{name: name, nodes: append(found[name].nodes, c)}
		}
	}
	return found
}

// chooseCluster returns the cluster of this name, or with none the only one.
func chooseCluster(all []container, name string) (cluster, error) {
	found := clusters(all)
	names := slices.Sorted(maps.Keys(found))
	switch {
	case len(names) == 0:
		return cluster{}, fmt.Errorf("%w; make one with kind create cluster", errNoCluster)
	case name == "" && len(names) > 1:
		return cluster{}, fmt.Errorf("there are several kind clusters (%s); pick one with --name", strings.Join(names, ", "))
	case name == "":
		name = names[0]
	case !slices.Contains(names, name):
		return cluster{}, fmt.Errorf("%w %q, only %q; pick one with --name", errNoCluster, name, names)
	}
	for _, n := range found[name].nodes {
		if !n.running() {
			return cluster{}, fmt.Errorf("node %s is not running; start it with docker start %[1]s", n.Name)
		}
	}
	return found[name], nil
}

// network is kind's usual one, unless KIND_EXPERIMENTAL_DOCKER_NETWORK put the nodes on another.
func (c cluster) network() string {
	networks := slices.Sorted(maps.Keys(c.nodes[0].NetworkSettings.Networks))
	if len(networks) == 0 || slices.Contains(networks, defaultNetwork) {
		return defaultNetwork
	}
	return networks[0]
}

func (c cluster) readNodes(ctx context.Context) (nodes []*node, err error) {
	for _, container := range c.nodes {
		n, err := readNode(ctx, container)
		if err != nil {
			return nil, err
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// kubectl runs in a control plane node, as kind's does, and so cannot reach the wrong cluster.
func (c cluster) kubectl(args ...string) call {
	i := slices.IndexFunc(c.nodes, func(n container) bool { return n.Config.Labels[roleLabel] == controlPlane })
	return command(append([]string{"exec", "--interactive", c.nodes[max(i, 0)].Name,
		"kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "--request-timeout=30s"}, args...)...)
}
