package kind

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// maxOutput bounds what is read from one command, such as a node's config folder.
const maxOutput = 32 << 20

// call is a run of the docker command.
type call struct {
	args  []string
	stdin io.Reader
	env   []string // added to the environment

	// logs is for a program that logs to stderr, and so has its error in the last line.
	logs bool
}

func docker(ctx context.Context, args ...string) ([]byte, error) { return call{args: args}.run(ctx) }

func (c call) run(ctx context.Context) ([]byte, error) {
	var stdout, stderr boundedBuffer
	cmd := exec.CommandContext(ctx, "docker", c.args...)
	cmd.Stdin = c.stdin
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.Env = append(os.Environ(), c.env...)
	err := cmd.Run()
	if output := strings.TrimSpace(string(stderr.content)); err != nil && output != "" {
		if c.logs {
			output = output[strings.LastIndexByte(output, '\n')+1:]
		}
		err = errors.New(strings.TrimSuffix(output, "."))
	}
	err = cmp.Or(ctx.Err(), stdout.err, err)
	if err != nil {
		return nil, fmt.Errorf("docker %s: %w", c.args[0], err)
	}
	return stdout.content, nil
}

// do is run for a command whose output is of no use.
func (c call) do(ctx context.Context) error {
	_, err := c.run(ctx)
	return err
}

func command(args ...string) call { return call{args: args} }

type boundedBuffer struct {
	content []byte
	err     error
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if len(b.content)+len(p) > maxOutput {
		b.err = fmt.Errorf("it printed more than the limit of %d MiB", maxOutput>>20)
		return 0, b.err
	}
	b.content = append(b.content, p...)
	return len(p), nil
}

// container is the part of docker inspect's answer that matters here.
type container struct {
	Name         string
	Image        string // its ID
	RestartCount int
	State        struct{ Running, Restarting bool }
	Config       struct {
		Image  string // as it was named
		Env    []string
		Labels map[string]string
	}
	NetworkSettings struct {
		Ports    map[string][]struct{ HostPort string }
		Networks map[string]struct{ Aliases []string }
	}
}

func (c *container) running() bool { return c.State.Running && !c.State.Restarting }

func (c *container) getenv(name string) string { return getenv(c.Config.Env, name) }

func getenv(variables []string, name string) string {
	for _, setting := range variables {
		if value, ok := strings.CutPrefix(setting, name+"="); ok {
			return value
		}
	}
	return ""
}

// listContainers returns every container, running or not, in the order of their names.
func listContainers(ctx context.Context) ([]container, error) {
	ids, err := docker(ctx, "ps", "--all", "--quiet")
	if errors.Is(err, exec.ErrNotFound) {
		return nil, errors.New("there is no docker command on PATH; install Docker, or for another runtime see atoll setup containerd")
	} else if err != nil {
		return nil, fmt.Errorf("docker does not answer (%w); start it, and check that docker ps works for this user", err)
	}
	if len(ids) == 0 {
		return nil, nil
	}
	return inspect(ctx, strings.Fields(string(ids))...)
}

func inspect(ctx context.Context, names ...string) (containers []container, err error) {
	answer, err := docker(ctx, append([]string{"container", "inspect"}, names...)...)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(answer, &containers); err != nil {
		return nil, fmt.Errorf("docker inspect: %w", err)
	}
	for i := range containers {
		containers[i].Name = strings.TrimPrefix(containers[i].Name, "/")
	}
	slices.SortFunc(containers, func(a, b container) int { return strings.Compare(a.Name, b.Name) })
	return containers, nil
}

// imageID returns "" for an image that Docker does not have.
func imageID(ctx context.Context, name string) string {
	id, _ := docker(ctx, "image", "inspect", "--format", "{{.Id}}", name)
	return strings.TrimSpace(string(id))
}

// readFile returns "" for a file that is not there.
func readFile(ctx context.Context, container, file string) (string, error) {
	files, err := readFolder(ctx, container, file)
	return files[""], err
}

// readFolder returns the files below a folder of a container, which need not run. A link
// has no content, and a folder that is not there has no files.
func readFolder(ctx context.Context, container, dir string) (map[string]string, error) {
	files := map[string]string{}
	archive, err := docker(ctx, "cp", "--follow-link", container+":"+dir, "-")
	if err != nil {
		// Docker 23 changed the words, and there is no code.
		if text := err.Error(); strings.Contains(text, "Could not find the file") || strings.Contains(text, "No such container:path") {
			return files, nil
		}
		return nil, fmt.Errorf("reading %s of %s: %w", dir, container, err)
	}
	for entries := tar.NewReader(bytes.NewReader(archive)); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		content, readErr := io.ReadAll(entries)
		err = cmp.Or(err, readErr)
		if err != nil {
			return nil, fmt.Errorf("reading %s of %s: %w", dir, container, err)
		}
		if _, name, _ := strings.Cut(header.Name, "/"); header.Typeflag != tar.TypeDir {
			files[name] = string(content)
		}
	}
}
