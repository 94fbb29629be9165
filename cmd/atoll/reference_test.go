package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/e2e/manual"
)

func TestTheReferenceHasEveryCommandAndFlag(t *testing.T) {
	var page strings.Builder
	for _, command := range newApp().Commands {
		fmt.Fprintf(&page, "\n## %s\n\n", command.Name)
		fmt.Fprintf(&page, "`%s`: %s.\n", strings.TrimSpace("atoll "+command.Name+" "+command.ArgsUsage), command.Usage)
		if prose, _, _ := strings.Cut(command.Description, examples()); prose != "" {
			fmt.Fprintf(&page, "\n%s\n", manual.Text(prose))
		}
		page.WriteString(manual.Table([]string{"flag", "meaning"}, flagRows(command)))
		page.WriteString(subcommandTables(command))
	}
	manual.ExpectGenerated(t, "docs/commands.md", page.String())
}

// flagRows leaves out the flags that the head of the page describes.
func flagRows(command *cli.Command) (rows [][]string) {
	for _, flag := range command.Flags {
		if !slices.Contains([]string{"config", "json"}, flag.Names()[0]) {
			rows = append(rows, flagRow(flag.(cli.DocGenerationFlag)))
		}
	}
	return rows
}

var placeholder = regexp.MustCompile("`[^`]+`")

func flagRow(flag cli.DocGenerationFlag) []string {
	var spellings []string
	for _, name := range flag.Names() {
		spellings = append(spellings, dashed(name))
	}
	value := strings.Trim(placeholder.FindString(flag.GetUsage()), "`")
	synopsis := strings.TrimSpace(strings.Join(spellings, ", ") + " " + value)
	meaning := manual.Text(strings.ReplaceAll(flag.GetUsage(), "`", ""))
	if preset := strings.Trim(flag.GetDefaultText(), `"`); flag.TakesValue() && preset != "" {
		meaning += " (default: " + preset + ")"
	}
	return []string{"`" + synopsis + "`", meaning}
}

// subcommandTables gives each flag once, with the subcommands that take it.
func subcommandTables(command *cli.Command) string {
	var subcommands, flags [][]string
	for _, sub := range command.Subcommands {
		subcommands = append(subcommands, []string{"`" + strings.Join(sub.Names(), "`, `") + "`", manual.Text(sub.Usage)})
		for _, row := range flagRows(sub) {
			i := slices.IndexFunc(flags, func(known []string) bool { return known[0] == row[0] })
			if i < 0 {
				flags = append(flags, append(row, sub.Name))
				continue
			}
			flags[i][1] = withoutOwnDefault(flags[i][1], row[1])
			flags[i][2] += ", " + sub.Name
		}
	}
	return manual.Table([]string{"subcommand", "meaning"}, subcommands) + manual.Table([]string{"flag", "meaning", "for"}, flags)
}

var lastClause = regexp.MustCompile(`(; usually| \(default:) .*`)

// withoutOwnDefault drops a default that differs from one subcommand to the next.
func withoutOwnDefault(meaning, other string) string {
	if meaning == other {
		return meaning
	}
	return lastClause.ReplaceAllString(meaning, "")
}
