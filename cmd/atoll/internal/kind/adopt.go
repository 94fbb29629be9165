package kind

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/image"
	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/config"
)

const defaultContainer = "atoll"

func (c *container) isAtoll() bool {
	return c.Config.Labels[image.TitleLabel] == image.Title || c.isManaged()
}

// findAtoll returns the name of Atoll's container, and the container if it is there. It is
// the one that is asked for, else the one that the nodes use, else the one that runs.
func findAtoll(all []container, nodes []*node, name string) (string, *container, error) {
	var used, running []string
	for _, n := range nodes {
		used = append(used, n.containers()...)
	}
	for _, c := range all {
		if c.isAtoll() && c.running() {
			running = append(running, c.Name)
		}
	}
	switch {
	case name != "":
	case len(used) > 0:
		name = used[0]
	case len(running) == 1:
		name = running[0]
	case len(running) > 1 && !slices.Contains(running, defaultContainer):
		return "", nil, fmt.Errorf("several containers run Atoll; pick one of %s with --container", strings.Join(running, ", "))
	}
	name = cmp.Or(name, defaultContainer)
	if i := slices.IndexFunc(all, func(c container) bool { return c.Name == name }); i >= 0 {
		return name, &all[i], nil
	}
	return name, nil, nil
}

// adopt uses a container that is not this command's, such as compose's, and changes only its networks.
func (r *run) adopt(ctx context.Context, c *container, network string) (setup.Site, error) {
	if err := r.checkAdoptable(c); err != nil {
		return setup.Site{}, err
	}
	r.Host = "localhost:" + c.hostPort()
	status, err := r.readStatus(ctx)
	if err != nil {
		return setup.Site{}, err
	}
	if r.opts.Config != nil {
		r.warn("%s is not applied, since container %s runs with a config of its own", r.opts.Config.File, c.Name)
	}
	if address := "http://" + c.Name + ":" + image.Port; !slices.Contains(status.Addresses, address) {
		r.warn("pods cannot follow the dependencies of mirrored charts; add %s to addresses in the config of container %s", address, c.Name)
	}
	if !status.Offline && hasProxy(proxySettings(os.Environ())) && !hasProxy(proxySettings(c.Config.Env)) {
		r.warn("this shell has a proxy, and container %s has none; if it cannot reach the upstreams, start it again with HTTPS_PROXY and NO_PROXY", c.Name)
	}
	// The defaults name the well-known registries, and any other goes by containerd's _default.
	defaults, err := config.Load("")
	if err != nil {
		return setup.Site{}, err
	}
	site := setup.Describe(defaults, nil, setup.Holdings{})
	site.Addresses = status.Addresses
	site.Offline = status.Offline
	site.Login = r.statusOf(ctx, "/api/v1/setup") == http.StatusUnauthorized
	return site, r.connect(ctx, c, network)
}

// readStatus asks Atoll's container, which also brings out an edit of its config that it cannot follow.
func (r *run) readStatus(ctx context.Context) (status control.Status, err error) {
	answer, err := docker(ctx, "exec", r.Container, "atoll", "status", "--json")
	if err == nil {
		err = json.Unmarshal(answer, &status)
	}
	if err != nil {
		return status, fmt.Errorf("atoll status fails in container %s: %w", r.Container, err)
	}
	if status.ConfigProblem != "" {
		r.warn("container %s runs on with its last good config: %s", r.Container, status.ConfigProblem)
	}
	return status, nil
}

func (r *run) checkAdoptable(c *container) error {
	const another = "or name another with --container"
	switch port := c.hostPort(); {
	case !c.isAtoll():
		return fmt.Errorf("container %s is not Atoll's image; rename it, %s", c.Name, another)
	case !c.running():
		return fmt.Errorf("container %s is not running; start it, %s", c.Name, another)
	case port == "":
		return fmt.Errorf("container %s does not publish its port %s; start it with --publish 127.0.0.1:%[2]s:%[2]s, %s", c.Name, image.Port, another)
	case r.opts.Port != 0 && strconv.Itoa(r.opts.Port) != port, r.opts.Image != "" && r.opts.Image != c.Config.Image:
		return fmt.Errorf("container %s was not made by this command, and runs %s on port %s; leave out --image and --port, %s", c.Name, c.Config.Image, port, another)
	}
	return nil
}

func (c *container) hostPort() string {
	if bindings := c.NetworkSettings.Ports[image.Port+"/tcp"]; len(bindings) > 0 {
		return bindings[0].HostPort
	}
	return ""
}

// linkMark is an alias, which tells a link that connect made from one that the user did.
func linkMark(container string) string { return container + "-setup-kind" }

func (r *run) connect(ctx context.Context, c *container, network string) error {
	if _, connected := c.NetworkSettings.Networks[network]; connected {
		return nil
	}
	return r.change(fmt.Sprintf("connect container %s to the network %s", c.Name, network), func() error {
		return command("network", "connect", "--alias", linkMark(c.Name), network, c.Name).do(ctx)
	})
}
