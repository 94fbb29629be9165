package main

import (
	"fmt"
	"io"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/heap"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

func syncCommand() *cli.Command {
	return &cli.Command{
		Name:  "sync",
		Usage: "store what the config selects, once",
		Description: "One failure does not stop the rest. A sync only adds: what the config no longer selects stays until gc takes it." + examples(
			"echo 'sources: [./gitops]' > atoll.yaml && atoll sync",
			"atoll sync --dry-run"),
		Flags: []cli.Flag{
			&cli.BoolFlag{Name: "dry-run", Usage: "show what would be fetched, and store nothing"},
			&cli.StringFlag{Name: "lock", TakesFile: true, Usage: "take exactly what the lock `FILE` pins"},
			&cli.BoolFlag{Name: "all-signatures", Usage: "ask for every image's signatures now, also at hosts that have had none"},
			jsonFlag(),
		},
		Action: runSync,
	}
}

func runSync(c *cli.Context) error {
	heap.Tighten()
	cfg, err := configFor(c, 0, 0)
	if err != nil {
		return err
	}
	if cfg.File == "" && c.String("lock") == "" {
		return misuse(c, "there is no atoll.yaml here to sync; list your sources, or charts and images, in one, or name a config with --config")
	}
	args := control.SyncArgs{AllSignatures: c.Bool("all-signatures")}
	if lock := c.String("lock"); lock != "" {
		args.Lock, err = filepath.Abs(lock)
		if err != nil {
			return err
		}
	}
	op := control.Sync
	words := progressWords{working: "fetching", new: "stored", unchanged: "up to date"}
	if c.Bool("dry-run") {
		op = control.Preview
		words = progressWords{}
	}
	progress := newProgress(c.App.ErrWriter, words)
	report, err := op.Call(c.Context, cfg, args, progress.show)
	progress.close()
	if err != nil {
		return err
	}
	rest := warnOfUnrecorded(c, report)
	if err := printResult(c, report, func(w io.Writer, _ *sync.Report) { printSync(w, rest) }); err != nil {
		return err
	}
	return thenPush(c, cfg, failureOf(report, "the sync has %s"))
}

func printSync(w io.Writer, synced *sync.Report) {
	var fetched int64
	count := func(result report.Result, subject string) {
		if result.New {
			fetched += result.Fetched
			if synced.DryRun {
				line(w, "would store %s (%s)", subject, size(result.Fetched))
			}
		}
	}
	for _, chart := range synced.Charts {
		count(chart.Result, fmt.Sprintf("chart %s %s", chart.Stored, chart.Version))
	}
	for _, image := range synced.Images {
		count(image.Result, "image "+image.Image)
	}
	for _, file := range synced.Files {
		count(file.Result, report.FileSubject(file.URL))
	}
	printProblems(w, synced)
	for _, q := range synced.Quotas {
		line(w, "note: %s", q)
	}
	if len(synced.Deferred) > 0 {
		line(w, "note: to save pulls, a later sync gets the other platforms' manifests of %s; only ctr pull needs them", plural(len(synced.Deferred), "image"))
	}
	line(w, "%s, %s %s", countsOf(synced), size(fetched), tense(synced.DryRun, "fetched", "to fetch"))
}

// countsOf says how much a sync or an import has taken, and how much of that is new.
func countsOf(r *sync.Report) string {
	counts := countNew(r.Charts, "chart") + ", " + countNew(r.Images, "image")
	if len(r.Files) > 0 {
		counts += ", " + countNew(r.Files, "file")
	}
	return counts
}

func countNew[T interface{ IsNew() bool }](items []T, noun string) string {
	var n int
	for _, item := range items {
		if item.IsNew() {
			n++
		}
	}
	return fmt.Sprintf("%s (%d new)", plural(len(items), noun), n)
}

// tally names files only where there are some.
func tally(charts, images, files int) string {
	if files == 0 {
		return plural(charts, "chart") + " and " + plural(images, "image")
	}
	return plural(charts, "chart") + ", " + plural(images, "image") + " and " + plural(files, "file")
}
