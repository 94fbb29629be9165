package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
)

// commandLine is the words after "atoll", sorted by their role. cli takes a flag only between
// its command and the first operand, and people put it anywhere.
type commandLine struct {
	command  *cli.Command // the last one of path
	path     []string
	flags    []string // with their values
	operands []string

	help     bool
	literal  bool     // after "--"
	unknown  string   // the first flag that the command does not have
	awaiting cli.Flag // the last word, if that is a flag without its value
}

func parseLine(app *cli.App, words []string) commandLine {
	l := commandLine{command: &cli.Command{Flags: app.Flags, Subcommands: app.Commands}}
	for _, word := range words {
		isFlag := !l.literal && len(word) > 1 && word[0] == '-'
		switch {
		case l.awaiting != nil:
			l.flags = append(l.flags, word)
			l.awaiting = nil
		case isFlag && word == "--":
			l.literal = true
		case isFlag && slices.Contains(cli.HelpFlag.Names(), strings.TrimLeft(word, "-")),
			word == "help" && len(l.command.Subcommands) > 0:
			l.help = true
		case isFlag:
			l.flags = append(l.flags, word)
			if name, _, _ := strings.Cut(word, "="); findFlag(l.command, name) == nil {
				l.unknown = cmp.Or(l.unknown, strings.TrimLeft(name, "-"))
			}
			if flag, ok := findFlag(l.command, word).(cli.DocGenerationFlag); ok && flag.TakesValue() {
				l.awaiting = flag
			}
		case len(l.operands) == 0 && l.command.Command(word) != nil:
			l.path = append(l.path, word)
			l.command = l.command.Command(word)
		default:
			l.operands = append(l.operands, word)
		}
	}
	return l
}

// findFlag returns the flag that word spells, of command or else of one below it.
func findFlag(command *cli.Command, word string) cli.Flag {
	for _, flag := range command.Flags {
		if slices.Contains(flag.Names(), strings.TrimLeft(word, "-")) {
			return flag
		}
	}
	for _, below := range command.Subcommands {
		if flag := findFlag(below, word); flag != nil {
			return flag
		}
	}
	return nil
}

// inOrder returns the line as cli wants it.
func (l commandLine) inOrder() []string {
	args := append([]string{"atoll"}, l.path...)
	switch {
	case len(l.command.Subcommands) > 0 && len(l.operands) > 0:
		return append(args, "--", l.operands[0]) // no such command, which matters more than its flags
	case l.help:
		return append(args, "--help")
	case l.awaiting != nil:
		return append(args, l.flags...) // cli says that the value is missing
	default:
		return slices.Concat(args, l.flags, []string{"--"}, l.operands)
	}
}
