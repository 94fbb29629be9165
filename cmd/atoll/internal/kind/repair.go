package kind

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
)

const (
	// originalFile holds config.toml as it was before it was repaired, under a mark.
	originalFile = configFile + ".atoll-kind"

	// dropInFile is named so that systemd reads it after the user's.
	dropInFile = "/etc/systemd/system/containerd.service.d/zz-atoll-kind.conf"

	// privateMode is for the config's copy, since the config may hold logins.
	privateMode fs.FileMode = 0o600
	publicMode  fs.FileMode = 0o644
)

// clusterConfig is in the form of containerd's version 2 config, which kind's nodes have.
const clusterConfig = `kind: Cluster
apiVersion: kind.x-k8s.io/v1alpha4
containerdConfigPatches:
  - |-
    ` + setup.RegistryTable2 + `
      config_path = "` + defaultHostsDir + `"
`

const remakeCluster = "make the cluster again with the config printed here"

// planRepairs works out what each node's containerd lacks for it to get to Atoll.
func (r *run) planRepairs(ctx context.Context, nodes []*node) (plans []*reconfiguration, err error) {
	for _, n := range nodes {
		plan := &reconfiguration{node: n}
		if err := r.planConfigPath(ctx, plan); err != nil {
			return nil, err
		}
		if err := r.planNoProxy(ctx, plan); err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	return plans, nil
}

func (r *run) planConfigPath(ctx context.Context, plan *reconfiguration) error {
	n := plan.node
	registry, _ := n.config.registry()
	if len(registry.Mirrors) > 0 {
		r.ClusterConfig = clusterConfig
		return fmt.Errorf("containerd on node %s has registry.mirrors in place of config_path, and so reads no hosts.toml; %s", n.Name, remakeCluster)
	}
	version, err := docker(ctx, "exec", n.Name, "containerd", "--version")
	if err != nil {
		return fmt.Errorf("node %s: %w", n.Name, err)
	}
	if n.config.readsHostsDir(string(version)) {
		return nil
	}
	repaired, err := n.config.withConfigPath()
	if err != nil {
		r.ClusterConfig = clusterConfig
		return fmt.Errorf("%s of node %s cannot be given a config_path: %w; %s", configFile, n.Name, err, remakeCluster)
	}
	if _, others, listed := strings.Cut(registry.ConfigPath, ":"); listed {
		r.warn("containerd's transfer service takes only one folder for config_path, so node %s goes on without %s", n.Name, others)
	}
	plan.add("set config_path to "+n.hostsDir(),
		edit{file: originalFile, before: n.original, after: mark(r.Container, n.config.text), mode: privateMode},
		edit{file: configFile, before: n.config.text, after: repaired, mode: publicMode})
	return nil
}

// planNoProxy is for a node that took on the host's proxy, which cannot know the container's name.
func (r *run) planNoProxy(ctx context.Context, plan *reconfiguration) error {
	variables, err := plan.node.containerdEnvironment(ctx)
	if err != nil {
		return err
	}
	noProxy, needed := addToNoProxy(proxySettings(variables), r.Container)
	if !needed {
		return nil
	}
	before, err := readFile(ctx, plan.node.Name, dropInFile)
	if err != nil {
		return err
	}
	if before != "" && !r.mayChange(plan.node, dropInFile, before) {
		return nil
	}
	after := mark(r.Container, setup.DropIn(setup.BothCases("NO_PROXY", noProxy)...))
	plan.add("add "+r.Container+" to NO_PROXY", edit{file: dropInFile, before: before, after: after, mode: publicMode})
	return nil
}

// mayChange reports whether a file is as this command wrote it, and warns if not.
func (r *run) mayChange(n *node, file, content string) bool {
	container, edited := readMark(content)
	if container == "" || edited {
		r.warnOfKept(n, file)
		return false
	}
	return true
}

func (r *run) repairContainerd(ctx context.Context, plan *reconfiguration) error {
	err := r.reconfigure(ctx, plan)
	if err != nil && plan.edits[0].file == originalFile && !errors.Is(err, context.Canceled) {
		r.ClusterConfig = clusterConfig
		return fmt.Errorf("%w; correct that, or %s", err, remakeCluster)
	}
	return err
}

// restoreContainerd takes back what repairContainerd did to a node.
func (r *run) restoreContainerd(ctx context.Context, n *node) error {
	plan := &reconfiguration{node: n}
	if n.original != "" && r.mayChange(n, originalFile, n.original) {
		restored, err := n.restoredConfig()
		if err != nil {
			return fmt.Errorf("%s of node %s: %w; take config_path out yourself, and delete %s", configFile, n.Name, err, originalFile)
		}
		plan.add("put config_path back",
			edit{file: configFile, before: n.config.text, after: restored, mode: publicMode},
			edit{file: originalFile, before: n.original, mode: privateMode})
	}
	dropIn, err := readFile(ctx, n.Name, dropInFile)
	if err != nil {
		return err
	}
	if dropIn != "" && r.mayChange(n, dropInFile, dropIn) {
		plan.add("put NO_PROXY back", edit{file: dropInFile, before: dropIn, mode: publicMode})
	}
	return r.reconfigure(ctx, plan)
}

func (n *node) restoredConfig() (string, error) {
	original, err := parseContainerdConfig(markLine.ReplaceAllString(n.original, ""))
	if err != nil {
		return "", err
	}
	return n.config.restored(original)
}
