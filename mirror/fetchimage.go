package mirror

import (
	"cmp"
	"context"
	"sync/atomic"

	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

func (s *Session) fetchImage(ctx context.Context, req ImageRequest, root *graph.Root) (*Image, error) {
	// The whole image is one call, since it also waits between its requests, for a shared layer.
	end, err := s.Calls.Begin(req.Ref.Host)
	if err != nil {
		return nil, err
	}
	defer end()
	if pinned := s.pinWithNoPull(ctx, req); pinned != nil {
		return pinned, nil
	}
	held := s.store.Holder()
	defer held.Release()
	g, err := s.walkImage(ctx, s.mode, req, root, held)
	err = cmp.Or(err, root.Failure())
	if err != nil {
		return nil, err
	}
	if s.mode == Pin {
		return &Image{Ref: req.Ref, Digest: root.To.Digest}, nil
	}
	image := s.measure(ctx, req.Ref, root.To)
	if s.mode == Fetch {
		if err := graph.Copy(ctx, g, s.targetFor(req, image)); err != nil {
			return nil, err
		}
		if err := root.Failure(); err != nil {
			return nil, err
		}
		s.held.Hold(image.Digest)
		s.claims.claim(req.Ref, image.Digest)
		s.noteLookups(imageKey{req.Ref, req.NamedBy}, root.To)
		s.uncache(root.To)
		if root.To.Deferred() {
			s.deferred.add(imageKey{req.Ref, req.NamedBy}, image.Digest)
		}
	}
	image.Warnings = warningsOf(root)
	return image, nil
}

// pinWithNoPull returns an image's digest by HEAD, if that is all that the [Session] wants and pulls are counted.
func (s *Session) pinWithNoPull(ctx context.Context, req ImageRequest) *Image {
	if s.mode != Pin || s.gate.Applies(req.Ref.Name()) {
		return nil
	}
	remote := s.Remote(req.Ref, s.via(req.NamedBy))
	if counted, known := remote.likelyHolder().Quota(ctx); known && !counted {
		return nil
	}
	desc, err := remote.Resolve(ctx, req.Ref.Reference())
	if counted, _ := remote.likelyHolder().Quota(ctx); err != nil || !counted {
		return nil
	}
	return &Image{Ref: req.Ref, Digest: desc.Digest}
}

// walkImage reads the manifests of an image that mode needs, in the image's turn at the upstream.
func (s *Session) walkImage(ctx context.Context, mode Mode, req ImageRequest, root *graph.Root, held *store.Holder) (*graph.Graph, error) {
	var turn upstream.Turn
	defer turn.End()
	registry := s.registry(req.Ref, req.NamedBy)
	registry.Remote = registry.Remote.with(turn.For)

	filter := s.ImageFilter()
	filter.Hold = held.Hold
	filter.KeepConfigs = true
	filter.OtherPlatform = registry.deferIfScarce
	switch mode {
	case Preview:
		filter.Only = []graph.Kind{graph.Child, graph.CarvelImage}
	case Pin:
		filter.Only = []graph.Kind{}
	}
	g, err := graph.Walk(ctx, &imageSource{session: s, request: req, registry: registry}, []*graph.Root{root}, filter)
	if err != nil {
		return nil, err
	}
	if err := s.gate.CheckGraph(ctx, g); err != nil || mode == Pin {
		return g, err
	}
	return g, g.CheckForeign(ctx, s.foreignLayer)
}

func (s *Session) targetFor(req ImageRequest, image *Image) *Target {
	target := s.Target(s.origin)
	if req.Progress == nil {
		return target
	}
	total := image.Fetched
	for _, listed := range image.Listed {
		total += listed.Fetched
	}
	var done atomic.Int64
	target.received = func(n int64) { req.Progress(min(done.Add(n), total), total) }
	return target
}

// foreignLayer is the check of whether the store or the upstream holds a foreign layer itself.
func (s *Session) foreignLayer(ctx context.Context, n *graph.Node, blob *graph.Blob) (int64, error) {
	size, err := s.store.Blobs.Check(ctx, n.Repo, blob.Descriptor)
	source, fetches := n.Source.(interface{ remote() *Remote })
	switch {
	case err == nil:
		return size, nil
	case !fetches:
		return 0, upstream.ErrNotFound
	}
	size, err = source.remote().BlobSize(ctx, blob.Digest)
	return size, withoutSubject(err)
}
