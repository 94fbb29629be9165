package main

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/config"
)

func configFlag() cli.Flag {
	return &cli.StringFlag{Name: "config", Aliases: []string{"c"}, TakesFile: true, Usage: "read the config from `FILE` (default: $ATOLL_CONFIG, else ./atoll.yaml)"}
}

// configFile returns the config that the command names, else atoll.yaml, else "" for the defaults.
func configFile(c *cli.Context) string {
	if path := cmp.Or(c.String("config"), os.Getenv("ATOLL_CONFIG")); path != "" {
		return path
	}
	if _, err := os.Lstat("atoll.yaml"); !errors.Is(err, fs.ErrNotExist) {
		return "atoll.yaml"
	}
	return ""
}

func loadConfig(c *cli.Context) (*config.Config, error) {
	path := configFile(c)
	for _, misnamed := range []string{"atoll.yml", "atoll.yaml.txt"} { // Notepad adds .txt, and Windows hides it
		if _, err := os.Lstat(misnamed); err == nil && path == "" {
			return nil, &config.Error{Position: config.Position{File: misnamed}, Problem: "Atoll reads atoll.yaml; rename the file, or name it with --config"}
		}
	}
	return config.Load(path)
}

// configFor checks the number of a command's arguments, and loads its config.
func configFor(c *cli.Context, least, most int) (*config.Config, error) {
	if err := expectArgs(c, least, most); err != nil {
		return nil, err
	}
	return loadConfig(c)
}

// storeFor is configFor for a command that has nothing to do without a store.
func storeFor(c *cli.Context, least, most int) (*config.Config, error) {
	cfg, err := configFor(c, least, most)
	if err == nil && inWrongFolder(cfg) {
		err = misuse(c, "%s", noStoreText)
	}
	return cfg, err
}

const noStoreText = "there is no atoll.yaml and no data folder here; go to the folder where Atoll runs, or name its config with --config"

// inWrongFolder reports whether the command was most likely run in the wrong folder.
func inWrongFolder(cfg *config.Config) bool {
	_, err := os.Stat(cfg.Data)
	return cfg.File == "" && errors.Is(err, fs.ErrNotExist)
}
