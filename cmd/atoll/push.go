package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/airgap/push"
	"github.com/atoll/atoll/sync/report"
)

var pushWords = progressWords{working: "copying", new: "pushed"}

func pushCommand() *cli.Command {
	return &cli.Command{
		Name:      "push",
		Usage:     "fill another registry from the store or from a bundle",
		ArgsUsage: "oci://HOST/PATH",
		Description: "Each chart and image goes to HOST/PATH/ and its name at Atoll, with its signatures. Nothing there is deleted.\n" +
			"The login is that of HOST under upstreams, or else your Docker or Helm login." + examples(
			"atoll push oci://harbor.corp/mirror",
			"atoll push oci://localhost:5001/mirror --plain-http --from site.tar"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "from", TakesFile: true, Usage: "push what `BUNDLE` holds, with no store"},
			&cli.BoolFlag{Name: "dry-run", Usage: "show what would be pushed, and write nothing"},
			&cli.BoolFlag{Name: "force", Usage: "move tags even if the bundle may be older than what they point at"},
			plainHTTPFlag("talk to the registry with no TLS"),
			&cli.StringFlag{Name: "ca-file", TakesFile: true, Usage: "also trust the CA in `FILE` for the registry"},
			jsonFlag(),
		},
		Action: runPush,
	}
}

func plainHTTPFlag(usage string) cli.Flag {
	return &cli.BoolFlag{Name: "plain-http", Usage: usage}
}

func runPush(c *cli.Context) error {
	if err := expectArgs(c, 1, 1); err != nil {
		return err
	}
	opts, err := readPushOptions(c)
	if err != nil {
		return err
	}
	words := pushWords
	if opts.DryRun {
		words.new = ""
	}
	progress := newProgress(c.App.ErrWriter, words)
	opts.Progress = progress.show
	pushFrom := pushStore
	if c.IsSet("from") {
		pushFrom = pushBundle
	}
	result, err := pushFrom(c, opts)
	progress.close()
	if err != nil {
		return err
	}
	if err := printResult(c, result, printPush); err != nil {
		return err
	}
	return failureOf(&result.Report, "the push has %s")
}

func readPushOptions(c *cli.Context) (opts push.Options, err error) {
	opts = push.Options{DryRun: c.Bool("dry-run"), Force: c.Bool("force"), PlainHTTP: c.Bool("plain-http")}
	opts.To, err = config.ParseDestination(c.Args().First())
	if err != nil {
		return opts, misuse(c, "%v", err)
	}
	opts.CAFile, err = readCAFile(c)
	return opts, err
}

// readCAFile returns the absolute path of a file with certificates, or "" if the flag is not set.
func readCAFile(c *cli.Context) (string, error) {
	if given, err := readLogin(c); given.ca == nil || err != nil {
		return "", err
	}
	return filepath.Abs(c.String("ca-file"))
}

func pushStore(c *cli.Context, opts push.Options) (*push.Result, error) {
	cfg, err := storeFor(c, 1, 1)
	if err != nil {
		return nil, err
	}
	return control.Push.Call(c.Context, cfg, opts, opts.Progress)
}

// pushBundle runs here even beside a daemon, since it needs no store.
func pushBundle(c *cli.Context, opts push.Options) (*push.Result, error) {
	file := c.String("from")
	if file == "" {
		return nil, misuse(c, "--from is empty")
	}
	cfg, err := loadConfig(c)
	if err != nil {
		return nil, err
	}
	opts.UserAgent = transparent.PushAgent()
	result, err := push.Bundle(c.Context, cfg, file, opts)
	return result, orNoFile(c, err, file)
}

func printPush(w io.Writer, result *push.Result) {
	moved := tense(result.DryRun, "moved", "would move")
	sent := tense(result.DryRun, "sent", "to send")
	if result.DryRun {
		printWouldPush(w, &result.Report)
	}
	for _, tag := range result.Moved {
		line(w, "%s %s from %s to %s", moved, tag.Name, tag.From, tag.To)
	}
	for _, index := range result.Trimmed {
		line(w, "trimmed %s from %s to %s", index.Name, index.From, index.To)
	}
	printProblems(w, &result.Report)
	line(w, "%s: %s, %s %s", result.To, countsOf(&result.Report), size(result.Sent), sent)
}

func printWouldPush(w io.Writer, r *report.Report) {
	for _, image := range r.Images {
		if image.New {
			line(w, "would push image %s (%s)", image.Image, size(image.Fetched))
		}
	}
	for _, chart := range r.Charts {
		if chart.New {
			line(w, "would push chart %s %s (%s)", chart.Stored, chart.Version, size(chart.Fetched))
		}
	}
}

// thenPush fills the registries of pushTo once a sync or an import has printed its result and
// ended with own. The push prints to stderr, so that stdout is that result alone.
func thenPush(c *cli.Context, cfg *config.Config, own error) error {
	if len(cfg.PushTo) == 0 || c.Bool("dry-run") {
		return own
	}
	progress := newProgress(c.App.ErrWriter, pushWords)
	results, err := control.PushTo.Call(c.Context, cfg, struct{}{}, progress.show)
	progress.close()
	var all report.Report
	for _, result := range results {
		printPush(c.App.ErrWriter, result)
		all.Failures = append(all.Failures, result.Failures...)
	}
	err = cmp.Or(err, failureOf(&all, "it has %s"))
	if err == nil {
		return own
	}
	own = cmp.Or(own, errors.New("the "+c.Command.Name+" is done"))
	return fmt.Errorf("%w; the push for pushTo has failed: %v", own, err) //nolint:errorlint // the exit code is the command's own
}
