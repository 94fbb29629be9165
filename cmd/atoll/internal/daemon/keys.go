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
	"github.com/atoll/atoll/registry/store"
)

const keysPoll = 500 * time.Millisecond

func (d *daemon) tokenKeyFile() string { return filepath.Join(d.started.Data, "auth", "token.key") }

// join takes the keys that the instances on a bucket share.
func (d *daemon) join(ctx context.Context) error {
	if !d.started.Storage.InBucket() {
		return nil
	}
	if _, err := os.Stat(filepath.Join(d.started.Data, "docker")); err == nil {
		d.log.Warn("the content in the data folder is not served, since storage.s3 is set; copy it to the bucket, or delete it", "data", d.started.Data)
	}
	for told := false; ; told = true {
		err := d.shareKeys(ctx)
		if !errors.Is(err, replica.ErrNoKeys) {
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
	d.keys, err = replica.LoadKeys(ctx, s)
	if err != nil {
		return err
	}
	ca, err := s.Bucket.SharedKey(ctx, "ca.pem", func() ([]byte, error) { return certs.ExportCA(certs.Dir(d.started.Data)) })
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
