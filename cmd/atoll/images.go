package main

import (
	"fmt"
	"io"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync"
)

func imagesCommand() *cli.Command {
	return &cli.Command{
		Name:      "images",
		Usage:     "list the images that a chart needs, and why",
		ArgsUsage: "CHART",
		Description: chartHelp + "\nAn archive or a folder needs no config and no network." + examples(
			"atoll images ./mychart -f prod.yaml",
			"atoll images oci://ghcr.io/stefanprodan/charts/podinfo --version 6.9.0"),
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
	found, err := discover(c, target)
	if err != nil {
		return err
	}
	for _, warning := range found.Warnings {
		line(c.App.ErrWriter, "warning: %s", warning)
	}
	return printResult(c, found.Images, func(w io.Writer, images []mirror.FoundImage) {
		for _, image := range images {
			line(w, "%s\t%s\t%s", image.Image, image.Kind, image.From)
		}
	})
}

func discover(c *cli.Context, target sync.Target) (found mirror.Discovery, err error) {
	if target.Archive != nil {
		if found, err = mirror.Discover(c.Context, target.Archive, target.Rendering); err != nil {
			err = fmt.Errorf("%s: %w", target.Chart, err)
		}
		return found, err
	}
	cfg, err := loadConfig(c)
	if err != nil {
		return found, err
	}
	return control.Images.Call(c.Context, cfg, target, nil)
}
