package kind

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	// criTime is for the CRI, which containerd 1.6 is still loading when it tells systemd that it is ready.
	criTime = 10 * time.Second
	criPoll = 500 * time.Millisecond
)

// reconfiguration is a change to a node's containerd, which happens whole or not at all.
type reconfiguration struct {
	node  *node
	steps []string
	edits []edit
}

// edit changes a file. One with no content is not there.
type edit struct {
	file, before, after string
	mode                fs.FileMode
}

func (c *reconfiguration) add(step string, edits ...edit) {
	c.steps = append(c.steps, step)
	c.edits = append(c.edits, edits...)
}

func (r *run) reconfigure(ctx context.Context, c *reconfiguration) error {
	if len(c.edits) == 0 {
		return nil
	}
	what := fmt.Sprintf("%s on node %s, and restart its containerd", strings.Join(c.steps, " and "), c.node.Name)
	return r.change(what, func() error {
		err := c.apply(ctx)
		if err == nil {
			return nil
		}
		if undoErr := c.undo(context.WithoutCancel(ctx)); undoErr != nil {
			return fmt.Errorf("%w; the node did not come back as it was either: %w; see why with docker exec %s journalctl --unit containerd", err, undoErr, c.node.Name)
		}
		return fmt.Errorf("%w; the node is as it was", err)
	})
}

func (c *reconfiguration) apply(ctx context.Context) error {
	for _, e := range c.edits {
		if err := c.node.put(ctx, e.file, e.after, e.mode); err != nil {
			return err
		}
	}
	return c.node.restartContainerd(ctx)
}

func (c *reconfiguration) undo(ctx context.Context) error {
	for _, e := range slices.Backward(c.edits) {
		if err := c.node.put(ctx, e.file, e.before, e.mode); err != nil {
			return err
		}
	}
	return c.node.restartContainerd(ctx)
}

// restartContainerd leaves the pods running, since kind's unit has KillMode=process. It then asks the
// CRI, since containerd starts without it if it refuses that part of the config.
func (n *node) restartContainerd(ctx context.Context) error {
	if err := n.sh("systemctl daemon-reload && systemctl restart containerd").do(ctx); err != nil {
		return err
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, n.crictl(ctx, "imagefsinfo")
	}, backoff.WithBackOff(backoff.NewConstantBackOff(criPoll)), backoff.WithMaxElapsedTime(criTime))
	if err != nil {
		return fmt.Errorf("containerd runs without its CRI, as it does if an imported file has registry.mirrors (%w)", err)
	}
	return nil
}
