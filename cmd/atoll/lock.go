package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

func lockCommand() *cli.Command {
	return &cli.Command{
		Name:  "lock",
		Usage: "pin every chart, image and file that the config selects by digest",
		Description: "It stores nothing. With the key lock in the config, every sync takes what that file pins." + examples(
			"atoll lock -o atoll.lock && atoll sync --lock atoll.lock"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, Usage: "write the lock to `FILE` (default: the config's lock)"},
			jsonFlag(),
		},
		Action: runLock,
	}
}

func runLock(c *cli.Context) error {
	cfg, err := configFor(c, 0, 0)
	if err != nil {
		return err
	}
	if cfg.File == "" {
		return misuse(c, "there is no atoll.yaml here to lock; name a config with --config")
	}
	file := cmp.Or(c.String("output"), cfg.Lock)
	if file == "" {
		return misuse(c, "name the lock file with -o")
	}
	if sameFile(file, cfg.File) {
		return misuse(c, "%s is the config; name another file with -o", file)
	}
	locked, err := control.Lock.Call(c.Context, cfg, struct{}{}, nil)
	if err != nil {
		return err
	}
	if locked.File != nil {
		if err := replaceFile(file, locked.File); err != nil {
			return err
		}
	}
	err = printResult(c, locked.Report, func(w io.Writer, result *sync.Report) {
		printProblems(w, result)
		if locked.File != nil {
			pinned := slices.DeleteFunc(slices.Clone(result.Charts), func(c report.Chart) bool { return c.Repo == "" })
			line(w, "%s pins %s", file, tally(len(pinned), len(result.Images), len(result.Files)))
		}
	})
	return cmp.Or(err, failureOf(locked.Report, "no lock was written, after %s"))
}

func replaceFile(file string, content []byte) error {
	if info, err := os.Stat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file; name another with -o", file) // a rename would replace a device
	}
	if err := renameio.WriteFile(file, content, 0o666, renameio.WithTempDir(filepath.Dir(file))); err != nil {
		return fmt.Errorf("writing %s: %w; name another file with -o", file, cmp.Or(errors.Unwrap(err), err)) // the path in err is a temporary one
	}
	return nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
