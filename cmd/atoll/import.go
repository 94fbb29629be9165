package main

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/sync/airgap"
)

func importCommand() *cli.Command {
	return &cli.Command{
		Name:      "import",
		Usage:     "verify a bundle or an archive, and serve what it holds",
		ArgsUsage: "FILE",
		Description: "FILE is a bundle or its first part, a chart's archive, a folder of those such as ChartMuseum's\n" +
			"storage, or a tar or a folder from docker save, ctr export, skopeo, oras, cosign save, hauler or\n" +
			"rules_oci. A tar may be compressed." + examples(
			"atoll import site.tar && atoll verify",
			"atoll import site.tar --dry-run",
			"atoll import image.tar --name team/app:1.0"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "name", Usage: "serve a folder of charts, or images that the file does not name, under `REPOSITORY[:TAG]`"},
			&cli.BoolFlag{Name: "force", Usage: "move tags even if the file may be older than what they point at"},
			&cli.BoolFlag{Name: "dry-run", Usage: "show the signer, the contents, what would change and what would still be missing, and write nothing"},
			&cli.BoolFlag{Name: "abandon", Usage: "take no FILE, and give up the imports that verify calls unfinished"},
			jsonFlag(),
		},
		Action: runImport,
	}
}

func runAbandon(c *cli.Context) error {
	cfg, err := storeFor(c, 0, 0)
	if err != nil {
		return err
	}
	files, err := control.Abandon.Call(c.Context, cfg, struct{}{}, nil)
	if err != nil {
		return err
	}
	return printResult(c, abandoned{files}, func(w io.Writer, result abandoned) {
		for _, file := range result.Files {
			line(w, "gave up the import of %s; what it had served stays", file)
		}
		if len(result.Files) == 0 {
			line(w, "no import is unfinished")
		}
	})
}

type abandoned struct {
	Files []string `json:"abandoned"`
}

func runImport(c *cli.Context) error {
	if c.Bool("abandon") && c.Bool("dry-run") {
		return misuse(c, "--abandon has no dry run; atoll status lists the imports that it would give up")
	}
	if c.Bool("abandon") {
		return runAbandon(c)
	}
	if c.NArg() > 1 || strings.HasSuffix(c.Args().First(), ".sha256") {
		return misuse(c, "import takes one file; of a bundle in parts, name only the one that ends in .001")
	}
	cfg, err := configFor(c, 1, 1)
	if err != nil {
		return err
	}
	newStore := inWrongFolder(cfg)
	opts := airgap.ImportOptions{Name: c.String("name"), Force: c.Bool("force")}
	opts.File, err = filepath.Abs(c.Args().First())
	if err != nil {
		return err
	}
	if c.Bool("dry-run") {
		return runReview(c, cfg, opts)
	}
	progress := newProgress(c.App.ErrWriter, progressWords{working: "reading", new: "imported", unchanged: "already had"})
	result, err := control.Import.Call(c.Context, cfg, opts, progress.show)
	progress.close()
	if err != nil {
		return orNoFile(c, err, opts.File)
	}
	if newStore {
		line(c.App.ErrWriter, "warning: there is no atoll.yaml here, so this made a new store, %s; for another, name its config with --config", cfg.Data)
	}
	if err := printResult(c, result, printImport); err != nil {
		return err
	}
	return thenPush(c, cfg, failureOf(&result.Report, "the import has %s, and only the rest is served"))
}

func printImport(w io.Writer, result *airgap.Imported) {
	for _, tag := range result.Moved {
		line(w, "moved %s from %s to %s", tag.Name, tag.From, tag.To)
	}
	printProblems(w, &result.Report)
	line(w, "%s, %s stored", countsOf(&result.Report), size(result.Stored))
}
