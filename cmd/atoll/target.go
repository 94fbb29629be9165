package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync"
)

const chartHelp = `CHART is a chart's archive or folder, a chart's name in the config or the store,
or an upstream's chart by URL, like https://charts.jetstack.io/cert-manager.`

func targetFlags() []cli.Flag {
	return slices.Concat(chartFlags(), []cli.Flag{kubeVersionFlag()}, pathFlags())
}

func kubeVersionFlag() cli.Flag {
	return &cli.StringFlag{Name: "kube-version", Usage: "render for this Kubernetes `VERSION`"}
}

func chartFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "values", Aliases: []string{"f"}, TakesFile: true, KeepSpace: true, Usage: "render with the values in `FILE`, in place of the config's"},
		&cli.StringFlag{Name: "version", Usage: "take this `VERSION` or range, in place of the config's"},
		&cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: "render for an install in this `NAMESPACE`"},
		&cli.StringFlag{Name: "release", Usage: "render for a release of this `NAME`"},
	}
}

// firstSet returns the name of the first of flags that is set, or "".
func firstSet(c *cli.Context, flags []cli.Flag) string {
	for _, flag := range flags {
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

// readTarget returns the chart or the source that a command's argument and flags name.
func readTarget(c *cli.Context) (sync.Target, error) {
	arg := c.Args().First()
	chartFlag := firstSet(c, chartFlags())
	pathFlag := firstSet(c, pathFlags())
	switch {
	case chartFlag != "" && (pathFlag != "" || arg == "-" || isSource(arg) && isLocalChart(arg)):
		return sync.Target{}, misuse(c, "--%s is for one chart, and %s is read as a source, which says that itself", chartFlag, arg)
	case chartFlag != "", pathFlag == "" && !isSource(arg):
		return readChart(c)
	}
	path, err := readPath(c)
	target := sync.Target{Source: path}
	if err == nil && pathFlag == "" && arg != "-" && !isLocalChart(arg) {
		target.Chart = arg // a folder may only share a chart's name
		target.KubeVersion = path.KubeVersion
	}
	return target, err
}

// isSource reports whether arg is standard input, or a file or a folder that is no chart.
func isSource(arg string) bool {
	info, err := os.Stat(arg)
	switch {
	case err != nil:
		return arg == "-"
	case info.IsDir():
		_, err := os.Stat(filepath.Join(arg, "Chart.yaml"))
		return err != nil
	}
	return slices.Contains([]string{".yaml", ".yml", ".json", ".gotmpl"}, strings.ToLower(filepath.Ext(arg)))
}

func readChart(c *cli.Context) (target sync.Target, err error) {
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
	target.Archive, err = mirror.ReadChart(target.Chart)
	if err != nil {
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
