package main

import (
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/record"
)

func recordCommand() *cli.Command {
	return &cli.Command{
		Name:  "record",
		Usage: "write what clients pulled and nothing selects, as a file for sources",
		Description: "Install once through Atoll with the network on, then run this. It adds to the file, and keeps your edits.\n" +
			"On an offline Atoll it writes what clients have missed." + examples("atoll record -o seen.yaml --since 2h"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, Usage: "add to the recording in `FILE` (default: stdout)"},
			&cli.StringFlag{Name: "since", Usage: "take only the pulls of this last `DURATION`, such as 2h or 7d"},
			jsonFlag(),
		},
		Action: runRecord,
	}
}

func runRecord(c *cli.Context) error {
	cfg, err := storeFor(c, 0, 0)
	if err != nil {
		return err
	}
	opts, file, err := readRecording(c, cfg)
	if err != nil {
		return err
	}
	seen, err := control.Record.Call(c.Context, cfg, opts, nil)
	if err != nil {
		return err
	}
	if opts.File != "" { // it may have been edited meanwhile
		file, err = record.Open(c.String("output"))
		if err != nil {
			return err
		}
	}
	result, err := file.Add(seen)
	if err != nil {
		return err
	}
	if err := saveRecording(c, cfg, opts.File, result); err != nil {
		return err
	}
	warnOfRecording(c.App.ErrWriter, result)
	if err := printRecording(c, opts.File, result); err != nil || result.Complete {
		return err
	}
	return fmt.Errorf("the recording is not complete: Atoll remembers %d names that it served and %d that it did not, and has lost pulls up to %s; "+
		"rehearse again, and record that with --since", store.MaxServedNames, store.MaxUnservedNames, seen.Dropped.Local().Format(time.DateTime))
}

// readRecording returns what the flags ask for, and the recording so far.
func readRecording(c *cli.Context, cfg *config.Config) (opts record.Options, file *record.File, err error) {
	opts.Since, err = sinceFlag(c)
	if err != nil {
		return opts, nil, err
	}
	name := c.String("output")
	if name == "" || name == "-" {
		return opts, &record.File{}, nil
	}
	if sameFile(name, cfg.File) {
		return opts, nil, misuse(c, "%s is the config; name another file with -o", name)
	}
	file, err = record.Open(name)
	if err != nil {
		return opts, nil, err
	}
	opts.File, err = realFile(name)
	return opts, file, err
}

// sinceFlag returns zero only if --since is not set.
func sinceFlag(c *cli.Context) (time.Duration, error) {
	if !c.IsSet("since") {
		return 0, nil
	}
	since, err := config.ParseDuration(c.String("since"))
	if err != nil {
		return 0, misuse(c, "--since: %v", err)
	}
	return max(since, 1), nil
}

// realFile follows symbolic links, since a rename would replace the last one.
func realFile(name string) (string, error) {
	abs, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	if target, err := filepath.EvalSymlinks(abs); err == nil {
		return target, nil
	}
	if dir, err := filepath.EvalSymlinks(filepath.Dir(abs)); err == nil {
		return filepath.Join(dir, filepath.Base(abs)), nil
	}
	return abs, nil // writing it says what is wrong
}

func saveRecording(c *cli.Context, cfg *config.Config, file string, result *record.Result) error {
	if file == "" {
		return nil
	}
	if result.Text != nil {
		if err := replaceFile(file, result.Text); err != nil {
			return err
		}
	}
	_, err := control.Recorded.Call(c.Context, cfg, record.Written{File: file, Entries: result.Written}, nil)
	if err != nil {
		line(c.App.ErrWriter, "warning: %s: what you remove from it may come back: %v", file, err)
	}
	return nil
}

func warnOfRecording(w io.Writer, result *record.Result) {
	printWarnings(w, result.Warnings)
	var removed []string
	for _, e := range result.Removed.All() {
		removed = append(removed, e.String())
	}
	if len(removed) > 0 {
		line(w, "left out, since you removed them: %s", problem.List(removed))
	}
	if len(result.Unshown) > 0 {
		line(w, "warning: these charts start images that no render shows, and no pull shows that the rehearsal installed them; install them, or add them to rehearsed by hand:")
	}
	for _, e := range result.Unshown {
		line(w, "  - %s", e)
	}
}

func printRecording(c *cli.Context, file string, result *record.Result) error {
	if file == "" && !c.Bool("json") {
		_, err := c.App.Writer.Write(result.Text)
		return err
	}
	return printResult(c, result.Summary(), func(w io.Writer, r record.Summary) {
		if result.Added.Len() == 0 {
			line(w, "%s: nothing new", c.String("output"))
			return
		}
		line(w, "%s: added %s, %s and %s, and %s as rehearsed", c.String("output"),
			plural(len(r.Charts), "chart"), plural(len(r.Images), "image"), plural(len(r.Files), "file"), plural(len(r.Rehearsed), "entry"))
	})
}
