package main

import (
	"log/slog"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/daemon"
	"github.com/atoll/atoll/cmd/atoll/internal/heap"
)

func serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "run the registry and the Helm repository, and sync on the schedule",
		Description: `With no config, it serves on localhost:5000, keeps its data in ./atoll-data, and fetches from the
well-known public registries on first pull. It sees edits of the config while it runs.`,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "log-format", Value: "text", Usage: "write logs as `FORMAT`: text or json"},
			&cli.StringFlag{Name: "log-level", Value: "info", Usage: "log from `LEVEL` up: debug (each request), info, warn or error"},
		},
		Action: func(c *cli.Context) error {
			heap.Tighten()
			log, err := newLogger(c)
			if err != nil {
				return err
			}
			cfg, err := configFor(c, 0, 0)
			if err != nil {
				return err
			}
			return daemon.Serve(c.Context, cfg, log)
		},
	}
}

func newLogger(c *cli.Context) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(c.String("log-level"))); err != nil {
		return nil, misuse(c, "there is no log level %q; use debug, info, warn or error", c.String("log-level"))
	}
	options := &slog.HandlerOptions{Level: level}
	switch c.String("log-format") {
	case "text":
		return slog.New(slog.NewTextHandler(c.App.ErrWriter, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(c.App.ErrWriter, options)), nil
	default:
		return nil, misuse(c, "there is no log format %q; use text or json", c.String("log-format"))
	}
}
