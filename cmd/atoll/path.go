package main

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

const pathHelp = `PATH is a folder or a file of Flux, Argo CD, kustomize, helmfile, Compose or plain
manifests, or - for standard input.`

// maxStdin is one byte more than a source's file may have.
const maxStdin = 16<<20 + 1

func pathFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringSliceFlag{Name: "var", KeepSpace: true, Usage: "give a variable of PATH its value, as `NAME=VALUE`"},
		&cli.StringSliceFlag{Name: "skip", KeepSpace: true, Usage: "leave out the files and objects of PATH that match this `PATTERN`"},
		&cli.StringFlag{Name: "root", TakesFile: true, Usage: "start Flux's and Argo CD's paths at this `FOLDER` (default: the top of the Git checkout)"},
	}
}

// readPath returns the source that a command's argument and flags name.
func readPath(c *cli.Context) (path *sync.Path, err error) {
	path = &sync.Path{Name: c.Args().First(), Vars: map[string]string{}}
	path.Dir, err = os.Getwd()
	if err != nil {
		return nil, err
	}
	path.KubeVersion, err = parsedFlag(c, "kube-version", config.ParseKubeVersion)
	if err != nil {
		return nil, err
	}
	path.Root, err = parsedFlag(c, "root", filepath.Abs)
	if err != nil {
		return nil, err
	}
	for _, assignment := range c.StringSlice("var") {
		name, value, ok := strings.Cut(assignment, "=")
		if !ok || name == "" {
			return nil, misuse(c, "--var takes NAME=VALUE")
		}
		path.Vars[name] = value
	}
	for _, text := range c.StringSlice("skip") {
		pattern, err := config.ParseSkip(text)
		if err != nil {
			return nil, misuse(c, "--skip: %v", err)
		}
		path.Skip = append(path.Skip, pattern)
	}
	if path.Name == "-" {
		path.Text, err = io.ReadAll(io.LimitReader(c.App.Reader, maxStdin))
		return path, err
	}
	if _, err := os.Stat(path.Name); errors.Is(err, fs.ErrNotExist) {
		return nil, misuse(c, "there is no file or folder %s", path.Name)
	}
	return path, nil
}

// wrongPath returns a misuse if the only failure is that the command's argument is no source.
func wrongPath(c *cli.Context, failures []report.Problem) error {
	if len(failures) != 1 || !isMisuse(failures[0]) || failures[0].Subject != c.Args().First() {
		return nil
	}
	return problem.New(problem.Misuse, "%s", failures[0].Message)
}
