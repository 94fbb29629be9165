package main

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap"
)

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:      "export",
		Usage:     "write what the config selects, or else the whole store, as a bundle for atoll import",
		ArgsUsage: "FILE",
		Description: "It does not sync. The inventory is what atoll inventory wrote on the receiving side." + examples(
			"atoll sync && atoll export site.tar",
			"atoll export site.tar --sbom site.cdx.json",
			"atoll export site.tar --for site.txt --wanted --sign export.key"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "all", Usage: "take the whole store beside what the config selects"},
			&cli.StringFlag{Name: "for", TakesFile: true, Usage: "leave out what the receiver's `INVENTORY` lists"},
			&cli.BoolFlag{Name: "wanted", Usage: "first fetch what the receiver's clients have missed, within onDemand"},
			&cli.BoolFlag{Name: "strict", Usage: "with --wanted, exit 1 if the bundle lacks any of that"},
			&cli.StringFlag{Name: "part-size", Usage: "write FILE.001, FILE.002 and so on, each within `SIZE`, such as 4GB"},
			&cli.StringFlag{Name: "sign", TakesFile: true, Usage: "sign the bundle with the private `KEY`, a PEM file"},
			&cli.StringFlag{Name: "sbom", TakesFile: true, Usage: "also write a CycloneDX list of the bundle to `FILE`, or - for stdout"},
			&cli.BoolFlag{Name: "dry-run", Usage: "show the contents and the size, fetch nothing, and write nothing but the SBOM"},
			jsonFlag(),
		},
		Action: runExport,
	}
}

func runExport(c *cli.Context) error {
	cfg, err := storeFor(c, 1, 1)
	if err != nil {
		return err
	}
	opts, err := exportOptions(c, cfg)
	if err != nil {
		return err
	}
	if err := checkSBOMFlag(c, cfg, opts); err != nil {
		return err
	}
	progress := newProgress(c.App.ErrWriter, progressWords{working: "copying"})
	exported, err := control.Export.Call(c.Context, cfg, opts, progress.show)
	progress.close()
	if err != nil {
		return orNoFile(c, err, opts.For, opts.SignKey)
	}
	result := exported.Exported
	if len(result.Files) > 0 && !result.DryRun {
		if _, err := os.Stat(result.Files[0].Name); err != nil {
			return fmt.Errorf("the daemon wrote %s, but in a file system of its own; name a folder that both can reach", result.Files[0].Name)
		}
	}
	if opts.SBOM && len(result.Failures) == 0 {
		if err := writeSBOM(c.String("sbom"), c.App.Writer, exported.SBOM); err != nil {
			return err
		}
	}
	if c.String("sbom") == "-" {
		c.App.Writer = c.App.ErrWriter
	}
	if err := printResult(c, result, printExport); err != nil {
		return err
	}
	if len(result.Failures) > 0 {
		return fmt.Errorf("no bundle was written, after %s; atoll sync fetches what is missing, after atoll check --repair if files were lost",
			plural(len(result.Failures), "failure"))
	}
	if unmet := unmetMisses(result); unmet > 0 && c.Bool("strict") {
		return fmt.Errorf("the bundle lacks %s that the receiver wants, and --strict allows none; see to each, or strike its line from the inventory", plural(unmet, "name"))
	}
	return nil
}

func unmetMisses(e *airgap.Exported) (n int) {
	for _, miss := range e.Misses {
		if miss.Outcome == airgap.MissRefused || miss.Outcome == airgap.MissFailed {
			n++
		}
	}
	return n
}

func exportOptions(c *cli.Context, cfg *config.Config) (opts airgap.ExportOptions, err error) {
	opts = airgap.ExportOptions{
		File:    c.Args().First(),
		All:     c.Bool("all"),
		For:     c.String("for"),
		SignKey: c.String("sign"),
		Wanted:  c.Bool("wanted"),
		SBOM:    c.IsSet("sbom"),
		DryRun:  c.Bool("dry-run"),
	}
	switch {
	case opts.File == "" || opts.File == "-" || strings.HasSuffix(opts.File, "/"):
		return opts, misuse(c, "name a file for the bundle, such as site.tar")
	case opts.Wanted && opts.For == "":
		return opts, misuse(c, "--wanted reads the receiver's misses from its inventory, so name that with --for")
	case c.Bool("strict") && !opts.Wanted:
		return opts, misuse(c, "--strict goes with --wanted")
	case c.IsSet("sign") && opts.SignKey == "":
		return opts, misuse(c, "--sign needs the file of a key")
	}
	for _, input := range []string{cfg.File, cfg.Lock, opts.For, opts.SignKey} {
		if sameFile(opts.File, input) {
			return opts, misuse(c, "the bundle would replace %s; give it another name", input)
		}
	}
	if c.IsSet("part-size") {
		bytes, err := humanize.ParseBytes(c.String("part-size"))
		if err != nil || bytes == 0 || bytes > math.MaxInt64 || strings.Contains(c.String("part-size"), ",") { // "1,5GB" would be 15 GB
			return opts, misuse(c, "--part-size %q is not a size; write it like 4GB or 700MiB", c.String("part-size"))
		}
		opts.PartSize = int64(bytes)
	}
	for _, path := range []*string{&opts.File, &opts.For, &opts.SignKey} {
		if *path == "" {
			continue
		}
		*path, err = filepath.Abs(*path)
		if err != nil {
			return opts, err
		}
	}
	return opts, nil
}

func printExport(w io.Writer, e *airgap.Exported) {
	for _, miss := range e.Misses {
		line(w, "%s", strings.TrimSuffix(fmt.Sprintf("wanted %s: %s: %s", miss.Miss, miss.Outcome, miss.Reason), ": "))
	}
	count := map[string]int{}
	for _, content := range e.Contents {
		kind := kindInBundle(content)
		count[kind]++
		if e.DryRun {
			line(w, "%s %s\t%s", kind, content.Name, size(content.Size))
		}
	}
	printProblems(w, &sync.Report{Failures: e.Failures, Warnings: e.Warnings})
	if len(e.Files) == 0 {
		return
	}
	files := e.Files[0].Name
	if n := len(e.Files); n > 1 {
		files += " to " + filepath.Ext(e.Files[n-1].Name)
	}
	var assumed string
	if e.Assumed > 0 {
		assumed = fmt.Sprintf("; the receiver has %d more", e.Assumed)
	}
	if unmet := unmetMisses(e); unmet > 0 {
		line(w, "warning: the bundle lacks %d of the %s that the receiver wants", unmet, plural(len(e.Misses), "name"))
	}
	contents := tally(count["chart"], count["image"], count["file"])
	if n := count["attachment"]; n > 0 {
		contents += ", with " + plural(n, "attachment")
	}
	line(w, "%s %s (%s): %s%s", tense(e.DryRun, "wrote", "would write"), files, size(e.Size), contents, assumed)
}

func kindInBundle(content airgap.Name) string {
	switch {
	case content.Attached:
		return "attachment"
	case content.Chart:
		return "chart"
	case content.File:
		return "file"
	}
	return "image"
}
