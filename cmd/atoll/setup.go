package main

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/config"
)

func setupCommand() *cli.Command {
	command := &cli.Command{
		Name:  "setup",
		Usage: "configure a client to use Atoll",
		Description: "Name a target, and for most of them the URL of a running Atoll if its config is not here. Each has a --help." + examples(
			"atoll setup kind",
			"atoll setup containerd https://atoll.corp:5000 --ca-file ca.crt --dir /etc/containerd/certs.d",
			"atoll setup flux | kubectl apply -f -",
			"atoll setup k3s --registry oci://harbor.corp/mirror --dir /etc/rancher/k3s"),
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
	if target.Transparent {
		flags = append(flags,
			&cli.StringFlag{Name: "via", Usage: "the client's `WAY` to Atoll: proxy or dns, which keep the upstreams' names, or address (default: proxy in transparent mode, else address)"},
			&cli.StringSliceFlag{Name: "no-proxy", Usage: "let the client reach `HOST`, such as your Git server, without the proxy"})
	}
	if target.Registry {
		flags = append(flags, registryFlags()...)
	}
	description := "Prints the main file to stdout and any others to stderr, unless --dir says where to write them.\n" +
		"A redirect replaces your file; --dir keeps your settings in it.\n" +
		"With the URL of a running Atoll, it needs no config."
	if target.Name == "argocd" {
		description += "\nArgo CD's own resources get patches, each with a command that applies it and one that undoes it." + examples(
			"atoll setup argocd | kubectl apply --server-side --field-manager atoll -f -",
			"atoll setup argocd --sidecar my-plugin --no-proxy git.corp --dir argocd")
		flags = append(flags, &cli.StringSliceFlag{Name: "sidecar", Usage: "give patches for the repo server's `CONTAINER` too, such as a plugin's"})
	}
	if target.Name == "flux" {
		description += "\nFlux's controllers get patches, each with a command that applies it and one that undoes it." + examples(
			"atoll setup flux --no-proxy git.corp --dir clusters/prod/flux-system",
			"atoll setup flux --tenant team-a | kubectl apply -f -")
		flags = append(flags, &cli.StringFlag{Name: "tenant", Usage: "give a tenant's `NAMESPACE` resources of its own, and no patches"})
	}
	return &cli.Command{
		Name:        target.Name,
		Aliases:     target.Aliases,
		Usage:       fmt.Sprintf("%s: %s", target.Title, target.Summary),
		ArgsUsage:   "[URL]",
		Description: description,
		Flags:       append(append(flags, jsonFlag()), loginFlags("trust only the CA in `FILE` for URL, or have the client trust it for --registry", "log in to URL as `NAME`")...),
		Action:      func(c *cli.Context) error { return runSetup(c, target) },
	}
}

// setupOutcome is what the command prints.
type setupOutcome struct {
	*setup.Result
	Changes []setup.Change `json:"changes,omitzero"` // only with --dir
}

func runSetup(c *cli.Context, target setup.Target) (err error) {
	if err := expectArgs(c, 0, 1); err != nil {
		return err
	}
	if err := checkRegistryFlags(c); err != nil {
		return err
	}
	opts := setup.Options{Address: c.String("address"), Namespace: c.String("namespace"), Sidecars: c.StringSlice("sidecar")}
	opts.Via = setup.Via(c.String("via"))
	opts.NoProxy = c.StringSlice("no-proxy")
	opts.Tenant = c.String("tenant")
	if c.IsSet("dir") {
		if c.String("dir") == "" {
			return misuse(c, "--dir is empty")
		}
		opts.Dir, err = filepath.Abs(c.String("dir"))
		if err != nil {
			return err
		}
	}
	render := renderFromConfig
	if c.NArg() == 1 {
		render = renderFromURL
	}
	if c.IsSet("registry") {
		render = renderForRegistry
	}
	var outcome setupOutcome
	outcome.Result, err = render(c, target, opts)
	if err != nil {
		return err
	}
	if opts.Dir != "" {
		outcome.Changes, err = outcome.Write()
		if err != nil {
			return err
		}
	}
	for _, warning := range outcome.Warnings {
		line(c.App.ErrWriter, "warning: %s", warning)
	}
	return printResult(c, outcome, func(w io.Writer, outcome setupOutcome) {
		printSetup(w, c.App.ErrWriter, outcome)
	})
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
