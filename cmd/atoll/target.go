package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync"
)

const chartHelp = `CHART is a chart's archive or folder, a chart's name in the config or the store,
or an upstream's chart by URL, like https://charts.jetstack.io/cert-manager.`

func targetFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "values", Aliases: []string{"f"}, TakesFile: true, KeepSpace: true, Usage: "render with the values in `FILE`, in place of the config's"},
		&cli.StringFlag{Name: "version", Usage: "take this `VERSION` or range, in place of the config's"},
		&cli.StringFlag{Name: "kube-version", Usage: "render for this Kubernetes `VERSION`"},
		&cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: "render for an install in this `NAMESPACE`"},
		&cli.StringFlag{Name: "release", Usage: "render for a release of this `NAME`"},
	}
}

// firstTargetFlag returns the name of a flag that is set and that describes one chart, or "".
func firstTargetFlag(c *cli.Context) string {
	for _, flag := range targetFlags() {
		if name := flag.Names()[0]; c.IsSet(name) {
			return name
		}
	}
	return ""
}

// parsedFlag returns the value of a flag as parse has it, or "" if the flag is not set.
func parsedFlag(c *cli.Context, name string, parse func(string) (string, error)) (string, error) {
	if !c.IsSet(name) {
		return "", nil
	}
	value, err := parse(c.String(name))
	if err != nil {
		return "", misuse(c, "--%s: %v", name, err)
	}
	return value, nil
}

// readTarget returns the chart that a command's argument and flags name.
func readTarget(c *cli.Context) (target sync.Target, err error) {
	target = sync.Target{Chart: c.Args().First(), Versions: c.String("version")}
	target.KubeVersion, err = parsedFlag(c, "kube-version", config.ParseKubeVersion)
	if err != nil {
		return target, err
	}
	target.Namespace, err = parsedFlag(c, "namespace", config.ParseNamespace)
	if err != nil {
		return target, err
	}
	target.Release, err = parsedFlag(c, "release", config.ParseRelease)
	if err != nil {
		return target, err
	}
	for _, file := range c.StringSlice("values") {
		values, err := config.ReadValues(file)
		if err != nil {
			return target, err
		}
		target.Values = append(target.Values, values)
	}
	if !isLocalChart(target.Chart) {
		return target, nil
	}
	if target.Versions != "" {
		return target, misuse(c, "%s is a local chart, so it takes no --version", target.Chart)
	}
	if err := checkChartPath(c, target.Chart); err != nil {
		return target, err
	}
	if target.Archive, err = mirror.ReadChart(target.Chart); err != nil {
		return target, fmt.Errorf("%s: %w", target.Chart, err)
	}
	return target, nil
}

// checkChartPath refuses a path with nothing there, and a folder that is no chart.
func checkChartPath(c *cli.Context, path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return misuse(c, "there is no file or folder %s", path)
	} else if err != nil || !info.IsDir() {
		return err
	}
	if _, err := os.Stat(filepath.Join(path, "Chart.yaml")); errors.Is(err, fs.ErrNotExist) {
		return misuse(c, "%s has no Chart.yaml, so it is not a chart's folder", path)
	}
	return nil
}

// isLocalChart tells a path from a name. A folder that only shares a chart's name is no chart.
func isLocalChart(arg string) bool {
	if strings.Contains(arg, "://") {
		return false
	}
	if filepath.IsAbs(arg) || strings.HasPrefix(arg, ".") || strings.HasSuffix(arg, ".tgz") {
		return true
	}
	info, err := os.Stat(arg)
	if err == nil && info.IsDir() {
		_, err = os.Stat(filepath.Join(arg, "Chart.yaml"))
	}
	return err == nil
}
