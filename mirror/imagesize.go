package mirror

import (
	"context"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
)

// measure says how n, and each image that it lists, differs from what the store has.
func (s *Session) measure(ctx context.Context, ref naming.Image, n *graph.Node) *Image {
	image := s.measureOne(ctx, ref, n)
	for _, e := range n.CarvelImages() {
		listed, _ := naming.ParseImage(e.Image.Image) // it was read from there
		image.Listed = append(image.Listed, s.measureOne(ctx, listed, e.To))
	}
	return image
}

func (s *Session) measureOne(ctx context.Context, ref naming.Image, n *graph.Node) *Image {
	image := &Image{Ref: ref, Digest: n.Digest, Size: n.TotalSize(), Signers: n.Signers}
	if _, err := s.store.Manifests.Get(ctx, n.Repo, n.Digest); err != nil {
		image.New = true
	}
	if s.mode == Preview {
		image.Blobs = n.BlobSizes()
	}
	if ref.Tag != "" {
		current, _ := s.store.Tags.Resolve(ctx, n.Repo, ref.Tag) // a failure shows when it is set
		image.New = image.New || current != n.Digest && (ref.Digest == "" || current == "")
	}
	for _, blob := range n.AllWanted() {
		if _, err := s.store.Blobs.Check(ctx, n.Repo, blob.Descriptor); err == nil {
			continue
		}
		image.New = true
		if _, err := s.store.Blobs.Check(ctx, s.ReusableFrom(n.Repo), blob.Descriptor); err != nil {
			image.Fetched += blob.Size
		}
	}
	return image
}
