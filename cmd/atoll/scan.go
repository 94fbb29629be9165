package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

func scanCommand() *cli.Command {
	return &cli.Command{
		Name:      "scan",
		Usage:     "list the charts and images that the sources name, with no network and no store",
		ArgsUsage: "[PATH]",
		Description: pathHelp + "\nWith none, the config's sources and local charts are read." + examples(
			"atoll scan ./gitops/clusters/prod",
			"atoll scan . --var DOMAIN=corp.example --skip '**/lab/**'",
			"kubectl get pods -A -o yaml | atoll scan -"),
		Flags: append(pathFlags(), kubeVersionFlag(),
			&cli.BoolFlag{Name: "strict", Usage: "fail if anything is unresolved"},
			jsonFlag()),
		Action: runScan,
	}
}

func runScan(c *cli.Context) error {
	cfg, err := configFor(c, 0, 1)
	if err != nil {
		return err
	}
	var path *sync.Path
	switch flag := firstSet(c, append(pathFlags(), kubeVersionFlag())); {
	case c.NArg() > 0:
		path, err = readPath(c)
	case flag != "":
		err = misuse(c, "flags such as --%s are for one path, so name it", flag)
	case len(cfg.Sources)+len(cfg.LocalCharts) == 0:
		err = misuse(c, "the config has no sources; add one, or name a path, like atoll scan .")
	}
	if err != nil {
		return err
	}
	scanned, err := sync.Scan(c.Context, cfg, path)
	if err != nil {
		return err
	}
	if err := printResult(c, scanned, printScanned); err != nil {
		return err
	}
	if n := len(scanned.Unresolved); n > 0 && c.Bool("strict") {
		return fmt.Errorf("%d unresolved, and --strict allows none", n)
	}
	return nil
}

func printScanned(w io.Writer, s *sync.Scanned) {
	charts := map[string]bool{}
	for _, chart := range s.Charts {
		version := strings.TrimSpace(chart.Versions + " " + chart.Digest.String())
		name := fmt.Sprintf("%s/%s %s", chart.Repo, chart.Name, cmp.Or(version, "(newest)"))
		charts[name] = true
		line(w, "chart\t%s\t%s", name, markGuessed(chart.From, chart.Guessed))
	}
	images := map[string]bool{}
	for _, image := range s.Images {
		name := strings.TrimSpace(image.Image + " " + image.Versions)
		images[name] = true
		line(w, "image\t%s\t%s", name, markGuessed(image.From, image.Guessed))
	}
	for _, file := range s.Files {
		line(w, "file\t%s\t%s", file.URL, file.From)
	}
	var warnings []report.Problem
	for _, warning := range s.Warnings {
		warnings = append(warnings, report.Problem{Subject: warning.From, Message: warning.Message})
	}
	printWarnings(w, warnings)
	for _, unresolved := range s.Unresolved {
		line(w, "unresolved: %s: %s", unresolved.From, unresolved.Message)
	}
	line(w, "%s and %s; %d unresolved, %s%s", plural(len(charts), "chart"), plural(len(images), "image"),
		len(s.Unresolved), plural(len(s.Warnings), "warning"), excusedCount(len(s.Excused)))
}
