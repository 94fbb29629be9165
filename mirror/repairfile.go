package mirror

import (
	"context"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

var errFileChanged = noSource("its upstream has other content now", "run atoll sync for that, or import the file again")

// restoreFile fetches a plain file again by its URL.
func (r restorer) restoreFile(ctx context.Context, loss maintain.Loss) error {
	if empty := ocispec.DescriptorEmptyJSON; loss.Digest == empty.Digest {
		return r.store.PutBytes(ctx, empty.Digest, empty.Data)
	}
	if r.session == nil {
		return r.notAsked
	}
	name, err := naming.ParseFile(loss.File)
	if err != nil {
		return err
	}
	req := FileRequest{Name: name, Pin: loss.Digest}
	if entry, ok := r.cfg.FileAt(name); ok {
		req.Name = entry.Name // with its query
	} else if loss.Origin != store.Synced {
		req.NamedBy = name.Host() // a client or a bundle is no reason to reach a private address
	}
	if loss.Manifest {
		return r.restoreFileManifest(ctx, req, name)
	}
	_, err = r.session.FetchFile(ctx, req)
	if problem.KindOf(err) == problem.Mismatch {
		return errFileChanged
	}
	return err
}

// restoreFileManifest makes the one that req pins again, which the content alone decides.
func (r restorer) restoreFileManifest(ctx context.Context, req FileRequest, name naming.File) error {
	lost := req.Pin
	req.Pin = ""
	file, err := r.session.FetchFile(ctx, req)
	if err != nil {
		return err
	}
	file.Name = name
	m, err := file.Manifest()
	if err != nil {
		return err
	}
	if m.Digest != lost {
		return errFileChanged
	}
	return r.store.PutBytes(ctx, m.Digest, m.Raw)
}
