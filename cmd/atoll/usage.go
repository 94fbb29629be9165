package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/config/problem"
)

// misuse is a mistake on the command line.
func misuse(c *cli.Context, format string, args ...any) error {
	return problem.New(problem.Misuse, "%s", fmt.Sprintf(format, args...)).Fix("see %s --help", c.Command.HelpName)
}

// badFlag says in words of its own what package flag has refused, which spells every flag with one dash.
func badFlag(c *cli.Context, err error, _ bool) error {
	words := parseLine(c.App, os.Args[1:])
	if words.unknown != "" {
		var names []string
		for _, flag := range c.Command.Flags {
			names = append(names, dashed(flag.Names()[0]))
		}
		return misuse(c, "%s has no flag %s%s", c.Command.Name, dashed(words.unknown), guess(dashed(words.unknown), names))
	}
	if words.awaiting != nil {
		return misuse(c, "%s needs a value", dashed(strings.TrimLeft(words.flags[len(words.flags)-1], "-")))
	}
	return misuse(c, "%v", err)
}

func dashed(flag string) string {
	if len(flag) == 1 {
		return "-" + flag
	}
	return "--" + flag
}

// guess names the choice that word is a slip for, or the beginning of, in words that can follow a problem.
func guess(word string, choices []string) string {
	word = strings.ToLower(word)
	bare := len(strings.TrimLeft(word, "-"))
	var best string
	least := min(bare/2, 2) + 1
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(word, choice)
		if bare > 1 && strings.HasPrefix(choice, word) {
			distance = 1
		}
		if distance < least {
			best = choice
			least = distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(" (did you mean %s?)", best)
}

func commandNames(commands []*cli.Command) (names []string) {
	for _, command := range commands {
		names = append(names, command.Names()...)
	}
	return names
}

func noCommand(c *cli.Context) error {
	if c.NArg() == 0 {
		return cli.ShowAppHelp(c)
	}
	word := c.Args().First()
	return misuse(c, "there is no command %q%s", word, guess(word, commandNames(c.App.Commands)))
}

// needsOne is the action of a command whose subcommands, each of which is a noun, do the work.
func needsOne(noun string) cli.ActionFunc {
	return func(c *cli.Context) error {
		word := c.Args().First()
		names := commandNames(c.Command.Subcommands)
		if c.NArg() == 0 {
			return misuse(c, "%s needs one of %s", c.Command.Name, strings.Join(names, ", "))
		}
		return misuse(c, "there is no %s %q%s", noun, word, cmp.Or(guess(word, names), "; use one of "+strings.Join(names, ", ")))
	}
}

// expectArgs checks the number of a command's arguments.
func expectArgs(c *cli.Context, least, most int) error {
	switch {
	case c.NArg() < least:
		return misuse(c, "%s needs %s", c.Command.Name, c.Command.ArgsUsage)
	case c.NArg() > most && findFlag(c.Command, "output") != nil:
		return misuse(c, "%s takes its file behind -o", c.Command.Name)
	case c.NArg() > most:
		return misuse(c, "%s does not take the argument %q", c.Command.Name, c.Args().Get(most))
	default:
		return nil
	}
}

func jsonFlag() cli.Flag {
	return &cli.BoolFlag{Name: "json", Usage: "print the result as JSON"}
}

// orNoFile returns err, unless the cause is that one of the files on the command line is not there.
// They are not looked for first, since a daemon may reach what this process cannot.
func orNoFile(c *cli.Context, err error, files ...string) error {
	for _, file := range files {
		if _, absent := os.Stat(file); file != "" && errors.Is(absent, fs.ErrNotExist) && errors.Is(err, fs.ErrNotExist) {
			return misuse(c, "there is no file %s", file)
		}
	}
	return err
}
