package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

func rewriteCommand() *cli.Command {
	return &cli.Command{
		Name:      "rewrite",
		Usage:     "point the dependencies of your own chart at Atoll, in place",
		ArgsUsage: "DIR",
		Description: "DIR is the folder that holds Chart.yaml. With --to, it needs no config." + examples(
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
	Files    []string     `json:"files"`   // those that changed, or would
	Missing  []chartEntry `json:"missing"` // entries of charts for the dependencies that Atoll lacks
	Warnings []string     `json:"warnings"`
}

// chartEntry is an entry of charts in the config.
type chartEntry struct {
	Repo     string `json:"repo"`
	Name     string `json:"name"`
	Versions string `json:"versions,omitempty"`
	Latest   int    `json:"latest,omitempty"`

	// Guessed means that Repo may really begin with oci://.
	Guessed bool `json:"guessed,omitempty"`
}

func (e chartEntry) String() string {
	text := fmt.Sprintf("  - {repo: %q, name: %q", e.Repo, e.Name)
	if e.Versions != "" {
		text += fmt.Sprintf(", versions: %q", e.Versions)
	}
	if e.Latest > 0 {
		text += fmt.Sprintf(", latest: %d", e.Latest)
	}
	if text += "}"; e.Guessed {
		text += " # or oci://, if the upstream is a registry"
	}
	return text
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
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return misuse(c, "%s is a file; name the folder that holds Chart.yaml", dir)
	}
	if err := checkChartPath(c, dir); err != nil {
		return err
	}
	plan, err := mirror.RewriteDir(cfg, dir, target)
	if err == nil && !check {
		err = plan.Apply()
	}
	if err != nil {
		return fmt.Errorf("%s: %w", dir, err)
	}
	result := rewritten{Files: append([]string{}, plan.Files...), Missing: []chartEntry{}, Warnings: append([]string{}, plan.Warnings...)}
	result.noteMissing(c.Context, cfg, plan)
	for _, warning := range result.Warnings {
		line(c.App.ErrWriter, "warning: %s", warning)
	}
	err = printResult(c, result, func(w io.Writer, r rewritten) { r.print(w, target, check) })
	if err == nil && check && len(plan.Files) > 0 {
		return fmt.Errorf("%s does not point at %s; run atoll rewrite without --check", dir, target)
	}
	return err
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

// noteMissing adds what the store lacks of the chart's dependencies.
func (r *rewritten) noteMissing(ctx context.Context, cfg *config.Config, plan *mirror.DirRewrite) {
	var wanted []store.Dependency
	for _, need := range plan.Needs {
		wanted = append(wanted, need.Declared())
	}
	if len(wanted) == 0 {
		return
	}
	lacking, err := control.Lacking.Call(ctx, cfg, wanted, nil)
	if err != nil {
		r.warn("whether Atoll holds the dependencies is not known: %v", err)
	}
	// With neither a config nor a store here, Atoll runs elsewhere, as it does for a sidecar.
	elsewhere := astray(cfg)
	if elsewhere {
		r.warn("there is no config or data folder here, so whether Atoll holds the dependencies is not known")
	}
	for i, need := range plan.Needs {
		if !slices.Contains(lacking, wanted[i]) {
			continue
		}
		if !elsewhere {
			r.warn("Atoll does not hold %s", strings.TrimSpace(need.Stored()+" "+wanted[i].Version))
		}
		if entry := entryFor(need, plan); need.HasUpstream() && !slices.Contains(r.Missing, entry) {
			r.Missing = append(r.Missing, entry)
		}
	}
}

func (r *rewritten) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

func entryFor(need mirror.Need, plan *mirror.DirRewrite) chartEntry {
	entry := chartEntry{Repo: need.Repo.String(), Name: need.Name, Versions: cmp.Or(need.Version, need.Constraint)}
	entry.Guessed = slices.Contains(plan.Guessed, entry.Repo)
	want, _ := need.Wanted() // a bad range shows when the config is loaded
	if _, exact := want.Exact(); !exact && need.Version == "" && need.Constraint != "" {
		entry.Latest = 1 // Helm takes only the newest of a range
	}
	return entry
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
	if len(r.Missing) > 0 {
		line(w, "# These lines in Atoll's config add the dependencies:")
		line(w, "charts:")
	}
	for _, entry := range r.Missing {
		line(w, "%s", entry)
	}
}
