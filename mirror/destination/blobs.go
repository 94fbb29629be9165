package destination

import (
	"cmp"
	"context"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

func (r repository) hasBlob(ctx context.Context, d digest.Digest) (has bool, err error) {
	err = r.ask(ctx, func() (err error) {
		has, err = r.remote.HasBlob(ctx, d)
		return err
	})
	if has {
		r.holders.LoadOrStore(d, r.name)
	}
	return has, failed(err)
}

// noteBlobs remembers that blobs can be mounted from here.
func (r repository) noteBlobs(blobs []ocispec.Descriptor) {
	for _, blob := range blobs {
		if !store.Foreign(blob) {
			r.holders.LoadOrStore(blob.Digest, r.name)
		}
	}
}

// putBlob gets a blob into the repository, once. Of several repositories that
// lack it, the first uploads it and the others mount it.
func (r repository) putBlob(ctx context.Context, blob ocispec.Descriptor, open func() (io.ReadCloser, error), out *Outcome) error {
	_, err := r.blobs.Do(store.Ref{Repo: r.name, Digest: blob.Digest}, func() (struct{}, error) {
		has, err := r.hasBlob(ctx, blob.Digest)
		if has || err != nil {
			return struct{}{}, err
		}
		return struct{}{}, r.upload(ctx, upstream.Content{Digest: blob.Digest, Size: blob.Size, Open: open}, out)
	})
	return err
}

func (r repository) upload(ctx context.Context, blob upstream.Content, out *Outcome) error {
	if r.holder(blob.Digest) == "" {
		release, err := r.uploading.Acquire(ctx, blob.Digest)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		defer release()
	}
	blob.MountFrom = r.holder(blob.Digest)
	mounted := blob.MountFrom != ""
	if !r.opts.DryRun {
		err := r.ask(ctx, func() (err error) {
			mounted, err = r.remote.PutBlob(ctx, blob)
			return err
		})
		if err != nil {
			return failed(err)
		}
	}
	r.holders.LoadOrStore(blob.Digest, r.name)
	if !mounted {
		out.add(blob.Size)
	}
	return nil
}
