package daemon

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/certs"
	"github.com/atoll/atoll/cmd/atoll/internal/replica"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
)

const keysPoll = 500 * time.Millisecond

func (d *daemon) tokenKeyFile() string { return filepath.Join(d.started.Data, "auth", "token.key") }

// join takes the keys that the instances on a bucket share, and links a replica to its leader.
func (d *daemon) join(ctx context.Context) error {
	if !d.started.Storage.InBucket() {
		return nil
	}
	if _, err := os.Stat(filepath.Join(d.started.Data, "docker")); err == nil {
		d.log.Warn("the content in the data folder is not served, since storage.s3 is set; copy it to the bucket, or delete it", "data", d.started.Data)
	}
	for told := false; ; told = true {
		err := d.shareKeys(ctx)
		if err == nil {
			break
		} else if !errors.Is(err, replica.ErrNoKeys) {
			return err
		}
		if !told {
			d.log.Info("waiting for the leader's first start", "leader", d.started.Leader.String(), "storage", d.started.Storage.S3.String())
		}
		select {
		case <-time.After(keysPoll):
		case <-ctx.Done():
			return errStopping
		}
	}
	if d.started.IsReplica() {
		d.service.Link = replica.NewLink(d.started.Leader, d.service.Store, d.keys)
	}
	return nil
}

// shareKeys copies the bucket's keys to the data folder. On a new bucket the writer's CA
// becomes that of all, so clients go on trusting a store that has moved.
func (d *daemon) shareKeys(ctx context.Context) error {
	s := d.service.Store
	tokenKey, err := replica.SharedSecret(ctx, s, "token.key")
	if err != nil {
		return err
	}
	dir := filepath.Dir(d.tokenKeyFile())
	if err := cmp.Or(os.MkdirAll(dir, 0o700), renameio.WriteFile(d.tokenKeyFile(), tokenKey, 0o600, renameio.WithTempDir(dir))); err != nil {
		return err
	}
	if d.keys, err = replica.LoadKeys(ctx, s); err != nil {
		return err
	}
	ca, err := s.SharedKey(ctx, "ca.pem", func() ([]byte, error) { return certs.ExportCA(certs.Dir(d.started.Data)) })
	if errors.Is(err, store.ErrNotFound) {
		return replica.ErrNoKeys
	} else if err != nil {
		return err
	}
	movedTo, err := certs.AdoptCA(certs.Dir(d.started.Data), ca)
	if movedTo != "" {
		d.log.Warn("the bucket's CA has replaced this instance's own", "kept", movedTo)
	}
	return err
}

// lead completes the generation of an instance that writes.
func (d *daemon) lead(g *generation) {
	upstream := d.service.Wishes.Listen(g.cfg, g.demand)
	g.registry = registry.NewHandler(d.service.Store, g.cfg, registry.Options{Archives: g.mirror, Upstream: upstream, Pulled: d.metrics.Pulled, Log: d.log})
	g.handler = &replica.Leader{
		Keys: d.keys, Config: g.cfg, Store: d.service.Store, Upstream: upstream, Archives: g.mirror,
		Commands: d.service.Commands(), Next: g.handler,
	}
}

// follow completes the generation of a replica.
func (d *daemon) follow(g *generation) error {
	link := d.service.Link
	upstream := link.Upstream(g.cfg)
	g.registry = registry.NewHandler(d.service.Store, g.cfg, registry.Options{Archives: upstream, Upstream: upstream, Leader: link, Pulled: d.metrics.Pulled, Log: d.log})
	pages, err := d.guard(link.Pages(g.handler), g.cfg)
	g.handler = link.Route(pages, g.handler)
	return err
}
