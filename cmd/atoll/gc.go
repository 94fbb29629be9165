package main

import (
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/registry/maintain"
)

func gcCommand() *cli.Command {
	return &cli.Command{
		Name:  "gc",
		Usage: "reclaim the space of deleted and unused content, by the config's gc key",
		Description: `Old versions go only with gc.keep, gc.unusedFor or gc.maxSize in the config. Of those, only
gc.keep takes what was pushed or imported.`,
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "dry-run", Usage: "show what would be removed and why, and remove nothing"},
			jsonFlag(),
		},
		Action: func(c *cli.Context) error {
			cfg, err := storeFor(c, 0, 0)
			if err != nil {
				return err
			}
			collected, err := control.GC.Call(c.Context, cfg, control.GCArgs{DryRun: c.Bool("dry-run")}, nil)
			if err != nil {
				return err
			}
			for _, warning := range collected.Warnings {
				line(c.App.ErrWriter, "warning: %s", warning)
			}
			if limit := cfg.GC.MaxSize; limit > 0 && collected.Size > limit {
				line(c.App.ErrWriter, "warning: %s is more than maxSize, %s; the rest is selected by the config, pushed, or within the grace period",
					size(collected.Size), size(limit))
			}
			return printResult(c, collected, printCollected)
		},
	}
}

func printCollected(w io.Writer, collected *maintain.Collected) {
	evicted := tense(collected.DryRun, "evicted", "would evict")
	removed := tense(collected.DryRun, "removed", "would remove")
	for _, e := range collected.Evicted {
		line(w, "%s %s (%s)", evicted, strings.Join(e.Names, ", "), e.Reason)
	}
	line(w, "%s %s and %s, %s in all, leaving %s",
		removed, plural(collected.Blobs, "blob"), plural(collected.Uploads, "abandoned upload"), size(collected.Freed), size(collected.Size))
}
