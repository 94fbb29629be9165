// Atoll is an OCI registry and a Helm repository that mirrors charts and images, with
// all that they need, for clusters that can reach nothing else.
package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/sirupsen/logrus"
	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/heap"
	"github.com/atoll/atoll/cmd/atoll/internal/version"
)

// Exit codes.
const (
	exitFailure = 1
	exitMisuse  = 2
)

func main() {
	heap.Tune()
	logrus.SetOutput(io.Discard) // distribution logs there what it also returns

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	app := newApp()
	if len(os.Args) > 2 && os.Args[1] == completeWord {
		complete(app, os.Args[2:]).print(os.Stdout)
		return
	}
	if err := app.RunContext(ctx, parseLine(app, os.Args[1:]).inOrder()); err != nil {
		fmt.Fprintln(os.Stderr, "atoll:", printable(err.Error()))
		if control.Misuse(err) {
			os.Exit(exitMisuse)
		}
		os.Exit(exitFailure)
	}
}

func newApp() *cli.App {
	app := &cli.App{
		Name:        "atoll",
		Usage:       "keep Helm charts and images, with all that they need, for clusters that are cut off",
		Description: appHelp,
		Version:     version.String(),
		Flags:       []cli.Flag{configFlag()},
		Commands: []*cli.Command{
			serveCommand(),
			syncCommand(),
			statusCommand(),
			scanCommand(),
			imagesCommand(),
			diffCommand(),
			verifyCommand(),
			recordCommand(),
			lockCommand(),
			rewriteCommand(),
			inventoryCommand(),
			exportCommand(),
			importCommand(),
			pushCommand(),
			removeCommand(),
			gcCommand(),
			checkCommand(),
			auditCommand(),
			setupCommand(),
			doctorCommand(),
			healthCommand(),
			completionCommand(),
			versionCommand(),
		},
		Action:                    noCommand,
		OnUsageError:              badFlag,
		ExitErrHandler:            func(*cli.Context, error) {}, // main exits
		DisableSliceFlagSeparator: true,
		HideHelpCommand:           true,
	}
	addSharedSettings(app.Commands)
	app.Setup()
	return app
}

func versionCommand() *cli.Command {
	type result struct {
		Version string `json:"version"`
	}
	return &cli.Command{
		Name:  "version",
		Usage: "print Atoll's version",
		Flags: []cli.Flag{jsonFlag()},
		Action: func(c *cli.Context) error {
			if err := expectArgs(c, 0, 0); err != nil {
				return err
			}
			return printResult(c, result{c.App.Version}, func(w io.Writer, r result) { line(w, "atoll version %s", r.Version) })
		},
	}
}

// addSharedSettings gives commands, at every depth, what they all have.
func addSharedSettings(commands []*cli.Command) {
	for _, command := range commands {
		command.Flags = append(command.Flags, configFlag())
		command.OnUsageError = badFlag
		command.HideHelpCommand = true
		for _, flag := range command.Flags {
			if flag, ok := flag.(*cli.BoolFlag); ok {
				flag.DisableDefaultText = true // "(default: false)"
			}
		}
		addSharedSettings(command.Subcommands)
	}
}
