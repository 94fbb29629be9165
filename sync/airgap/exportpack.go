package airgap

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/containerd/platforms"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
)

// Name is a chart, an image or a plain file in a bundle.
type Name struct {
	Name   string        `json:"name"` // at Atoll, or a file's URL
	Digest digest.Digest `json:"digest"`
	Chart  bool          `json:"chart"`
	File   bool          `json:"file,omitempty"`
	// Attached marks a signature, an attestation or an SBOM.
	Attached bool `json:"attached,omitempty"`
	// Size is that of its blobs in the bundle, which others may share.
	Size int64 `json:"size"`
}

// packed is an export plan for one receiver: every name, and the bytes that the receiver lacks.
type packed struct {
	store  *store.Store
	record bundle.Record
	index  []ocispec.Descriptor
	names  []Name
	files  map[digest.Digest]storedBytes
}

// storedBytes says where the store has the bytes of a blob or a manifest.
type storedBytes struct {
	repo string // store.AnyRepo for a manifest
	size int64
}

func (p *exportPlan) pack(ctx context.Context, cfg *config.Config, receiver *inventory.Inventory) (*packed, error) {
	out := &packed{store: p.archives.Store(), names: []Name{}, files: map[digest.Digest]storedBytes{}}
	out.record = bundle.Record{Manifests: []bundle.Manifest{}, Blobs: []bundle.Blob{}, Sources: p.sources}
	for _, platform := range cfg.Platforms {
		out.record.Platforms = append(out.record.Platforms, platforms.Format(platform))
	}
	// What has a tag there is served by its digest too.
	has := maps.Clone(receiver.Held)
	for held := range receiver.Held {
		held.Tag = ""
		held.File = ""
		has[held] = true
	}
	roots := map[*graph.Node][]*graph.Root{}
	for _, root := range p.graph.Roots {
		roots[root.To] = append(roots[root.To], root)
	}
	dependents := p.graph.Dependents()
	for _, n := range p.graph.Nodes() {
		if !p.nodes[n] {
			continue
		}
		m, err := p.describe(ctx, n, roots[n], dependents[n])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", n.Names()[0], err)
		}
		out.record.Manifests = append(out.record.Manifests, m)
		if len(roots[n]) > 0 || slices.ContainsFunc(dependents[n], func(e *graph.Edge) bool { return e.Kind != graph.Child }) {
			out.add(item{n, m.Chart}, has, receiver.Blobs)
		}
	}
	digests := slices.Sorted(maps.Keys(out.files))
	for _, manifests := range []bool{true, false} {
		for _, d := range digests {
			if f := out.files[d]; manifests == (f.repo == store.AnyRepo) {
				out.record.Blobs = append(out.record.Blobs, bundle.Blob{Digest: d, Size: f.size})
			}
		}
	}
	slices.SortFunc(out.names, func(a, b Name) int { return cmp.Compare(a.Name, b.Name) })
	return out, nil
}

// add puts an item's bytes in the bundle, or notes that the receiver has it.
func (out *packed) add(it item, has map[inventory.Held]bool, hasBlob map[digest.Digest]bool) {
	var size int64
	for d, f := range it.files() {
		if !hasBlob[d] {
			size += f.size
			out.files[d] = f
		}
	}
	names := it.held()
	assumed := size == 0 && !slices.ContainsFunc(names, func(h inventory.Held) bool { return !has[h] })
	for _, h := range names {
		name := nameOf(h.Repo, h.Tag, h.Digest)
		if assumed {
			out.record.Assumes = append(out.record.Assumes, bundle.Assumed{Repo: h.Repo, Tag: h.Tag, Digest: h.Digest})
			continue
		}
		out.names = append(out.names, Name{
			Name:     cmp.Or(h.File, name),
			Digest:   h.Digest,
			Chart:    h.Chart,
			File:     h.File != "",
			Attached: it.Attachment(),
			Size:     size,
		})
		if !hasBlob[it.Digest] {
			out.index = append(out.index, it.descriptor(name))
		}
	}
}

// descriptor names the item in index.json: by its name at Atoll, and for containerd by the upstream's.
func (it item) descriptor(name string) ocispec.Descriptor {
	upstream, _ := bundle.UpstreamName(name)
	return ocispec.Descriptor{
		MediaType:   it.MediaType,
		Digest:      it.Digest,
		Size:        it.Size,
		Annotations: map[string]string{ocispec.AnnotationRefName: name, bundle.ContainerdName: upstream},
	}
}

// open returns the bytes of one of the record's blobs.
func (out *packed) open(ctx context.Context, blob bundle.Blob) (io.ReadCloser, error) {
	repo := out.files[blob.Digest].repo
	if blob.Digest.Algorithm() == digest.SHA256 { // the proof has read its link, and only another kind is filed under a different digest
		repo = store.AnyRepo
	}
	content, err := out.store.Blobs.Open(ctx, repo, blob.Digest)
	if err != nil {
		return nil, problem.New("", "%s: %w", blob.Digest, err).Fix("it was there when the export began, so run that again")
	}
	return content, nil
}

// verify reads one of the record's blobs again, which puts any damage on record.
func (out *packed) verify(ctx context.Context, d digest.Digest) error {
	return out.store.Blobs.Verify(ctx, out.files[d].repo, d)
}
