package main

import (
	"io"
	"maps"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/audit"
)

func auditCommand() *cli.Command {
	return &cli.Command{
		Name:      "audit",
		Usage:     "show who made, moved or removed each tag, and when",
		ArgsUsage: "[TEXT]",
		Description: "The oldest change comes first. TEXT keeps those whose name, bundle or digest contains it." + examples(
			"atoll audit --since 7d",
			"atoll audit library/nginx",
			"atoll audit week-12.tar --json"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "since", Usage: "show only the changes of this last `DURATION`, such as 2h or 7d"},
			jsonFlag(),
		},
		Action: runAudit,
	}
}

// audited is what atoll audit --json prints.
type audited struct {
	Lines []audit.Line `json:"lines"`
	audit.Extent
	Damaged []string `json:"damaged,omitempty"` // the log's files in which some line could not be read
}

// runAudit asks for a page at a time, so that a slow reader of the output holds up nobody.
func runAudit(c *cli.Context) error {
	cfg, err := storeFor(c, 0, 1)
	if err != nil {
		return err
	}
	query := audit.Query{Text: c.Args().First()}
	since, err := sinceFlag(c)
	if err != nil {
		return err
	}
	if since > 0 {
		query.After = time.Now().Add(-since)
	}
	out := &listPrinter[audited, audit.Line]{c: c, field: "lines", text: printAuditLines}
	var result audited
	for more := true; more; {
		page, err := control.Audit.Call(c.Context, cfg, query, nil)
		if err != nil {
			return err
		}
		if err := out.print(page.Lines); err != nil {
			return err
		}
		result.Extent = page.Extent
		result.Damaged = append(result.Damaged, page.Damaged...)
		more = page.More
		if more {
			query.After = page.Lines[len(page.Lines)-1].Time
		}
	}
	result.Damaged = slices.Compact(slices.Sorted(slices.Values(result.Damaged)))
	if len(result.Damaged) > 0 {
		line(c.App.ErrWriter, "warning: some lines are lost to damage in %s, under atoll/audit", problem.List(result.Damaged))
	}
	return out.end(result, func(count int) { printExtent(c.App.Writer, count, result.Extent) })
}

func printExtent(w io.Writer, count int, extent audit.Extent) {
	if extent.Started.IsZero() {
		line(w, "%s; the log does not say when it began", plural(count, "change"))
		return
	}
	line(w, "%s; the log is complete since %s", plural(count, "change"), auditTime(extent.CompleteSince))
	whose := map[audit.Class]string{audit.OfImports: "imports", audit.OfClients: "clients", audit.OfOthers: "syncs and other commands"}
	for _, class := range slices.Sorted(maps.Keys(extent.Dropped)) {
		line(w, "the lines of %s up to %s have gone, to keep to audit.maxSize", whose[class], auditTime(extent.Dropped[class]))
	}
}
