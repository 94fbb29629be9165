package main

import (
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/registry/maintain"
)

func checkCommand() *cli.Command {
	return &cli.Command{
		Name:  "check",
		Usage: "rehash every blob, and cross-check tags, manifests and indexes",
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "repair", Usage: "set bad blobs aside, and fetch them again where an upstream has them"},
			jsonFlag(),
		},
		Action: runCheck,
	}
}

func runCheck(c *cli.Context) error {
	cfg, err := storeFor(c, 0, 0)
	if err != nil {
		return err
	}
	progress := newProgress(c.App.ErrWriter, progressWords{working: "rehashing"})
	checked, err := control.Check.Call(c.Context, cfg, control.CheckArgs{Repair: c.Bool("repair")}, progress.show)
	progress.close()
	if err != nil {
		return err
	}
	if err := printResult(c, checked, printChecked); err != nil || len(checked.Damage) == 0 {
		return err
	}
	if c.Bool("repair") {
		return fmt.Errorf("%s could not be repaired", plural(len(checked.Damage), "fault"))
	}
	return fmt.Errorf("the store has %s; run atoll check --repair", plural(len(checked.Damage), "fault"))
}

func printChecked(w io.Writer, checked *maintain.Checked) {
	list := func(label string, faults []maintain.Damage) {
		for _, d := range faults {
			line(w, "%s: %s", label, d.Problem)
			if len(d.Affects) > 0 {
				line(w, "  affects %s", strings.Join(d.Affects, ", "))
			}
			if d.Outcome != "" {
				line(w, "  %s", d.Outcome)
			}
		}
	}
	list("repaired", checked.Repaired)
	list("damaged", checked.Damage)
	line(w, "checked %s (%s), %s and %s: %s", plural(checked.Blobs, "blob"), size(checked.Size),
		plural(checked.Manifests, "manifest"), plural(checked.Tags, "tag"), plural(len(checked.Damage), "fault"))
}
