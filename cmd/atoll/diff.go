package main

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/sync"
)

func diffCommand() *cli.Command {
	rendering := slices.DeleteFunc(chartFlags(), func(flag cli.Flag) bool { return flag.Names()[0] == "version" })
	return &cli.Command{
		Name:      "diff",
		Usage:     "show the dependencies, images and bytes that an upgrade of a chart adds and drops",
		ArgsUsage: "CHART FROM TO",
		Description: "CHART is a chart's name in the config, a source or the store, or an upstream's chart by URL.\n" +
			"FROM and TO are versions or ranges. It stores nothing, and downloads no layers." + examples(
			"atoll diff cert-manager 1.16.2 1.17.1",
			"atoll diff https://charts.jetstack.io/cert-manager 1.16.x 1.17.x -f prod.yaml"),
		Flags: append(rendering, kubeVersionFlag(),
			&cli.BoolFlag{Name: "strict", Usage: "fail on warnings too, such as a missing image that only an operator would start"},
			jsonFlag()),
		Action: runDiff,
	}
}

func runDiff(c *cli.Context) error {
	cfg, err := configFor(c, 3, 3)
	if err != nil {
		return err
	}
	if isLocalChart(c.Args().First()) {
		return misuse(c, "%s is a local path, which has only one version; name the chart by its URL, or by its whole name at Atoll", c.Args().First())
	}
	if c.Args().First() == "" {
		return misuse(c, "name a chart")
	}
	target, err := readChart(c)
	if err != nil {
		return err
	}
	result, err := control.Diff.Call(c.Context, cfg, sync.DiffOptions{Target: target, From: c.Args().Get(1), To: c.Args().Get(2)}, nil)
	if err != nil {
		return err
	}
	if err := printResult(c, result, printDiff); err != nil {
		return err
	}
	if len(result.Failures) == 0 && len(result.Warnings) > 0 && c.Bool("strict") {
		return fmt.Errorf("the comparison has %s, and --strict allows none", plural(len(result.Warnings), "warning"))
	}
	return failureOf(&sync.Report{Failures: result.Failures}, "the comparison is not complete: %s")
}

func printDiff(w io.Writer, d *sync.Difference) {
	line(w, "%s from %s to %s", d.Chart, resolvedText(d.From), resolvedText(d.To))
	var unchanged int
	partial := len(d.Failures) > 0
	for _, change := range d.Changes {
		partial = partial || change.From != nil && change.From.Missing || change.To != nil && change.To.Missing
		if change.Effect == sync.Unchanged && !change.To.Missing {
			unchanged++
			continue
		}
		kind := strings.Replace(string(change.Kind), string(sync.NestedChart), "nested chart", 1)
		line(w, "%s\t%s\t%s\t%s\t%s", change.Effect, kind, change.Name, versionsText(change), bytesText(change.Bytes))
	}
	printProblems(w, &sync.Report{Failures: d.Failures, Warnings: d.Warnings})
	var caveat string
	if partial {
		caveat = "of what could be had, "
	}
	line(w, "%d unchanged; %sit adds %s and drops %s; a sync would fetch %s", unchanged, caveat, size(d.Added), size(d.Dropped), size(d.Fetch))
}

func bytesText(b sync.Bytes) string {
	var parts []string
	if b.Added > 0 {
		parts = append(parts, "+"+size(b.Added))
	}
	if b.Dropped > 0 {
		parts = append(parts, "-"+size(b.Dropped))
	}
	return strings.Join(parts, " ")
}

func resolvedText(r sync.Resolved) string {
	where := "upstream"
	if r.Stored {
		where = "stored"
	}
	if r.Asked == r.Version {
		return fmt.Sprintf("%s (%s)", r.Version, where)
	}
	return fmt.Sprintf("%s (%s, for %s)", r.Version, where, r.Asked)
}

func versionsText(change sync.Change) string {
	if change.From == nil || change.To == nil || change.Effect == sync.Unchanged {
		return neededText(cmp.Or(change.From, change.To), false)
	}
	sameVersion := change.From.Version == change.To.Version
	return neededText(change.From, sameVersion) + " -> " + neededText(change.To, sameVersion)
}

func neededText(n *sync.Needed, withDigest bool) string {
	text := n.Version
	if n.Digest != "" && (withDigest || text == "") {
		text += "@" + shortDigest(n.Digest)
	}
	if n.Missing {
		text += " (missing)"
	}
	return text
}
