// Package kind runs Atoll in a container beside a kind cluster, and leads the cluster's
// nodes to it. It takes the steps of https://kind.sigs.k8s.io/docs/user/local-registry/
// through the docker command, as kind itself does.
//
// It keeps no state of its own. What it makes carries a mark, by which a later run knows
// what it may change or remove.
//
// [Setup] takes these steps, and changes only what differs:
//
//  1. It starts Atoll's container on the cluster's network, or connects one that runs already.
//  2. It repairs each node whose containerd would read no hosts.toml, or would ask its proxy
//     for Atoll, and restarts that containerd. A node that does not come back is restored.
//  3. It writes a hosts.toml on each node for localhost:PORT and for every upstream.
//  4. It has each node pull the test image, as the kubelet would.
//  5. It publishes the ConfigMap by which tools find a cluster's registry.
//
// A node with registry.mirrors, or whose config is mounted from the host, cannot be repaired.
// kind on Podman or nerdctl is not supported.
//
// The tests use real Docker, with ordinary containers as nodes and a script in place of systemd,
// since kind's own nodes need privileges. What containerd 2.0 to 2.3 need is taken from their source.
package kind
