package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/distribution/reference"
	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/kind"
)

func kindCommand() *cli.Command {
	return &cli.Command{
		Name:  "kind",
		Usage: "run Atoll beside a kind cluster, and point its nodes at it",
		Description: `Starts Atoll in a container on the cluster's network, or uses the one that runs.
Run it again after a change; the container keeps the port, image and config that a run leaves out.`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "name", EnvVars: []string{"KIND_CLUSTER_NAME"}, Usage: "set up the cluster `CLUSTER` (default: the only one)"},
			&cli.IntFlag{Name: "port", Usage: "publish Atoll on `PORT` of localhost", DefaultText: "5000"},
			&cli.StringFlag{Name: "image", Usage: "run `IMAGE` (default: one made from this binary)"},
			&cli.StringFlag{Name: "container", Usage: "use or make the container `NAME` (default: the one that runs Atoll, else atoll)"},
			&cli.BoolFlag{Name: "dry-run", Usage: "say what would change, and change nothing"},
			&cli.BoolFlag{Name: "remove", Usage: "take away what this command made, but for the data"},
			jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			opts, err := kindOptions(c)
			if err != nil {
				return err
			}
			act := kind.Setup
			if c.Bool("remove") {
				act = kind.Remove
			}
			result, err := act(c.Context, opts)
			return cmp.Or(err, printResult(c, result, func(w io.Writer, result kind.Result) {
				for _, warning := range result.Warnings {
					line(c.App.ErrWriter, "warning: %s", warning)
				}
				printKind(w, result, opts.DryRun, err == nil)
			}))
		},
	}
}

// containerName is a name of Docker's that is also a host's.
var containerName = regexp.MustCompile(`^[a-z0-9]+([_-][a-z0-9]+)*$`)

func kindOptions(c *cli.Context) (opts kind.Options, err error) {
	opts = kind.Options{Cluster: c.String("name"), Container: c.String("container"), Image: c.String("image"), Port: c.Int("port"), DryRun: c.Bool("dry-run")}
	_, badImage := reference.ParseAnyReference(opts.Image)
	switch {
	case c.NArg() > 0:
		return opts, misuse(c, "name the cluster with --name")
	case c.IsSet("port") && (opts.Port < 1 || opts.Port > 65535):
		return opts, misuse(c, "--port takes a number from 1 to 65535")
	case opts.Image != "" && badImage != nil:
		return opts, misuse(c, "--image: %q is not an image's name", opts.Image)
	case opts.Container != "" && (!containerName.MatchString(opts.Container) || opts.Container == "localhost"):
		return opts, misuse(c, "--container: the nodes could not reach a container named %q; use lower-case letters, digits and dashes", opts.Container)
	case c.Bool("remove") && (c.IsSet("port") || c.IsSet("image")):
		return opts, misuse(c, "--remove takes no --port or --image")
	case c.Bool("remove"):
		return opts, nil // whatever state the config is in
	}
	cfg, err := loadConfig(c)
	if err != nil {
		return opts, err
	}
	if cfg.File != "" {
		opts.Config = cfg
	}
	opts.Binary, err = os.Executable()
	return opts, err
}

func printKind(w io.Writer, result kind.Result, dryRun, succeeded bool) {
	fmt.Fprint(w, result.ClusterConfig)
	label := tense(dryRun, "done:", "would")
	for _, change := range result.Changes {
		line(w, "%s %s", label, change)
	}
	if succeeded && len(result.Changes) == 0 {
		line(w, "nothing to change")
	}
	if succeeded && !dryRun && result.Host != "" {
		if result.Verified {
			line(w, "Cluster %s pulls through container %s: each node has pulled a test image.", result.Cluster, result.Container)
		}
		line(w, "  images, on the host and in pod specs:\t%s/NAME", result.Host)
		line(w, "  charts, on the host:\thttp://%s/PATH", result.Host)
		line(w, "  charts, in pods:\thttp://%s/PATH", result.ClusterHost)
	}
}
