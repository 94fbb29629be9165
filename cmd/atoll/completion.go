package main

import (
	"embed"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
)

// completeWord, followed by the words up to the cursor, is how the scripts ask what may come there.
// cli's own way appends a flag to the line, and runs the command if the line has "--" in it.
const completeWord = "__complete"

//go:embed completion
var completionScripts embed.FS

// flagChoices are the values of the flags that take one of a few.
var flagChoices = map[string][]string{
	"log-format": {"text", "json"},
	"log-level":  {"debug", "info", "warn", "error"},
	"via":        {string(setup.ViaProxy), string(setup.ViaDNS), string(setup.ViaAddress)},
}

// pathOperand matches the ArgsUsage of a command that takes a path. The PATH of a URL is none.
var pathOperand = regexp.MustCompile(`^\[?(FILE|DIR|CHART|PATH)`)

func completionCommand() *cli.Command {
	command := &cli.Command{Name: "completion", Usage: "print the script that makes Tab complete atoll in a shell", Action: needsOne("shell")}
	for _, shell := range []struct{ name, load string }{
		{"bash", `put eval "$(atoll completion bash)" in ~/.bashrc`},
		{"zsh", `put eval "$(atoll completion zsh)" in ~/.zshrc, after compinit`},
		{"fish", "put atoll completion fish | source in ~/.config/fish/config.fish"},
	} {
		command.Subcommands = append(command.Subcommands, &cli.Command{
			Name:  shell.name,
			Usage: shell.load,
			Action: func(c *cli.Context) error {
				if err := expectArgs(c, 0, 0); err != nil {
					return err
				}
				script, err := completionScripts.ReadFile("completion/atoll." + shell.name)
				if err == nil {
					_, err = c.App.Writer.Write(script)
				}
				return err
			},
		})
	}
	return command
}

// completions are what may stand at the cursor: a file's name, which the shell knows best, or one of words.
type completions struct {
	files bool
	words []completion
}

type completion struct{ word, meaning string }

// complete returns what the last of words may become.
//
// It reads no config and opens no store. Only the script for bash is tested in its shell.
func complete(app *cli.App, words []string) (found completions) {
	l := parseLine(app, words[:len(words)-1])
	typed := words[len(words)-1]
	offer := func(word, meaning string) {
		if strings.HasPrefix(word, typed) {
			found.words = append(found.words, completion{word, meaning})
		}
	}
	offerValues := func(flag cli.Flag, prefix string) {
		if flag == nil {
			return
		}
		found.files = takesFile(flag)
		for _, choice := range flagChoices[flag.Names()[0]] {
			offer(prefix+choice, "")
		}
	}
	isFlag := !l.literal && strings.HasPrefix(typed, "-")
	switch name, _, assigned := strings.Cut(typed, "="); {
	case l.awaiting != nil:
		offerValues(l.awaiting, "")
	case isFlag && assigned:
		offerValues(findFlag(l.command, name), name+"=")
	case isFlag:
		for _, flag := range l.command.Flags {
			if flag, ok := flag.(cli.DocGenerationFlag); ok && flag != cli.HelpFlag {
				offer(dashed(flag.Names()[0]), strings.ReplaceAll(flag.GetUsage(), "`", ""))
			}
		}
		offer("--help", "show help")
	case len(l.operands) == 0:
		found.files = pathOperand.MatchString(l.command.ArgsUsage)
		for _, command := range l.command.Subcommands {
			for _, name := range command.Names() {
				offer(name, command.Usage)
			}
		}
	}
	return found
}

func takesFile(flag cli.Flag) bool {
	switch flag := flag.(type) {
	case *cli.StringFlag:
		return flag.TakesFile
	case *cli.StringSliceFlag:
		return flag.TakesFile
	default:
		return false
	}
}

func (c completions) print(w io.Writer) {
	if c.files {
		fmt.Fprintln(w, "files")
		return
	}
	fmt.Fprintln(w, "words")
	for _, c := range c.words {
		line(w, "%s\t%s", c.word, c.meaning)
	}
}
