package kind

import (
	"context"
	"fmt"

	"github.com/atoll/atoll/cmd/atoll/internal/image"
	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/config"
)

// Options are the user's choices. Where one is left out, a container that is there keeps what it has.
//
// To return to the defaults, remove the container. The data stays in its volume.
type Options struct {
	Cluster   string // may be left out if there is only one
	Container string
	Image     string // by default it is made from Binary
	Port      int    // on the host's loopback
	Config    *config.Config

	Binary string // the path of the running program
	DryRun bool
}

// Result says what was done, or in a dry run what would be.
type Result struct {
	Cluster   string `json:"cluster"`
	Container string `json:"container"`

	Host        string `json:"host,omitempty"`        // for the host's clients, and in pod specs
	ClusterHost string `json:"clusterHost,omitempty"` // for programs in pods

	Changes  []string `json:"changes"`
	Warnings []string `json:"warnings"`

	// Verified means that every node has pulled an image through Atoll.
	Verified bool `json:"verified"`

	// ClusterConfig is set if a node cannot be given a config_path, and makes a cluster whose nodes have it.
	ClusterConfig string `json:"clusterConfig,omitempty"`
}

// run is one call of Setup or Remove.
type run struct {
	Result
	opts Options
}

func newRun(opts Options) *run {
	return &run{opts: opts, Result: Result{Changes: []string{}, Warnings: []string{}}}
}

// change is the only way in which anything is changed, so that a dry run cannot.
func (r *run) change(what string, do func() error) error {
	if !r.opts.DryRun {
		if err := do(); err != nil {
			return fmt.Errorf("could not %s: %w", what, err)
		}
	}
	r.Changes = append(r.Changes, what)
	return nil
}

func (r *run) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// Setup brings a cluster and its Atoll in line with opts. With an error, the result says how far it came.
func Setup(ctx context.Context, opts Options) (Result, error) {
	r := newRun(opts)
	err := r.setup(ctx)
	return r.Result, err
}

func (r *run) setup(ctx context.Context) error {
	all, err := listContainers(ctx)
	if err != nil {
		return err
	}
	c, err := chooseCluster(all, r.opts.Cluster)
	if err != nil {
		return err
	}
	r.Cluster = c.name
	nodes, err := c.readNodes(ctx)
	if err != nil {
		return err
	}
	var existing *container
	r.Container, existing, err = findAtoll(all, nodes, r.opts.Container)
	if err != nil {
		return err
	}
	r.ClusterHost = r.Container + ":" + image.Port
	plans, err := r.planRepairs(ctx, nodes)
	if err != nil {
		return err
	}
	published, err := c.readHosting(ctx)
	if err != nil {
		return err
	}

	site, err := r.ensureAtoll(ctx, all, existing, c.network())
	if err != nil {
		return err
	}
	if err := r.configureNodes(ctx, plans, site); err != nil {
		return err
	}
	if err := r.testPull(ctx, nodes); err != nil {
		return err
	}
	return r.publish(ctx, c, published)
}

// ensureAtoll sees to it that an Atoll runs on the network, and describes it.
func (r *run) ensureAtoll(ctx context.Context, all []container, existing *container, network string) (setup.Site, error) {
	if existing != nil && !existing.isManaged() {
		return r.adopt(ctx, existing, network)
	}
	return r.ensureManaged(ctx, all, existing, network)
}

// configureNodes repairs each node first, so that one whose containerd does not come back gets no files.
func (r *run) configureNodes(ctx context.Context, plans []*reconfiguration, site setup.Site) error {
	files, err := r.hostsFiles(site)
	if err != nil {
		return err
	}
	for _, plan := range plans {
		if err := r.repairContainerd(ctx, plan); err != nil {
			return err
		}
		if err := r.configure(ctx, plan.node, files); err != nil {
			return err
		}
	}
	return nil
}
