package kind

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"
)

const (
	containerdDir   = "/etc/containerd"
	configFile      = containerdDir + "/config.toml"
	defaultHostsDir = containerdDir + "/certs.d"
)

// node is a node's container, and how its containerd finds registries.
type node struct {
	container
	config   containerdConfig
	original string            // the content of originalFile
	files    map[string]string // of hostsDir
}

// readNode also reads a node that does not run.
func readNode(ctx context.Context, c container) (*node, error) {
	files, err := readFolder(ctx, c.Name, containerdDir)
	if err != nil {
		return nil, err
	}
	text := files[path.Base(configFile)]
	if text == "" { // it may be a link
		text, err = readFile(ctx, c.Name, configFile)
		if err != nil {
			return nil, err
		}
	}
	n := &node{container: c, original: files[path.Base(originalFile)]}
	n.config, err = parseContainerdConfig(text)
	if err != nil {
		return nil, fmt.Errorf("%s of node %s: %w", configFile, n.Name, err)
	}
	n.files, err = readFolder(ctx, n.Name, n.hostsDir())
	return n, err
}

func (n *node) hostsDir() string { return n.config.hostsDir() }

// sh returns the call that runs a script in the node.
func (n *node) sh(script string, args ...string) call {
	return command(append([]string{"exec", "--interactive", n.Name, "sh", "-c", script, "sh"}, args...)...)
}

// crictl talks to containerd as the kubelet does. Every node of kind's has it.
func (n *node) crictl(ctx context.Context, args ...string) error {
	return call{args: append([]string{"exec", n.Name, "crictl", "--timeout=30s"}, args...), logs: true}.do(ctx)
}

// put replaces a file at once and through any link, or removes it if there is no content. mode is
// for a new file. It fails for a mounted file, which is the host's.
func (n *node) put(ctx context.Context, file, content string, mode fs.FileMode) error {
	if content == "" {
		return n.sh(`rm -f "$1" && { rmdir "${1%/*}" 2>/dev/null || true; }`, file).do(ctx)
	}
	const script = `set -e
		mkdir -p "${1%/*}"
		file=$(readlink -f "$1")
		new=$(mktemp "$file.XXXXXX")
		trap 'rm -f "$new"' EXIT
		if [ -e "$file" ]; then cp -p "$file" "$new"; else chmod "$2" "$new"; fi
		cat >"$new"
		cmp -s "$new" "$file" || mv "$new" "$file"`
	write := n.sh(script, file, fmt.Sprintf("%o", mode))
	write.stdin = bytes.NewBufferString(content)
	return write.do(ctx)
}

// containerdEnvironment returns the variables that containerd runs with, whichever file of systemd's set them.
func (n *node) containerdEnvironment(ctx context.Context) ([]string, error) {
	variables, err := n.sh(`cat "/proc/$(systemctl show --property MainPID --value containerd)/environ"`).run(ctx)
	if err != nil {
		return nil, fmt.Errorf("containerd does not run on node %s (%w); see why with docker exec %[1]s journalctl --unit containerd", n.Name, err)
	}
	return strings.Split(string(variables), "\x00"), nil
}
