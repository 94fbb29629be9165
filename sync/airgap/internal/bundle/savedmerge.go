package bundle

import (
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
)

// withSaved completes and corrects index.json by manifest.json, which is all that docker load reads.
// Docker's index may lack images (moby/moby#51389), or have manifests with the wrong layers (moby/moby#47065).
// A manifest that is right is kept, since its digest may be the registry's.
func (a *archive) withSaved(ctx context.Context, indexed []Listed) ([]Listed, error) {
	// containerd reads only the index, so a fault in manifest.json alone does not refuse the file.
	tolerate := func(what string, err error) error {
		if cause, ok := errors.AsType[damage](err); ok && len(indexed) > 0 {
			a.warnf("%s is not imported, since %s; save it again", what, string(cause))
			return nil
		}
		return err
	}
	var images []savedImage
	if err := decodeJSON(savedManifest, a.lists[savedManifest], &images); err != nil {
		return indexed, tolerate("what "+ocispec.ImageIndexFile+" leaves out", err)
	}
	var files []string
	for _, image := range images {
		files = append(files, image.Config)
		files = append(files, image.Layers...)
	}
	if err := a.readAgain(ctx, files); err != nil {
		return nil, err
	}
	m := newMerge(a, indexed)
	for _, image := range images {
		err := m.add(ctx, image)
		if err != nil && len(m.withConfigOf(image)) == 0 {
			err = tolerate(image.String(), err)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.Concat(m.indexed, m.added), nil
}

// merge is an index with what manifest.json adds to it.
type merge struct {
	*archive
	indexed []Listed
	added   []Listed

	// These lead to places in indexed.
	byDigest map[digest.Digest][]int
	byName   map[naming.Image][]int
}

func newMerge(a *archive, indexed []Listed) *merge {
	m := &merge{archive: a, indexed: indexed, byDigest: map[digest.Digest][]int{}, byName: map[naming.Image][]int{}}
	for i, l := range indexed {
		m.byDigest[l.Digest] = append(m.byDigest[l.Digest], i)
		if name, err := naming.ParseImage(l.Reference); err == nil {
			m.byName[name] = append(m.byName[name], i)
		}
	}
	return m
}

func (m *merge) add(ctx context.Context, image savedImage) error {
	right, err := m.manifestsOf(ctx, image)
	if err != nil {
		return err
	}
	entries := m.entriesOf(reach(right, func(d digest.Digest) []digest.Digest { return m.parents[d] }))
	if len(entries) == 0 {
		entries = m.correct(image, right[0])
	}
	d := right[0]
	if len(entries) > 0 {
		d = m.indexed[entries[0]].Digest
	}
	if len(entries) == 0 && len(image.RepoTags) == 0 {
		m.added = append(m.added, Listed{Digest: d})
	}
	for _, name := range image.RepoTags {
		if !m.name(entries, name) {
			m.added = append(m.added, listedAs(name, d))
		}
	}
	for _, name := range image.Layers {
		m.used[m.digestOf(name)] = true
	}
	return nil
}

func (m *merge) entriesOf(manifests []digest.Digest) (entries []int) {
	for _, d := range manifests {
		entries = append(entries, m.byDigest[d]...)
	}
	return entries
}

func (m *merge) withConfigOf(image savedImage) []int {
	return m.entriesOf(m.byConfig[m.digestOf(image.Config)])
}

// correct finds the entries of index.json that are meant as the image, points them at the manifest right, and
// returns them.
func (m *merge) correct(image savedImage, right digest.Digest) []int {
	entries := m.withConfigOf(image)
	for _, name := range image.RepoTags {
		parsed, _ := naming.ParseImage(name) // no entry goes by an invalid name
		for _, i := range m.byName[parsed] {
			if m.manifests[m.indexed[i].Digest] == nil {
				entries = append(entries, i)
			}
		}
	}
	for _, i := range entries {
		if wrong := m.indexed[i].Digest; wrong != right {
			m.warnf("its manifest %s does not give the layers that docker load would take, so %s is served in its place", wrong, right)
			m.used[wrong] = true
			m.indexed[i].Digest = right
		}
	}
	return entries
}

// name reports whether one of entries has a name. An entry that has only that name's tag is given the whole name.
func (m *merge) name(entries []int, name string) bool {
	parsed, err := naming.ParseImage(name)
	if err != nil {
		return false
	}
	for _, i := range entries {
		l := &m.indexed[i]
		if l.Reference == "" && l.Tag != "" && l.Tag == parsed.Tag {
			*l = listedAs(name, l.Digest)
			return true
		}
		// ctr leaves the digest out of a name that has a tag too.
		has, _ := naming.ParseImage(l.Reference)
		if has.Name() == parsed.Name() && has.Tag == parsed.Tag {
			return true
		}
	}
	return false
}

// manifestsOf returns the archive's manifests that are right about an image, or else a new one.
func (a *archive) manifestsOf(ctx context.Context, image savedImage) (right []digest.Digest, err error) {
	for _, d := range a.byConfig[a.digestOf(image.Config)] {
		same, err := a.sameLayers(ctx, a.manifests[d].layers, image)
		if err != nil {
			return nil, err
		}
		if same {
			right = append(right, d)
		}
	}
	if len(right) > 0 {
		return right, nil
	}
	d, err := a.manifestFor(ctx, image)
	return []digest.Digest{d}, err
}

// sameLayers reports whether a manifest's layers are an image's, however each is compressed.
func (a *archive) sameLayers(ctx context.Context, layers []Blob, image savedImage) (bool, error) {
	if len(layers) != len(image.Layers) {
		return false, nil
	}
	for i, layer := range layers {
		saved, isHeld := a.blobAt(image.Layers[i])
		if layer.Digest == a.digestOf(image.Layers[i]) && (!isHeld || layer.Size == saved.Size) {
			continue
		}
		own, ownIsHeld := a.blobAt(blobPath(layer.Digest))
		if !isHeld || !ownIsHeld || own.Size != layer.Size {
			return false, nil
		}
		ownTar, err := a.decompressedBlob(ctx, own)
		if err != nil {
			return false, err
		}
		savedTar, err := a.decompressedBlob(ctx, saved)
		if err != nil || ownTar != savedTar {
			return false, err
		}
	}
	return true, nil
}
