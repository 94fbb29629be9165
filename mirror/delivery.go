package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/containerd/platforms"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/mirror/internal/imagetree"
	"github.com/atoll/atoll/registry/store"
)

// Promise says of a manifest whether a bundle has it, and whether it lacks layers or
// children on purpose.
type Promise func(digest.Digest) (listed, partial bool)

// Delivery is an image, a chart or another artifact from a file. Its bytes are in the
// store, and are served once it is accepted.
type Delivery struct {
	// Missing holds the blobs and manifests that it cannot do without, and the store lacks.
	Missing []digest.Digest

	// Size is that of the blobs that are there.
	Size int64

	// Platforms holds those that are whole, and Absent the others that its index lists.
	Platforms, Absent []string

	// Version is set for a chart.
	Version string

	*core
	tree *imagetree.Node
}

// Delivered looks at what the store has of the manifest d. Another tool's archive makes no
// promise, so there one whole platform is enough. hold must keep content from the collector.
func (m *Mirror) Delivered(ctx context.Context, d digest.Digest, promise Promise, hold func(...digest.Digest)) (*Delivery, error) {
	get := func(ctx context.Context, desc ocispec.Descriptor) (*store.Manifest, error) {
		hold(desc.Digest)
		raw, err := m.store.ReadUnnamed(ctx, desc.Digest, store.MaxManifestSize)
		if errors.Is(err, store.ErrNotFound) {
			return nil, nil
		} else if err != nil {
			return nil, err
		}
		return store.ParseManifest(raw, desc.Digest)
	}
	delivery := &Delivery{core: m.core}
	top, err := get(ctx, ocispec.Descriptor{Digest: d})
	if top == nil || err != nil {
		delivery.Missing = []digest.Digest{d}
		return delivery, err
	}
	if delivery.tree, err = imagetree.Load(ctx, top, get); err != nil {
		return nil, err
	}
	if err := delivery.survey(ctx, promise, hold); err != nil {
		return nil, err
	}
	if top.IsChart() && len(delivery.Missing) == 0 {
		err = delivery.readChart(ctx)
	}
	return delivery, err
}

// Manifest returns the top manifest of a delivery that misses nothing.
func (d *Delivery) Manifest() *store.Manifest { return d.tree.Manifest }

func (d *Delivery) survey(ctx context.Context, promise Promise, hold func(...digest.Digest)) error {
	var everyGap []digest.Digest
	for node := range d.tree.All() {
		gaps, err := d.gaps(ctx, node, promise == nil, hold)
		if err != nil {
			return err
		}
		everyGap = append(everyGap, gaps...)
		if promise != nil {
			d.Missing = append(d.Missing, broken(node, gaps, promise)...)
		} else if node.Manifest != nil && !node.Manifest.IsIndex() && slices.Contains(gaps, node.Manifest.Config.Digest) {
			node.Manifest = nil // no client can do anything with it
		}
		if node.ForPlatform() && len(gaps) == 0 {
			d.Platforms = append(d.Platforms, platforms.Format(*node.Descriptor.Platform))
		} else if node.ForPlatform() {
			d.Absent = append(d.Absent, platforms.Format(*node.Descriptor.Platform))
		}
	}
	if promise == nil && len(d.Platforms) == 0 {
		d.Missing = everyGap
	}
	slices.Sort(d.Missing)
	d.Missing = slices.Compact(d.Missing)
	return nil
}

// gaps returns what the store lacks of one manifest: itself, or some of its blobs. A
// bundle is spared the check of sizes, since it repeats what its upstream served.
func (d *Delivery) gaps(ctx context.Context, node *imagetree.Node, checkSizes bool, hold func(...digest.Digest)) (gaps []digest.Digest, err error) {
	if node.Manifest == nil {
		return []digest.Digest{node.Descriptor.Digest}, nil
	}
	hold(node.Manifest.Digests()...)
	for _, blob := range node.OwnBlobs() {
		size, err := d.store.UnnamedSize(ctx, blob.Digest)
		if errors.Is(err, store.ErrNotFound) && inlined(blob) {
			size, err = int64(len(blob.Data)), d.putBytes(ctx, blob.Digest, blob.Data)
		}
		switch {
		case errors.Is(err, store.ErrNotFound):
			gaps = append(gaps, blob.Digest)
		case err != nil:
			return nil, err
		case checkSizes && size != blob.Size:
			return nil, fmt.Errorf("its manifest gives %s a size of %d, but that has %d bytes; build or save it again", blob.Digest, blob.Size, size)
		}
		d.Size += size
	}
	return gaps, nil
}

// broken returns those of a node's gaps, and of its absent children, that were not meant to be.
func broken(node *imagetree.Node, gaps []digest.Digest, promise Promise) (missing []digest.Digest) {
	if node.Manifest == nil {
		return nil // its parent knows whether that matters
	}
	_, partial := promise(node.Manifest.Digest)
	for _, child := range node.Children {
		if listed, _ := promise(child.Descriptor.Digest); child.Manifest == nil && (listed || !partial) {
			missing = append(missing, child.Descriptor.Digest)
		}
	}
	for _, gap := range gaps {
		if !partial || gap == node.Manifest.Config.Digest {
			missing = append(missing, gap)
		}
	}
	return missing
}

// Accept lets repo serve the delivery by digest.
func (d *Delivery) Accept(ctx context.Context, repo string) error {
	return source{core: d.core, repo: repo}.putManifests(ctx, d.tree, store.Imported)
}

// spareImported takes off an imported image's tree what never came with it, so that a
// verification asks only for what did, or for the platforms that the config names.
func (j *imageJob) spareImported(ctx context.Context, tree *imagetree.Node) {
	recordOf := func(node *imagetree.Node) store.Record {
		record, _ := j.src.store.Record(ctx, j.src.repo, node.Descriptor.Digest) // an unreadable one spares nothing
		return record
	}
	if j.session.mode != Local || recordOf(tree).Origin != store.Imported {
		return
	}
	asked := func(node *imagetree.Node) bool { return len(j.platforms) > 0 && node.ForPlatform() && !node.Skipped }
	for node := range tree.All() {
		if node.Manifest == nil || !recordOf(node).Partial || asked(node) {
			continue
		}
		node.Skipped = true
		// A child that was lost has left its record behind.
		came := slices.DeleteFunc(slices.Clone(node.Children), func(child *imagetree.Node) bool {
			return child.Manifest == nil && !asked(child) && recordOf(child).Origin != store.Imported
		})
		if len(came) > 0 {
			node.Children = came
		}
	}
}
