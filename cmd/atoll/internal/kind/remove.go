package kind

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Remove takes away what [Setup] made for a cluster, but for the volume. It also works
// once the cluster has been deleted.
func Remove(ctx context.Context, opts Options) (Result, error) {
	r := newRun(opts)
	err := r.remove(ctx)
	return r.Result, err
}

func (r *run) remove(ctx context.Context) error {
	all, err := listContainers(ctx)
	if err != nil {
		return err
	}
	c, err := chooseCluster(all, r.opts.Cluster)
	if errors.Is(err, errNoCluster) {
		r.warn("the cluster is not there, so only Atoll's container is looked at")
	} else if err != nil {
		return err
	}
	r.Cluster = c.name
	nodes, err := c.readNodes(ctx)
	if err != nil {
		return err
	}
	name, existing, err := findAtoll(all, nodes, r.opts.Container)
	if err != nil {
		return err
	}
	r.Container = name
	if len(nodes) > 0 {
		if err := r.unpublish(ctx, c); err != nil {
			return err
		}
	}
	for _, n := range nodes {
		if err := r.configure(ctx, n, nil); err != nil {
			return err
		}
		if err := r.restoreContainerd(ctx, n); err != nil {
			return err
		}
	}
	if existing == nil {
		return r.pruneImages(ctx, all, "") // one that never came up leaves its image
	}
	users, err := r.otherUsers(ctx, all)
	if err != nil {
		return err
	}
	if len(users) > 0 {
		r.warn("container %s stays, since it also serves cluster %s", name, strings.Join(users, " and "))
		return nil
	}
	if err := r.release(ctx, existing); err != nil {
		return err
	}
	return r.pruneImages(ctx, all, "")
}

// otherUsers returns the other clusters, running or not, whose nodes lead to the container.
func (r *run) otherUsers(ctx context.Context, all []container) (users []string, err error) {
	others := clusters(all)
	delete(others, r.Cluster)
	for _, name := range slices.Sorted(maps.Keys(others)) {
		nodes, err := others[name].readNodes(ctx)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(nodes, func(n *node) bool { return slices.Contains(n.containers(), r.Container) }) {
			users = append(users, name)
		}
	}
	return users, nil
}

// release removes this command's own container, and takes any other off the networks that it was put on.
func (r *run) release(ctx context.Context, c *container) error {
	if c.isManaged() {
		what := fmt.Sprintf("remove container %s, keeping its data in the volume %s", c.Name, volumeOf(c.Name))
		return r.change(what, func() error { return removeContainer(ctx, c.Name) })
	}
	for _, network := range slices.Sorted(maps.Keys(c.NetworkSettings.Networks)) {
		if !slices.Contains(c.NetworkSettings.Networks[network].Aliases, linkMark(c.Name)) {
			continue
		}
		what := fmt.Sprintf("disconnect container %s from the network %s", c.Name, network)
		if err := r.change(what, func() error { return command("network", "disconnect", network, c.Name).do(ctx) }); err != nil {
			return err
		}
	}
	return nil
}
