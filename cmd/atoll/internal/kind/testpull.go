package kind

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/testimage"
)

const statusTimeout = 10 * time.Second

// testPull has each node pull Atoll's test image as a pod's image would be pulled. Its name is on the node's
// own loopback, where nothing listens, so the pull works only if the node's files lead to Atoll.
func (r *run) testPull(ctx context.Context, nodes []*node) error {
	if r.opts.DryRun {
		return nil
	}
	if status := r.statusOf(ctx, testimage.Path); status != 0 && status != http.StatusOK {
		r.warn("no pull was tried, since the Atoll in container %s is too old to have the test image; upgrade it, and run this again", r.Container)
		return nil
	}
	name := r.Host + "/" + testimage.Name
	for _, n := range nodes {
		if err := n.crictl(ctx, "pull", name); err != nil {
			return fmt.Errorf("node %s cannot pull through Atoll (%w); %s", n.Name, err, r.remedy(n))
		}
		if err := n.crictl(context.WithoutCancel(ctx), "rmi", name); err != nil {
			return fmt.Errorf("could not remove %s from node %s: %w", name, n.Name, err)
		}
	}
	r.Verified = true
	return nil
}

// remedy says what to do about a node that cannot pull.
func (r *run) remedy(n *node) string {
	if file := n.usersFileFor(r.Host); file != "" {
		return fmt.Sprintf("your %s decides where %s leads, so delete it and run this again", file, r.Host)
	}
	return fmt.Sprintf("see that config_path is %s in %s and in any file that it imports, and that no firewall parts the node from container %s; "+
		"then run docker exec %s systemctl restart containerd, and this again", n.hostsDir(), configFile, r.Container, n.Name)
}

// usersFileFor returns the file of the user's that containerd reads for a host with a port, if there is one.
func (n *node) usersFileFor(host string) string {
	preferred := strings.Replace(host, ":", "_", 1) + "_"
	for _, name := range []string{preferred + "/hosts.toml", host + "/hosts.toml", host} {
		file, there := n.files[name]
		if container, edited := readMark(file); there && (container == "" || edited) {
			return n.hostsDir() + "/" + name
		}
	}
	return ""
}

// statusOf returns the status of Atoll's answer at its published port, or 0 if there is none, as with Docker on another machine.
func (r *run) statusOf(ctx context.Context, path string) int {
	// Not localhost, which on ::1 may be another program.
	request, err := http.NewRequestWithContext(ctx, http.MethodHead, "http://"+strings.Replace(r.Host, "localhost", "127.0.0.1", 1)+path, nil)
	if err != nil {
		return 0
	}
	client := http.Client{Timeout: statusTimeout}
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}
