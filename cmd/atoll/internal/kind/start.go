package kind

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/atoll/atoll/cmd/atoll/internal/image"
)

const (
	startTime = 2 * time.Minute
	startPoll = 100 * time.Millisecond
)

// start returns once the container is ready. One that does not come up is removed.
func (c managedContainer) start(ctx context.Context) (err error) {
	label, err := json.Marshal(c)
	if err != nil {
		return err
	}
	args := []string{
		"create", "--name", c.name, "--label", managedLabel + "=" + string(label), "--restart", "unless-stopped",
		"--network", c.networks[0], "--publish", fmt.Sprintf("127.0.0.1:%d:%s", c.Port, image.Port),
		"--env", fmt.Sprintf("ATOLL_ADDRESSES=http://localhost:%d,http://%s:%s", c.Port, c.name, image.Port),
		"--env", "ATOLL_LISTEN=:" + image.Port, "--env", "ATOLL_DATA=" + image.DataDir,
		"--mount", mount("type=volume", "source="+volumeOf(c.name), "target="+image.DataDir),
		"--read-only", "--tmpfs", "/tmp", "--cap-drop", "ALL", "--security-opt", "no-new-privileges",
	}
	args = append(args, c.configFlags()...)
	if c.proxyIsOnHost() {
		args = append(args, "--add-host", dockerHost+":host-gateway")
	}
	for _, name := range c.Variables {
		args = append(args, "--env", name) // docker takes the value from its environment, out of sight of ps
	}
	if err := (call{args: append(args, c.runs), env: c.env}).do(ctx); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = command("rm", "--force", c.name).do(context.WithoutCancel(ctx)) // the next run would replace it
		}
	}()
	for _, network := range c.networks[1:] {
		if err := command("network", "connect", network, c.name).do(ctx); err != nil {
			return err
		}
	}
	if err := command("start", c.name).do(ctx); err != nil {
		return err
	}
	return c.await(ctx)
}

func (c managedContainer) configFlags() []string {
	if c.Config == "" {
		return nil
	}
	return []string{
		// The folder, since a mounted file goes stale when an editor replaces it.
		"--mount", mount("type=bind", "source="+filepath.Dir(c.Config), "target="+image.ConfigDir, "readonly"),
		"--env", "ATOLL_CONFIG=" + path.Join(image.ConfigDir, filepath.Base(c.Config)),
	}
}

// checkConfig has the image read the config. With no ATOLL_LISTEN, that is the first thing
// that atoll health does. Any other failure is left for start to find.
func (c managedContainer) checkConfig(ctx context.Context) error {
	const exitBadConfig = 2
	args := slices.Concat([]string{"run", "--rm", "--network", "none", "--env", "ATOLL_LISTEN="}, c.configFlags(), []string{c.runs, "health"})
	output, err := exec.CommandContext(ctx, "docker", args...).CombinedOutput()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == exitBadConfig {
		return c.exitError(output)
	}
	return nil
}

// mount spells the value of --mount, which is a line of CSV.
func mount(fields ...string) string {
	var line strings.Builder
	_ = csv.NewWriter(&line).WriteAll([][]string{fields}) // a Builder takes every write
	return strings.TrimSuffix(line.String(), "\n")
}

func (c managedContainer) await(ctx context.Context) error {
	_, err := backoff.Retry(ctx, func() ([]byte, error) {
		ready, err := docker(ctx, "exec", c.name, "atoll", "health")
		if err == nil {
			return ready, nil
		}
		if now, _ := inspect(ctx, c.name); len(now) == 1 && (!now[0].running() || now[0].RestartCount > 0) {
			return nil, backoff.Permanent(c.whyEnded(ctx))
		}
		return nil, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(startPoll)), backoff.WithMaxElapsedTime(startTime))
	return err
}

func (c managedContainer) whyEnded(ctx context.Context) error {
	lastLine, _ := exec.CommandContext(ctx, "docker", "logs", "--tail", "1", c.name).CombinedOutput() // or docker's own error
	return c.exitError(lastLine)
}

func (c managedContainer) exitError(output []byte) error {
	err := fmt.Errorf("it ended, saying %q", strings.TrimSpace(string(output)))
	if c.Config == "" {
		return err
	}
	return fmt.Errorf("%w; it sees only %s, at %s, so keep the config's files there, by relative paths, and let user %d read them",
		err, filepath.Dir(c.Config), image.ConfigDir, image.User)
}

// removeContainer lets Atoll finish its requests first. A named volume stays.
func removeContainer(ctx context.Context, name string) error {
	if err := command("stop", name).do(ctx); err != nil {
		return err
	}
	return command("rm", name).do(ctx)
}
