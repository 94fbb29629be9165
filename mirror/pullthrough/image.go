package pullthrough

import (
	"context"
	"errors"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// Image stores a complete image with its signatures, as far as a client could have pulled each part.
func (p *Cache) Image(ctx context.Context, req mirror.ImageRequest) (*mirror.Image, error) {
	ref := req.Ref
	g, err := p.permitByPattern(ref.Name())
	open := err == nil && !p.cfg.IsAddress(ref.Host)
	if open {
		// What a tag means is as for any client, since the config may have it in its charge.
		found, err := p.Manifest(ctx, g.repo, ref.Reference())
		if errors.Is(err, store.ErrNotFound) {
			return nil, upstream.ErrNotFound
		}
		if err != nil {
			return nil, err
		}
		req.Ref = naming.Image{Host: ref.Host, Path: ref.Path, Digest: found}
	}
	s := p.session(g.via.Access)
	defer s.Close(ctx)
	image, err := s.Image(ctx, req)
	if errors.Is(err, store.ErrNotFound) { // the image itself, or one that a Carvel bundle lists
		return nil, problem.New(problem.Denied, "%w, and outside onDemand", err)
	}
	if err != nil {
		return nil, err
	}
	image.Ref = ref
	if _, held := p.held(g.repo, ref.Tag); !open || held || ref.Digest != "" {
		return image, nil
	}
	return image, p.store.Tag(ctx, g.repo, ref.Tag, image.Digest) // a moved tag follows once the image is complete
}
