package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror/internal/imagetree"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

const (
	// referrerDepth reaches the signature of an SBOM's attestation.
	referrerDepth = 3

	parallelReferrers = 8
)

// cosignSuffixes end the tags under which cosign keeps what belongs to a digest.
var cosignSuffixes = []string{".sig", ".att", ".sbom"}

// digestTag is the tag that stands for d in registries with no referrers API.
func digestTag(d digest.Digest) string {
	const longest = 64
	return d.Algorithm().String() + "-" + d.Encoded()[:longest]
}

// copyReferrers stores the signatures, attestations and SBOMs of an image and of its
// wanted platforms. The image runs without them, so failures are warnings.
func (src source) copyReferrers(ctx context.Context, tree *imagetree.Node, origin store.Origin) (warnings []string) {
	subjects := []digest.Digest{tree.Descriptor.Digest}
	for node := range tree.All() {
		if node != tree && node.Manifest != nil && !node.Skipped && (node.ForPlatform() || node.Manifest.IsIndex()) {
			subjects = append(subjects, node.Descriptor.Digest)
		}
	}
	if err := src.copyReferrersOf(ctx, subjects, origin); err != nil {
		return []string{fmt.Sprintf("some of its signatures or attestations may be missing: %v", err)}
	}
	return nil
}

func (src source) copyReferrersOf(ctx context.Context, subjects []digest.Digest, origin store.Origin) error {
	var failure error
	for range referrerDepth {
		var (
			mu    sync.Mutex
			found []digest.Digest
		)
		var lookups []func() ([]digest.Digest, error)
		for _, subject := range subjects {
			lookups = append(lookups, func() ([]digest.Digest, error) { return src.copyListed(ctx, subject, origin) })
			for _, suffix := range cosignSuffixes {
				lookups = append(lookups, func() ([]digest.Digest, error) { return src.copyTagged(ctx, digestTag(subject)+suffix, origin) })
			}
		}
		err := each(lookups, parallelReferrers, func(lookup func() ([]digest.Digest, error)) error {
			more, err := lookup()
			mu.Lock()
			defer mu.Unlock()
			found = append(found, more...)
			return err
		})
		if failure == nil {
			failure = err
		}
		slices.Sort(found)
		subjects = slices.Compact(found)
	}
	return failure
}

// copyListed stores what the referrers API, or else its fallback tag, lists for subject.
func (src source) copyListed(ctx context.Context, subject digest.Digest, origin store.Origin) (copied []digest.Digest, err error) {
	referrers, err := src.remote.Referrers(ctx, subject)
	if errors.Is(err, upstream.ErrUnsupported) || errors.Is(err, upstream.ErrNotFound) {
		return src.copyTagged(ctx, digestTag(subject), origin)
	}
	for _, referrer := range referrers {
		m, failure := src.manifest(ctx, referrer.Digest)
		if failure == nil {
			failure = src.copyWhole(ctx, m, origin)
		}
		if failure == nil {
			copied = append(copied, m.Digest)
		} else if err == nil {
			err = failure
		}
	}
	return copied, err
}

// copyTagged stores what a tag points at, if it exists, and returns the manifests in it.
func (src source) copyTagged(ctx context.Context, tag string, origin store.Origin) ([]digest.Digest, error) {
	m, err := src.headed(ctx, tag)
	// GitLab reads the fallback tag as a digest, and answers with the subject itself.
	if upstream.Gone(err) || err == nil && digestTag(m.Digest) == tag {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := src.copyWhole(ctx, m, origin); err != nil {
		return nil, err
	}
	copied := []digest.Digest{m.Digest}
	if m.IsIndex() {
		copied = m.Digests()[1:]
	}
	return copied, src.store.Tag(ctx, src.repo, tag, m.Digest)
}
