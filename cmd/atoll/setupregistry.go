package main

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/airgap/push"
)

func registryFlags() []cli.Flag {
	return []cli.Flag{
		&cli.StringFlag{Name: "registry", Usage: "lead the client to `oci://HOST/PATH`, which atoll push fills, and not to Atoll"},
		&cli.StringFlag{Name: "from", TakesFile: true, Usage: "with --registry: go by what `BUNDLE` holds, with no store"},
		plainHTTPFlag("with --registry: it has no TLS"),
		&cli.BoolFlag{Name: "login", Usage: "with --registry: a pull needs a login"},
	}
}

// checkRegistryFlags refuses those that would have no effect.
func checkRegistryFlags(c *cli.Context) error {
	if !c.IsSet("registry") {
		if flag := firstSet(c, registryFlags()); flag != "" {
			return misuse(c, "--%s goes with --registry", flag)
		}
		return nil
	}
	if c.NArg() > 0 || slices.ContainsFunc([]string{"address", "via", "no-proxy", "username", "password-stdin"}, c.IsSet) {
		return misuse(c, "--registry leads past Atoll, so it takes no URL, --address, --via, --no-proxy or --username")
	}
	return nil
}

func renderForRegistry(c *cli.Context, target setup.Target, opts setup.Options) (*setup.Result, error) {
	to, err := config.ParseDestination(c.String("registry"))
	if err != nil {
		return nil, misuse(c, "--registry: %v", err)
	}
	caFile, err := readCAFile(c)
	if err != nil {
		return nil, err
	}
	cfg, err := loadConfig(c)
	if err != nil {
		return nil, err
	}
	registry := setup.Filled{Destination: to, Login: c.Bool("login"), Offline: cfg.Offline || c.IsSet("from")}
	registry.Settings = cfg.Reaching(to, c.Bool("plain-http"), caFile)[to.Host]
	registry.Holdings, err = readHoldings(c, cfg)
	if err != nil {
		return nil, err
	}
	return setup.ForRegistry(target, cfg, registry, opts)
}

func readHoldings(c *cli.Context, cfg *config.Config) (setup.Holdings, error) {
	if c.IsSet("from") {
		contents, err := push.Contents(c.Context, cfg, c.String("from"))
		held := setup.Holdings{Charts: contents.Charts, Images: contents.Images, Versions: contents.Versions, OCICharts: contents.OCICharts}
		return held, orNoFile(c, err, c.String("from"))
	}
	if inWrongFolder(cfg) {
		return setup.Holdings{}, misuse(c, "%s, or a bundle with --from", noStoreText)
	}
	status, err := control.GetStatus.Call(c.Context, cfg, struct{}{}, nil)
	if err != nil {
		return setup.Holdings{}, err
	}
	return setup.HoldingsOf(status), nil
}
