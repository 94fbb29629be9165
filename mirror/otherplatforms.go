package mirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// Only ctr pull reads the manifests of platforms that it does not run. Where pulls are scarce,
// they are deferred until a session has all that was asked for.

// deferredImages are those that a session has stored without them.
type deferredImages struct {
	mu      sync.Mutex
	digests map[imageKey]digest.Digest
}

func (d *deferredImages) add(key imageKey, top digest.Digest) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.digests == nil {
		d.digests = map[imageKey]digest.Digest{}
	}
	d.digests[key] = top
}

// deferIfScarce gets the manifest of another platform, unless that takes a pull that is counted or held back.
func (r *Registry) deferIfScarce(ctx context.Context, d digest.Digest) error {
	if !r.has(ctx, d) && r.Remote.Scarce(ctx, d) {
		return graph.ErrDeferred
	}
	return r.deferIfLimited(ctx, d)
}

// deferIfLimited gets it unless the host's limits refuse that.
func (r *Registry) deferIfLimited(ctx context.Context, d digest.Digest) error {
	_, err := r.manifestFrom(ctx, r.Remote.with((*upstream.Repository).Prefetching), d)
	if errors.Is(err, upstream.ErrLimited) {
		return graph.ErrDeferred
	}
	return err
}

// OtherPlatforms gets the manifests that the [Session] has deferred, image by image, while more
// than half of a host's quota is left. Call it once all else is done. It returns the images that
// still lack some, and what else went wrong, none of which makes an image incomplete.
func (s *Session) OtherPlatforms(ctx context.Context) (lacking []naming.Image, warnings []*problem.Error) {
	digests := s.deferred.digests
	keys := slices.SortedFunc(maps.Keys(digests), func(a, b imageKey) int { return cmp.Compare(a.ref.String(), b.ref.String()) })
	var mu sync.Mutex
	parallel.EachBy(1, keys, func(key imageKey) string { return key.ref.Host }, func(key imageKey) {
		root, err := s.otherPlatformsOf(ctx, key, digests[key])
		mu.Lock()
		defer mu.Unlock()
		if err != nil || root.To.Deferred() {
			lacking = append(lacking, key.ref)
		}
		if err != nil {
			warnings = append(warnings, problem.New("", "it lacks the manifests of other platforms for now: %w", err).About(root.Subject))
		} else {
			warnings = append(warnings, warningsOf(root)...)
		}
	})
	return lacking, warnings
}

func (s *Session) otherPlatformsOf(ctx context.Context, key imageKey, top digest.Digest) (*graph.Root, error) {
	held := s.store.Holder()
	defer held.Release()
	registry := s.registry(key.ref, key.namedBy)
	filter := s.ImageFilter()
	filter.Only = []graph.Kind{graph.Child}
	filter.Hold = held.Hold
	filter.OtherPlatform = registry.deferIfLimited

	root := s.rootOf(ImageRequest{Ref: key.ref})
	root.Found = &graph.Found{Repository: withRecords{registry}, Digest: top}
	g, err := graph.Walk(ctx, nil, []*graph.Root{root}, filter)
	if err != nil {
		return root, err
	}
	foreignErr := g.CheckForeign(ctx, s.foreignLayer)
	copyErr := graph.Copy(ctx, g, s.Target(s.origin))
	return root, cmp.Or(foreignErr, copyErr, root.Failure())
}

// withRecords is a registry with the store's records, so that a copy that looks for no signatures
// keeps what is known of them.
type withRecords struct{ *Registry }

func (r withRecords) Record(ctx context.Context, d digest.Digest) (store.Record, error) {
	record, err := r.stored.Record(ctx, d)
	return store.Record{Findings: store.Findings{Warnings: record.Warnings}}, err
}
