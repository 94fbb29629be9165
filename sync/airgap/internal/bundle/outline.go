package bundle

import (
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

// maxOutlined bounds the layers and children of all the manifests in an archive.
const maxOutlined = 2_000_000

// outline is what one manifest refers to.
type outline struct {
	config   digest.Digest
	layers   []Blob
	children []digest.Digest
	subject  digest.Digest

	// isSignature means that it is of the kind that cosign keeps under a tag.
	isSignature bool
}

// outlines has every manifest in an archive, since tools leave some out of their lists.
type outlines struct {
	manifests map[digest.Digest]*outline

	// These lead back from what the manifests refer to.
	parents, referrers, byConfig map[digest.Digest][]digest.Digest

	outlined int
}

func newOutlines() outlines {
	return outlines{
		manifests: map[digest.Digest]*outline{},
		parents:   map[digest.Digest][]digest.Digest{},
		referrers: map[digest.Digest][]digest.Digest{},
		byConfig:  map[digest.Digest][]digest.Digest{},
	}
}

// note outlines a blob if it is a manifest.
func (o *outlines) note(d digest.Digest, content []byte) error {
	m, invalid := store.ParseManifest(content, d)
	if invalid == nil && o.manifests[d] == nil {
		o.outline(m)
	}
	if o.outlined > maxOutlined {
		return fmt.Errorf("its manifests list more layers and manifests than the limit of %d; save the images in several files", maxOutlined)
	}
	return nil
}

func (o *outlines) outline(m *store.Manifest) {
	outlined := &outline{}
	if m.Config != nil {
		outlined.config = m.Config.Digest
		o.byConfig[m.Config.Digest] = append(o.byConfig[m.Config.Digest], m.Digest)
	}
	if m.Subject != nil {
		outlined.subject = m.Subject.Digest
		o.referrers[m.Subject.Digest] = append(o.referrers[m.Subject.Digest], m.Digest)
	}
	for _, layer := range m.Layers {
		outlined.layers = append(outlined.layers, Blob{Digest: layer.Digest, Size: layer.Size})
		outlined.isSignature = layer.MediaType == cosignPayload
	}
	for _, child := range m.Children {
		outlined.children = append(outlined.children, child.Digest)
		o.parents[child.Digest] = append(o.parents[child.Digest], m.Digest)
	}
	o.manifests[m.Digest] = outlined
	o.outlined += len(m.Layers) + len(m.Children)
}

// parts returns the config, the layers and the children of d, if it is a manifest.
func (o *outlines) parts(d digest.Digest) []digest.Digest {
	m := o.manifests[d]
	if m == nil {
		return nil
	}
	parts := append([]digest.Digest{m.config}, m.children...)
	for _, layer := range m.layers {
		parts = append(parts, layer.Digest)
	}
	return parts
}

// reach returns from and all that next leads to from there, the nearest first.
func reach(from []digest.Digest, next func(digest.Digest) []digest.Digest) (reached []digest.Digest) {
	seen := map[digest.Digest]bool{}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if d := queue[0]; !seen[d] {
			seen[d] = true
			reached = append(reached, d)
			queue = append(queue, next(d)...)
		}
	}
	return reached
}

func setOf(digests []digest.Digest) map[digest.Digest]bool {
	set := make(map[digest.Digest]bool, len(digests))
	for _, d := range digests {
		set[d] = true
	}
	return set
}
