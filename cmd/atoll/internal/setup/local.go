package setup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/atoll/atoll/cmd/atoll/internal/certs"
	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/store"
)

// FromConfig is [Render] for the Atoll with this config, whether or not it runs.
func FromConfig(ctx context.Context, target Target, cfg *config.Config, opts Options) (*Result, error) {
	status, err := control.GetStatus.Call(ctx, cfg, struct{}{}, nil)
	if err != nil {
		return nil, err
	}
	site := Describe(cfg, nil, HoldingsOf(status))
	if address, _ := target.clientAddress(site, opts.Address); address.Scheme == "https" { // Render tells of a bad choice
		ca, err := localCA(ctx, cfg)
		if err != nil {
			return nil, err
		}
		site.CA = string(ca)
	}
	if target.isDNS || target.Transparent && opts.Via != ViaAddress {
		site.Transparent, err = localTransparent(ctx, cfg)
		if err != nil {
			return nil, err
		}
	}
	return Render(target.Name, site, opts)
}

// localTransparent is [localCA] for transparent mode.
func localTransparent(ctx context.Context, cfg *config.Config) (*transparent.Description, error) {
	if !cfg.Transparent.On() {
		return nil, nil
	}
	if _, err := os.Stat(cfg.Data); errors.Is(err, fs.ErrNotExist) {
		if err := checkDataOwner(cfg.Data, os.Geteuid()); err != nil {
			return nil, err
		}
	}
	return control.GetTransparent.Call(ctx, cfg, struct{}{}, nil)
}

// localCA returns the CA that the daemon has, or will have: before its first start, this
// makes the CA in the data folder.
func localCA(ctx context.Context, cfg *config.Config) ([]byte, error) {
	if _, err := os.Stat(certs.CAFile(cfg.Data)); cfg.TLS == (config.TLS{}) && errors.Is(err, fs.ErrNotExist) {
		if cfg.Storage.InBucket() { // one made here would give way to the bucket's
			return nil, fmt.Errorf("%s has no copy of the bucket's CA yet; run atoll serve first, or give the URL of a running Atoll", cfg.Data)
		}
		if err := checkDataOwner(cfg.Data, os.Geteuid()); err != nil {
			return nil, err
		}
		s, err := store.Open(ctx, cfg) // its lock makes this the only writer
		if err != nil {
			return nil, fmt.Errorf("cannot make Atoll's CA: %w; run this again once atoll serve has started", err)
		}
		defer s.Close()
	}
	source, err := certs.For(cfg, cfg.Data)
	if err != nil {
		return nil, err
	}
	return source.CA(), nil
}

// checkDataOwner keeps sudo from making a data folder that the user's daemon could not write.
func checkDataOwner(data string, user int) error {
	var nearest unix.Stat_t
	for dir := data; unix.Stat(dir, &nearest) != nil && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
	}
	if user == 0 && nearest.Uid != 0 {
		return fmt.Errorf("there is no CA in %s yet, and user %d could not use one that root made; run atoll serve first", data, nearest.Uid)
	}
	return nil
}
