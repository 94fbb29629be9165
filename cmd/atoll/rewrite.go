package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/rewrite"
)

func rewriteCommand() *cli.Command {
	return &cli.Command{
		Name:      "rewrite",
		Usage:     "point your own chart's dependencies and kustomizations' remote files at Atoll, in place",
		ArgsUsage: "DIR",
		Description: "DIR holds Chart.yaml, or has kustomizations anywhere under it. With --to, it needs no config." + examples(
			"atoll rewrite . --to oci://atoll:5000 && helm dependency build --plain-http"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "to", Usage: "write Atoll's address as `URL`: oci://HOST, or http(s)://HOST for classic repositories (default: from the config)"},
			&cli.BoolFlag{Name: "check", Usage: "write nothing, and exit 1 if anything would change", DisableDefaultText: true},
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
	dir, check := c.Args().First(), c.Bool("check")
	chart, others, err := planRewrite(c, cfg, dir, target)
	if err != nil {
		return err
	}
	if !check {
		if err := errors.Join(chart.Apply(), others.Apply()); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
	}
	result := rewrittenBy(c.Context, cfg, chart, others)
	for _, warning := range result.Warnings {
		line(c.App.ErrWriter, "warning: %s", warning)
	}
	err = printResult(c, result, func(w io.Writer, r rewritten) { r.print(w, target, check) })
	if err == nil && check && len(result.Files) > 0 {
		return fmt.Errorf("%s does not point at %s; run atoll rewrite without --check", dir, target)
	}
	return err
}

// planRewrite plans for the chart in dir, if it is one, and for the other tools' files under it.
func planRewrite(c *cli.Context, cfg *config.Config, dir, target string) (chart *mirror.DirRewrite, others *rewrite.Plan, err error) {
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return nil, nil, cmp.Or(checkChartPath(c, dir), err)
	case !info.IsDir():
		return nil, nil, misuse(c, "%s is a file; name the folder that holds it", dir)
	}
	others, err = rewrite.Dir(cfg, dir, mirror.AddressOf(cfg, target))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", dir, err)
	}
	_, err = os.Stat(filepath.Join(dir, "Chart.yaml"))
	switch {
	case errors.Is(err, fs.ErrNotExist) && others.Read == 0:
		return nil, nil, misuse(c, "%s has no Chart.yaml, and no kustomization is under it", dir)
	case errors.Is(err, fs.ErrNotExist):
		return &mirror.DirRewrite{}, others, nil
	}
	chart, err = mirror.RewriteDir(cfg, dir, target)
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", dir, err)
	}
	return chart, others, nil
}

func rewrittenBy(ctx context.Context, cfg *config.Config, chart *mirror.DirRewrite, others *rewrite.Plan) rewritten {
	r := rewritten{Files: append([]string{}, chart.Files...), Missing: []chartEntry{}, MissingFiles: []string{}, Warnings: []string{}}
	for _, edit := range others.Edits {
		r.Files = append(r.Files, edit.Path)
	}
	for _, warning := range slices.Concat(chart.Warnings, others.Warnings) {
		r.warn("%s", warning)
	}
	r.noteMissing(ctx, cfg, chart)
	r.noteMissingFiles(ctx, cfg, others.Files)
	return r
}

// rewriteTarget returns what the URLs are to begin with, and cfg with that address in it.
func rewriteTarget(c *cli.Context, cfg *config.Config) (*config.Config, string, error) {
	to := c.String("to")
	if to == "" {
		return cfg, cmp.Or(cfg.Rewrite.Target(cfg.Addresses[0]), config.StyleOCI.Target(cfg.Addresses[0])), nil
	}
	style := config.StyleClassic
	if u, err := url.Parse(to); err == nil && u.Scheme == "oci" {
		style, u.Scheme = config.StyleOCI, "https"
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
	verb := "rewrote"
	if check {
		verb = "would rewrite"
	}
	for _, file := range r.Files {
		line(w, "%s %s", verb, file)
	}
	if len(r.Files) == 0 {
		line(w, "nothing to rewrite for %s", target)
	}
	r.printMissing(w)
}
