package main

import (
	"fmt"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/config"
)

func setupCommand() *cli.Command {
	command := &cli.Command{
		Name:  "setup",
		Usage: "configure a client to use Atoll",
		Description: "Each target has a --help." + examples(
			"atoll setup kind",
			"atoll setup containerd https://atoll.corp:5000 --ca-file ca.crt --dir /etc/containerd/certs.d",
			"atoll setup flux | kubectl apply -f -"),
		Action:      needsOne("target"),
		Subcommands: []*cli.Command{kindCommand()},
	}
	for _, target := range setup.Targets() {
		command.Subcommands = append(command.Subcommands, targetCommand(target))
	}
	return command
}

func targetCommand(target setup.Target) *cli.Command {
	dirUsage := "write into `DIR`, keeping what is there"
	if target.Dir != "" {
		dirUsage += "; usually " + target.Dir
	}
	flags := []cli.Flag{
		&cli.StringFlag{Name: "dir", TakesFile: true, Usage: dirUsage},
		&cli.StringFlag{Name: "address", Usage: "lead the client to `URL`, one of Atoll's addresses (default: the first that it can use)"},
	}
	if target.Namespace != "" {
		flags = append(flags, &cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Value: target.Namespace, Usage: "put the resources in the namespace `NAME`"})
	}
	if target.Name == "argocd" {
		flags = append(flags, &cli.StringFlag{Name: "sidecar", Usage: "make the repo server's `CONTAINER`, such as a plugin's, trust the CA"})
	}
	return &cli.Command{
		Name:        target.Name,
		Aliases:     target.Aliases,
		Usage:       fmt.Sprintf("%s: %s", target.Title, target.Summary),
		ArgsUsage:   "[URL]",
		Description: "Prints the files, unless --dir says where to write them.\nWith the URL of a running Atoll, it needs no config.",
		Flags:       append(append(flags, jsonFlag()), loginFlags("trust only the CA in `FILE` for URL", "log in to URL as `NAME`")...),
		Action:      func(c *cli.Context) error { return runSetup(c, target) },
	}
}

// setupOutcome is what the command prints.
type setupOutcome struct {
	*setup.Result
	Changes []setup.Change `json:"changes,omitzero"`
}

func runSetup(c *cli.Context, target setup.Target) (err error) {
	if err := expectArgs(c, 0, 1); err != nil {
		return err
	}
	opts := setup.Options{Address: c.String("address"), Namespace: c.String("namespace"), Sidecar: c.String("sidecar")}
	if c.IsSet("dir") {
		if c.String("dir") == "" {
			return misuse(c, "--dir is empty")
		} else if opts.Dir, err = filepath.Abs(c.String("dir")); err != nil {
			return err
		}
	}
	render := renderFromConfig
	if c.NArg() == 1 {
		render = renderFromURL
	}
	var outcome setupOutcome
	if outcome.Result, err = render(c, target, opts); err != nil {
		return err
	}
	if opts.Dir != "" {
		if outcome.Changes, err = outcome.Write(); err != nil {
			return err
		}
	}
	for _, warning := range outcome.Warnings {
		line(c.App.ErrWriter, "warning: %s", warning)
	}
	return printResult(c, outcome, printSetup)
}

func renderFromConfig(c *cli.Context, target setup.Target, opts setup.Options) (*setup.Result, error) {
	if slices.ContainsFunc([]string{"ca-file", "username", "password-stdin"}, c.IsSet) {
		return nil, misuse(c, "--ca-file, --username and --password-stdin need the URL of a running Atoll")
	}
	cfg, err := loadConfig(c)
	if err != nil {
		return nil, err
	}
	return setup.FromConfig(c.Context, target, cfg, opts)
}

func renderFromURL(c *cli.Context, target setup.Target, opts setup.Options) (*setup.Result, error) {
	address, err := config.ParseAddress(c.Args().First())
	if err != nil {
		// The argument is not repeated, since it may hold a password.
		return nil, misuse(c, "write Atoll's URL like https://atoll.corp:5000, with no login or path")
	}
	given, err := readLogin(c)
	if err != nil {
		return nil, err
	}
	return setup.FromURL(c.Context, target, setup.Remote{Address: address, CA: given.ca, Username: given.username, Password: given.password}, opts)
}

// printSetup writes all but the files' content as comments, so that one file can be piped.
func printSetup(w io.Writer, outcome setupOutcome) {
	if outcome.Changes == nil {
		printFiles(w, outcome.Result)
	} else {
		printChanges(w, outcome.Changes)
	}
	for _, note := range outcome.Notes {
		fmt.Fprintln(w)
		line(w, "# %s", note.Text)
		for code := range strings.Lines(note.Code) {
			line(w, "#   %s", strings.TrimSuffix(code, "\n"))
		}
	}
}

// printFiles shows the same content once, under all its names.
func printFiles(w io.Writer, result *setup.Result) {
	line(w, "# For Atoll at %s. --dir writes these files.", result.Address)
	for files := slices.Clone(result.Files); len(files) > 0; {
		content := files[0].Content
		fmt.Fprintln(w)
		files = slices.DeleteFunc(files, func(file setup.File) bool {
			if file.Content == content {
				line(w, "# %s", path.Join(result.Dir, file.Path))
			}
			return file.Content == content
		})
		fmt.Fprint(w, content)
	}
}

func printChanges(w io.Writer, changes []setup.Change) {
	changed := slices.DeleteFunc(slices.Clone(changes), func(c setup.Change) bool { return c.Action == setup.Unchanged })
	for _, change := range changed {
		if change.Backup == "" {
			line(w, "%s %s", change.Action, change.Path)
		} else {
			line(w, "%s %s (as it was: %s)", change.Action, change.Path, filepath.Base(change.Backup))
		}
	}
	if len(changed) == 0 {
		line(w, "Nothing to change.")
	}
}
