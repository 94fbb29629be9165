package main

import (
	"io"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/e2e/manual"
)

func TestTheManualsCommandLinesAreTaken(t *testing.T) {
	for _, call := range manual.Calls(t, "atoll") {
		app := newApp()
		app.Writer, app.ErrWriter = io.Discard, io.Discard
		disarm(app.Commands, call.Whole)
		err := app.Run(parseLine(app, call.Args).inOrder())
		// A sentence may name a flag without its value.
		if err != nil && (call.Whole || !strings.Contains(err.Error(), "needs a")) {
			t.Errorf("%s: atoll %s: %v", call.Place, strings.Join(call.Args, " "), err)
		}
	}
}

// disarm has commands only count their arguments, by what their help says.
func disarm(commands []*cli.Command, whole bool) {
	for _, command := range commands {
		disarm(command.Subcommands, whole)
		refuse := command.Action
		command.Action = func(c *cli.Context) error {
			most := len(strings.Fields(command.ArgsUsage))
			least := most - strings.Count(command.ArgsUsage, "[")
			switch {
			case !whole && (c.NArg() == 0 || c.Args().First() == strings.ToUpper(c.Args().First())): // none, or a placeholder
				return nil
			case len(command.Subcommands) > 0:
				return refuse(c)
			default:
				return expectArgs(c, least, most)
			}
		}
	}
}
