package replica

import (
	"context"
	"io"
	"time"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
)

// File leaves the request to the leader if that may fetch the file, or would serve other content than is stored.
func (u *Upstream) File(ctx context.Context, name naming.File) (io.ReadCloser, error) {
	s := u.link.store
	stored, err := s.Catalog.File(ctx, name)
	if err == nil {
		_, err = s.Blobs.Check(ctx, name.Stored(), stored.Blob())
	}
	switch {
	case store.Lost(err) && u.cfg.OnDemand.AllowsFile(name):
		return nil, registry.ErrAskLeader
	case store.Lost(err):
		return nil, registry.ErrNotAllowed
	case err != nil || stored.Origin != store.PulledThrough:
		return nil, err
	}
	key := confirmation{question{Kind: askFile, Reference: name.String()}, stored.Manifest}
	if u.isConfirmed(key) {
		return nil, nil
	}
	out, err := u.ask(ctx, key.question, true, true)
	if err == nil && out.Digest != stored.Manifest {
		return nil, registry.ErrAskLeader
	}
	u.confirmed.Add(key, time.Now())
	return nil, nil
}
