package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/rewrite"
)

func rewriteCommand() *cli.Command {
	return &cli.Command{
		Name:      "rewrite",
		Usage:     "point the URLs in your own charts and in Flux, Argo CD, kustomize and helmfile files at Atoll, in place",
		ArgsUsage: "DIR",
		Description: "DIR is a chart or a repository, and is searched whole. With --to, it needs no config." + examples(
			"atoll rewrite ./gitops --check",
			"atoll rewrite . --to oci://atoll:5000 && helm dependency build --plain-http"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "write Atoll's address as `URL`: oci://HOST, or http(s)://HOST to give dependencies classic URLs (default: the first of addresses that is not loopback)"},
			&cli.BoolFlag{Name: "check", Usage: "write nothing, and exit 1 if anything would change"},
			jsonFlag(),
		},
		Action: runRewrite,
	}
}

// rewritten is the result of atoll rewrite.
type rewritten struct {
	Files   []string     `json:"files"`   // those that changed, or would
	Missing []chartEntry `json:"missing"` // entries of charts for the dependencies that Atoll lacks
	// MissingFiles are entries of files for the plain files that Atoll lacks.
	MissingFiles []string `json:"missingFiles"`
	Warnings     []string `json:"warnings"`
}

func runRewrite(c *cli.Context) error {
	cfg, err := configFor(c, 1, 1)
	if err != nil {
		return err
	}
	cfg, target, err := rewriteTarget(c, cfg)
	if err != nil {
		return err
	}
	dir := c.Args().First()
	check := c.Bool("check")
	plan, err := planRewrite(c, cfg, dir, target)
	if err != nil {
		return err
	}
	if !check {
		if err := plan.Apply(); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	result := rewrittenBy(c.Context, cfg, plan, mirror.AddressOf(cfg, target))
	for _, warning := range result.Warnings {
		line(c.App.ErrWriter, "warning: %s", warning)
	}
	err = printResult(c, result, func(w io.Writer, r rewritten) { r.print(w, target, check) })
	if err == nil && check && len(result.Files) > 0 {
		return fmt.Errorf("%s does not point at %s; run atoll rewrite without --check", dir, target)
	}
	return err
}

func planRewrite(c *cli.Context, cfg *config.Config, dir, target string) (*rewrite.Plan, error) {
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return nil, cmp.Or(checkChartPath(c, dir), err)
	case !info.IsDir():
		return nil, misuse(c, "%s is a file; name the folder that holds it", dir)
	}
	plan, err := rewrite.Dir(cfg, dir, target)
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", dir, err)
	case plan.Read+len(plan.Warnings) == 0:
		return nil, misuse(c, "%s has no Chart.yaml, and no chart, kustomization, helmfile or object of Flux or Argo CD is under it", dir)
	}
	return plan, nil
}

func rewrittenBy(ctx context.Context, cfg *config.Config, plan *rewrite.Plan, address config.Address) rewritten {
	r := rewritten{Files: []string{}, Missing: []chartEntry{}, MissingFiles: []string{}, Warnings: append([]string{}, plan.Warnings...)}
	for _, edit := range plan.Edits {
		r.Files = append(r.Files, edit.Path)
	}
	if naming.Loopback(address.Host) && plan.ForPods {
		r.warn("in a pod %s does not lead to Atoll; list an address that reaches it from there under addresses, or give one with --to", address.Hostname())
	}
	r.noteMissing(ctx, cfg, plan.Needs)
	r.noteMissingFiles(ctx, cfg, plan.Files)
	return r
}

// rewriteTarget returns what the URLs are to begin with, and cfg with that address in it.
func rewriteTarget(c *cli.Context, cfg *config.Config) (*config.Config, string, error) {
	to := c.String("to")
	if to == "" {
		address := config.ForOtherMachines(cfg.Addresses)
		return cfg, cmp.Or(cfg.Rewrite.Target(address), config.StyleOCI.Target(address)), nil
	}
	style := config.StyleClassic
	if u, err := url.Parse(to); err == nil && u.Scheme == "oci" {
		style = config.StyleOCI
		u.Scheme = "https"
		to = u.String()
	}
	address, err := config.ParseAddress(to)
	if err != nil {
		return nil, "", misuse(c, "--to takes Atoll's address with no path, like oci://atoll.corp:5000 or https://atoll.corp")
	}
	wider := *cfg
	wider.Addresses = append(slices.Clone(cfg.Addresses), address)
	return &wider, style.Target(address), nil
}

func (r *rewritten) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

func (r rewritten) print(w io.Writer, target string, check bool) {
	verb := tense(check, "rewrote", "would rewrite")
	for _, file := range r.Files {
		line(w, "%s %s", verb, file)
	}
	if len(r.Files) == 0 {
		line(w, "nothing to rewrite for %s", target)
	}
	r.printMissing(w)
}
