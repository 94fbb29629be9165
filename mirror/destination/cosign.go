package destination

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"path"
	"slices"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

// isCosignList reports whether cosign adds to what is under a tag: each layer there is one signature or attestation.
func isCosignList(tag string) bool {
	return naming.AttachmentTag(tag) && slices.Contains([]string{".sig", ".att"}, path.Ext(tag))
}

// mergeCosign leaves under tag both the signatures in ours and those that are there, such as the site's own.
func (t *target) mergeCosign(ctx context.Context, repo repository, ours *store.Manifest, tag string, out *Outcome) error {
	release, err := t.merging.Acquire(ctx, repo.reference(tag))
	if err != nil {
		return err
	}
	defer release()
	theirs, err := repo.read(ctx, tag)
	switch {
	case err != nil || theirs != nil && theirs.Digest == ours.Digest:
		return err
	case theirs != nil && (theirs.IsIndex() || ours.IsIndex()):
		return problem.New(problem.Failed, "%s is there in a form that cannot be merged", repo.reference(tag)).Fix("delete that tag there")
	case theirs == nil || len(layersBeyond(theirs, ours)) == 0 && len(layersBeyond(ours, theirs)) > 0:
		return repo.write(ctx, ours, tag, theirs != nil, out)
	}
	// A delta will count on ours being there.
	if err := repo.ensure(ctx, ours, out); err != nil || len(layersBeyond(ours, theirs)) == 0 {
		return err
	}
	merged, err := repo.cosignList(ctx, theirs, slices.Concat(theirs.Layers, layersBeyond(ours, theirs)), out)
	if err != nil {
		return err
	}
	return repo.write(ctx, merged, tag, true, out)
}

// layersBeyond returns those of m that other lacks. Two signatures of one payload differ only in their annotations.
func layersBeyond(m, other *store.Manifest) []ocispec.Descriptor {
	return slices.DeleteFunc(slices.Clone(m.Layers), func(layer ocispec.Descriptor) bool {
		return slices.ContainsFunc(other.Layers, func(known ocispec.Descriptor) bool {
			return known.Digest == layer.Digest && maps.Equal(known.Annotations, layer.Annotations)
		})
	})
}

// cosignList returns a manifest like model with other layers, and uploads the config that lists them.
func (r repository) cosignList(ctx context.Context, model *store.Manifest, layers []ocispec.Descriptor, out *Outcome) (*store.Manifest, error) {
	image := ocispec.Image{RootFS: ocispec.RootFS{Type: "layers"}}
	for _, layer := range layers {
		image.RootFS.DiffIDs = append(image.RootFS.DiffIDs, layer.Digest)
	}
	content, err := json.Marshal(image)
	if err != nil {
		return nil, err
	}
	config := ocispec.Descriptor{MediaType: model.Config.MediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	if err := r.putBlob(ctx, config, open, out); err != nil {
		return nil, err
	}
	return encode(ocispec.Manifest{
		Versioned:   specs.Versioned{SchemaVersion: 2},
		MediaType:   model.MediaType,
		Config:      config,
		Layers:      layers,
		Annotations: model.Annotations,
	})
}
