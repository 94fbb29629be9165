package mirror

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"maps"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Artifact is a chart in OCI's form, in memory.
type Artifact struct {
	Metadata *chart.Metadata

	manifest *store.Manifest
	blobs    map[digest.Digest][]byte
}

// Wrap checks a chart's archive, and wraps it as helm push would, but with no time in it: the
// manifest is the same on every machine and every day. provenance may be nil.
func (a *Archives) Wrap(archive, provenance []byte) (*Artifact, error) {
	metadata, _, err := a.read(archive)
	if err != nil {
		return nil, err
	}
	return wrap(metadata, archive, provenance, nil)
}

// WrapFrom is [Archives.Wrap] for a client's archive, of which only a few are in memory at once.
// It fails with [store.ErrNotChart] if the archive is at fault.
func (a *Archives) WrapFrom(ctx context.Context, archive io.Reader, provenance []byte) (*store.WrappedChart, error) {
	if err := a.reading.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer a.reading.Release(1)
	content, err := io.ReadAll(io.LimitReader(archive, store.MaxChartSize))
	if err != nil {
		return nil, err
	}
	w, err := a.Wrap(content, provenance)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrNotChart, err)
	}
	return &store.WrappedChart{Manifest: w.manifest, Config: w.blobs[w.manifest.ChartConfig().Digest], Metadata: w.Metadata}, nil
}

func wrap(metadata *chart.Metadata, archive, provenance []byte, annotations map[string]string) (*Artifact, error) {
	config, err := json.Marshal(metadata)
	if err != nil {
		return nil, err
	}
	if len(config) > store.MaxChartConfigSize {
		return nil, fmt.Errorf("its Chart.yaml is larger than the limit of %d MiB", store.MaxChartConfigSize>>20)
	}
	w := &Artifact{Metadata: metadata, blobs: map[digest.Digest][]byte{}}
	manifest := ocispec.Manifest{
		Versioned:   specs.Versioned{SchemaVersion: 2},
		MediaType:   ocispec.MediaTypeImageManifest,
		Config:      w.add(store.MediaTypeChartConfig, config),
		Layers:      []ocispec.Descriptor{w.add(store.MediaTypeChartArchive, archive)},
		Annotations: map[string]string{ocispec.AnnotationTitle: metadata.Name, ocispec.AnnotationVersion: metadata.Version},
	}
	maps.Copy(manifest.Annotations, annotations)
	if provenance != nil {
		manifest.Layers = append(manifest.Layers, w.add(store.MediaTypeChartProvenance, provenance))
	}
	raw, err := json.Marshal(manifest)
	if err != nil {
		return nil, err
	}
	w.manifest, err = store.ParseManifest(raw, "")
	return w, err
}

func (w *Artifact) add(mediaType string, content []byte) ocispec.Descriptor {
	d := digest.FromBytes(content)
	w.blobs[d] = content
	return ocispec.Descriptor{MediaType: mediaType, Digest: d, Size: int64(len(content))}
}

// Digest returns that of the manifest.
func (w *Artifact) Digest() digest.Digest { return w.manifest.Digest }

// Parts yields the bytes of its blobs and of its manifest.
func (w *Artifact) Parts() iter.Seq2[digest.Digest, []byte] {
	parts := maps.Clone(w.blobs)
	parts[w.manifest.Digest] = w.manifest.Raw
	return maps.All(parts)
}

// Manifest returns its one manifest.
func (w *Artifact) Manifest(context.Context, digest.Digest) (*store.Manifest, error) {
	return w.manifest, nil
}

// Record returns an empty record.
func (w *Artifact) Record(context.Context, digest.Digest) (store.Record, error) {
	return store.Record{}, nil
}

// Blob opens one of its blobs.
func (w *Artifact) Blob(_ context.Context, blob ocispec.Descriptor) (io.ReadCloser, int64, error) {
	return io.NopCloser(bytes.NewReader(w.blobs[blob.Digest])), blob.Size, nil
}

// Referrers returns none.
func (w *Artifact) Referrers(context.Context, digest.Digest) ([]graph.Found, error) {
	return nil, nil
}

// Provenance returns the chart's .prov file or nil, and the digest of the archive that it should list.
func (w *Artifact) Provenance() (content []byte, archive digest.Digest) {
	return w.blobs[w.manifest.ChartProvenance().Digest], w.manifest.ChartArchive().Digest
}
