package main

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

// printResult writes a command's result to stdout, as JSON or with text. In text, tabs part columns.
func printResult[T any](c *cli.Context, result T, text func(io.Writer, T)) error {
	if c.Bool("json") {
		encoder := json.NewEncoder(c.App.Writer)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	}
	return printTable(c, result, text)
}

func printTable[T any](c *cli.Context, result T, text func(io.Writer, T)) error {
	columns := tabwriter.NewWriter(c.App.Writer, 0, 0, 2, ' ', 0)
	text(columns, result)
	return columns.Flush()
}

func line(w io.Writer, format string, args ...any) {
	fmt.Fprintln(w, printable(fmt.Sprintf(format, args...)))
}

// printable keeps text from a chart or an upstream from steering the terminal, or posing as another line.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return ' '
		}
		return r
	}, s)
}

func plural(n int, noun string) string { return english.Plural(n, noun, "") }

// tense returns the words for what was done, or for what a dry run would do.
func tense(dryRun bool, done, would string) string {
	if dryRun {
		return would
	}
	return done
}

func size(bytes int64) string { return humanize.Bytes(uint64(bytes)) }

// excusedCount returns the end of a summary, which is "" for none.
func excusedCount(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprintf(", %d excused", n)
}

// printWarnings prints a warning that repeats once, with a count.
func printWarnings(w io.Writer, warnings []report.Problem) {
	for _, warning := range report.GroupRepeats(warnings) {
		line(w, "warning: %s", warning)
	}
}

func printProblems(w io.Writer, report *sync.Report) {
	printWarnings(w, report.Warnings)
	for _, p := range report.Failures {
		line(w, "error: %s", p)
		if len(p.NeededBy) > 0 {
			line(w, "  needed by %s", strings.Join(p.NeededBy, ", "))
		}
	}
}

// warnOfUnrecorded writes the warnings of images that no render shows to stderr, where a person sees
// them even if a script takes the result. It returns the report less those.
func warnOfUnrecorded(c *cli.Context, all *sync.Report) *sync.Report {
	rest := *all
	rest.Warnings = nil
	var unrecorded []report.Problem
	for _, warning := range all.Warnings {
		if warning.Kind == problem.Unrecorded {
			unrecorded = append(unrecorded, warning)
		} else {
			rest.Warnings = append(rest.Warnings, warning)
		}
	}
	printWarnings(c.App.ErrWriter, unrecorded)
	return &rest
}

// failureOf returns an error if the report has failures. format takes their count in words.
func failureOf(report *sync.Report, format string) error {
	if len(report.Failures) == 0 {
		return nil
	}
	return fmt.Errorf(format, plural(len(report.Failures), "failure"))
}
