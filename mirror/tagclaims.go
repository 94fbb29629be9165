package mirror

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// tagClaims decides where a tag points when references disagree, as nginx:1.27 and
// nginx:1.27@sha256:… can. One without a digest wins, since its clients rely on the tag.
type tagClaims struct {
	mu       sync.Mutex
	unpinned map[naming.Image]bool
	pinned   map[naming.Image][]digest.Digest
}

// reserve keeps a tag that is wanted with no digest from being settled, even if its
// upstream then fails: an outage must not move it to a digest that another reference pins.
func (c *tagClaims) reserve(ref naming.Image) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unpinned == nil {
		c.unpinned = map[naming.Image]bool{}
		c.pinned = map[naming.Image][]digest.Digest{}
	}
	if ref.Digest == "" {
		c.unpinned[ref] = true
	}
}

// claim notes that a reserved reference with both a tag and a digest is stored.
func (c *tagClaims) claim(ref naming.Image, d digest.Digest) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if ref.Tag != "" && ref.Digest != "" {
		ref.Digest = ""
		c.pinned[ref] = append(c.pinned[ref], d)
	}
}

// settle moves each tag that points at none of the digests that it was named with.
func (c *tagClaims) settle(ctx context.Context, s *store.Store) error {
	var errs []error
	for ref, pinned := range c.pinned {
		// A [Session] that was cut short may not have reached the reference that would win.
		if c.unpinned[ref] || ctx.Err() != nil {
			continue
		}
		if current, _ := s.Tags.Resolve(ctx, ref.Name(), ref.Tag); !slices.Contains(pinned, current) {
			errs = append(errs, s.Tag(ctx, ref.Name(), ref.Tag, slices.Min(pinned)))
		}
	}
	return errors.Join(errs...)
}
