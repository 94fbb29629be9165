package main

import (
	"io"
	"math"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/sync"
)

func removeCommand() *cli.Command {
	return &cli.Command{
		Name:      "remove",
		Usage:     "stop serving versions of charts, images and files, such as those that an upgrade has left behind",
		ArgsUsage: "NAME:VERSION...",
		Description: `NAME is as atoll status shows it, or its end. An image has :TAG or @DIGEST behind it. A file is named by its URL.
What the config selects, or another chart needs, is refused. atoll gc then frees the space.` + examples(
			"atoll remove kube-prometheus-stack:88.5.3 --recursive --dry-run",
			"atoll remove docker.io/library/nginx:1.26"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "recursive", Aliases: []string{"r"}, Usage: "also remove the dependencies and images that no other chart needs"},
			&cli.BoolFlag{Name: "dry-run", Usage: "show what would be removed, and remove nothing"},
			jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			cfg, err := storeFor(c, 1, math.MaxInt)
			if err != nil {
				return err
			}
			opts := sync.RemoveOptions{Names: c.Args().Slice(), Recursive: c.Bool("recursive"), DryRun: c.Bool("dry-run")}
			removed, err := control.Remove.Call(c.Context, cfg, opts, nil)
			if err != nil {
				return err
			}
			return printResult(c, removed, printRemoved)
		},
	}
}

func printRemoved(w io.Writer, removed *maintain.Removed) {
	took := tense(removed.DryRun, "removed", "would remove")
	kept := tense(removed.DryRun, "kept", "would keep")
	left := tense(removed.DryRun, "left", "would leave")
	for _, name := range removed.Names {
		line(w, "%s %s", took, name)
	}
	for _, name := range removed.Unneeded {
		line(w, "%s %s, which no other chart needs", kept, name)
	}
	line(w, "%s %s to atoll gc, which spares what was written within gc.grace", left, size(removed.Size))
}
