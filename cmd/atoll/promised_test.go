package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/e2e/promised"
)

func TestPromisedCommandsAndFlags(t *testing.T) {
	app := newApp()
	promised.Expect(t, "commands.txt", describeCommand(t, "atoll", &cli.Command{Flags: app.Flags, Subcommands: app.Commands}))
}

func describeCommand(t *testing.T, path string, command *cli.Command) []string {
	lines := []string{path}
	for _, flag := range command.Flags {
		for _, line := range describeFlag(t, flag) {
			lines = append(lines, path+" "+line)
		}
	}
	for _, sub := range command.Subcommands {
		lines = append(lines, describeCommand(t, path+" "+sub.Name, sub)...)
		for _, alias := range sub.Aliases {
			lines = append(lines, fmt.Sprintf("%s %s is %s", path, alias, sub.Name))
		}
	}
	return lines
}

func describeFlag(t *testing.T, flag cli.Flag) []string {
	var takes string
	switch flag := flag.(type) {
	case *cli.BoolFlag:
	case *cli.IntFlag:
		takes = fmt.Sprintf(" NUMBER, default %d", flag.Value)
	case *cli.StringSliceFlag:
		takes = " TEXT, repeatable"
	case *cli.StringFlag:
		if takes = " TEXT"; flag.Value != "" {
			takes += ", default " + flag.Value
		}
	default:
		t.Fatalf("teach this test to describe a %T", flag)
	}
	name := "--" + flag.Names()[0]
	lines := []string{name + takes}
	for _, alias := range flag.Names()[1:] {
		lines = append(lines, fmt.Sprintf("%s is also %s%s", name, strings.Repeat("-", min(len(alias), 2)), alias))
	}
	for _, variable := range flag.(cli.DocGenerationFlag).GetEnvVars() {
		lines = append(lines, name+" is also $"+variable)
	}
	return lines
}
