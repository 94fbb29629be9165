package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

func verifyCommand() *cli.Command {
	return &cli.Command{
		Name:        "verify",
		Usage:       "check, with no network, that nothing is missing: of the config, the imports and the other stored charts, or of one chart or source",
		ArgsUsage:   "[CHART|PATH]",
		Description: chartHelp + "\n" + pathHelp + examples("atoll verify", "atoll verify ./gitops/clusters/prod", "atoll verify kube-prometheus-stack -f prod.yaml"),
		Flags: append(targetFlags(),
			&cli.BoolFlag{Name: "strict", Usage: "fail on warnings too, such as a missing image that only an operator would start"},
			jsonFlag()),
		Action: runVerify,
	}
}

func runVerify(c *cli.Context) error {
	cfg, err := configFor(c, 0, 1)
	if err != nil {
		return err
	}
	if flag := firstSet(c, targetFlags()); flag != "" && c.NArg() == 0 {
		return misuse(c, "flags such as --%s are for one chart or path, so name it", flag)
	}
	target, err := readTarget(c)
	if err != nil {
		return err
	}
	if target.Archive != nil {
		target.ArchivePath, err = filepath.Abs(target.Chart)
		if err != nil {
			return err
		}
	}
	report, err := control.Verify.Call(c.Context, cfg, target, nil)
	if err != nil {
		return err
	}
	if err := wrongPath(c, report.Failures); err != nil {
		return err
	}
	if c.NArg() == 0 && cfg.File == "" && len(report.Failures) == 0 && slices.ContainsFunc(report.Warnings, isMisuse) {
		return misuse(c, "there is no atoll.yaml here to verify, and nothing was imported; name a config with --config, or a chart")
	}
	rest := warnOfUnrecorded(c, report)
	err = printResult(c, report, func(w io.Writer, report *sync.Report) {
		printProblems(w, rest)
		line(w, "%s are complete; %s, %s%s", tally(len(report.Charts), len(report.Images), len(report.Files)),
			plural(len(report.Failures), "failure"), plural(len(report.Warnings), "warning"), excusedCount(len(report.Excused)))
	})
	err = cmp.Or(err, failureOf(report, "the store is not ready: %s; atoll sync or atoll import brings what is missing, after atoll check --repair if files were lost"))
	if err == nil && c.Bool("strict") && len(report.Warnings) > 0 {
		return fmt.Errorf("the store is not ready: %s, and --strict allows none", plural(len(report.Warnings), "warning"))
	}
	return err
}

func isMisuse(p report.Problem) bool { return p.Kind == problem.Misuse }
