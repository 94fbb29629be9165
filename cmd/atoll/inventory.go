package main

import (
	"io"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/sync/airgap"
)

func inventoryCommand() *cli.Command {
	return &cli.Command{
		Name:        "inventory",
		Usage:       "list what this store holds, and what clients have missed, for atoll export --for",
		Description: "Run it on the side that has no network, and carry the file out." + examples("atoll inventory -o site.txt"),
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "output", Aliases: []string{"o"}, TakesFile: true, Usage: "write the inventory to `FILE` (default: stdout)"},
			jsonFlag(),
		},
		Action: runInventory,
	}
}

func runInventory(c *cli.Context) error {
	cfg, err := storeFor(c, 0, 0)
	if err != nil {
		return err
	}
	file := c.String("output")
	if file == "" && c.Bool("json") {
		return misuse(c, "--json prints only the counts, so name the inventory's file with -o")
	}
	if sameFile(file, cfg.File) {
		return misuse(c, "%s is the config; name another file with -o", file)
	}
	inventory, err := control.Inventory.Call(c.Context, cfg, struct{}{}, nil)
	if err != nil {
		return err
	}
	if file == "" {
		_, err := c.App.Writer.Write(inventory.File)
		return err
	}
	if err := replaceFile(file, inventory.File); err != nil {
		return err
	}
	inventory.File = nil
	return printResult(c, inventory, func(w io.Writer, i airgap.Inventory) {
		line(w, "%s lists %s and %s that are stored, and %s wanted", file, plural(i.Names, "name"), plural(i.Blobs, "blob"), plural(i.Wanted, "name"))
	})
}
