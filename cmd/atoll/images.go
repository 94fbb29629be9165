package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

func imagesCommand() *cli.Command {
	return &cli.Command{
		Name:      "images",
		Usage:     "list the images that a chart or a source needs, and why",
		ArgsUsage: "CHART|PATH",
		Description: chartHelp + "\nAn archive or a folder needs no config and no network.\n" + pathHelp + examples(
			"atoll images ./mychart -f prod.yaml",
			"atoll images oci://ghcr.io/stefanprodan/charts/podinfo --version 6.9.0",
			"helmfile template | atoll images -"),
		Flags:  append(targetFlags(), jsonFlag()),
		Action: runImages,
	}
}

func runImages(c *cli.Context) error {
	if err := expectArgs(c, 1, 1); err != nil {
		return err
	}
	target, err := readTarget(c)
	if err != nil {
		return err
	}
	list, err := listImages(c, target)
	if err != nil {
		return err
	}
	if err := wrongPath(c, list.Failures); err != nil {
		return err
	}
	problems := &sync.Report{Warnings: list.Warnings, Failures: list.Failures}
	printProblems(c.App.ErrWriter, problems)
	if len(list.Images) == 0 {
		line(c.App.ErrWriter, "no images were found in %s", c.Args().First())
	}
	err = printResult(c, list.Images, func(w io.Writer, images []mirror.FoundImage) {
		for _, image := range images {
			line(w, "%s\t%s\t%s", image.Image, image.Kind, markGuessed(image.From, image.Guessed))
		}
	})
	return cmp.Or(err, failureOf(problems, "the list is not complete: %s"))
}

// markGuessed puts the mark before an image's place, so that the columns before it stay as scripts know them.
func markGuessed(from string, guessed bool) string {
	if guessed {
		return "guessed from " + from
	}
	return from
}

// listImages needs the config and the upstreams for a local chart only if that installs others.
func listImages(c *cli.Context, target sync.Target) (*sync.ImageList, error) {
	if target.Archive != nil {
		found, err := mirror.Discover(c.Context, target.Archive, target.Rendering)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", target.Chart, err)
		}
		if len(found.Installs) == 0 {
			notes := report.NewCollector(nil)
			for _, warning := range found.Problems() {
				notes.Warn(target.Chart, warning)
			}
			return &sync.ImageList{Images: found.Images, Warnings: notes.Report().Warnings}, nil
		}
	}
	cfg, err := loadConfig(c)
	if err != nil {
		return nil, err
	}
	return control.Images.Call(c.Context, cfg, target, nil)
}
