package selection

import (
	"cmp"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Images returns the pinned references, sorted.
func (l *Lock) Images() []naming.Image {
	if l == nil {
		return nil
	}
	return slices.SortedFunc(maps.Keys(l.images), func(a, b naming.Image) int { return cmp.Compare(a.String(), b.String()) })
}

// ImageRefs returns the references that an entry under images stands for: among the pinned
// tags, or with no lock among those that list returns.
func (l *Lock) ImageRefs(image config.Image, list func() ([]string, error)) (refs []naming.Image, err error) {
	if image.Ref.Reference() != "" {
		return []naming.Image{image.Ref}, nil
	}
	var tags []string
	if !l.pinsImages() {
		tags, err = list()
	}
	for _, ref := range l.Images() {
		if ref.Repository() == image.Ref.Repository() && ref.Digest == "" {
			tags = append(tags, ref.Tag)
		}
	}
	for _, tag := range image.Versions.Select(tags) {
		refs = append(refs, naming.Image{Host: image.Ref.Host, Path: image.Ref.Path, Tag: tag})
	}
	if len(refs) == 0 && l.pinsImages() {
		return nil, l.lacks("a tag that matches " + image.Versions.String())
	}
	return refs, err
}

// ImageDigest returns the pin of a reference, or "" with no lock.
func (l *Lock) ImageDigest(ref naming.Image) (digest.Digest, error) {
	if !l.pinsImages() {
		return "", nil
	}
	if pin, ok := l.images[ref]; ok {
		return pin, nil
	}
	return "", l.lacks("this image")
}

// pin gives a chart's image its digest. A lock leaves out one that the upstream lacks.
func (l *Lock) pin(image *store.NeededImage) {
	_, ref, _ := image.Place() // an invalid one is not in the lock
	image.Digest = l.images[ref]
	if image.Digest == "" && (image.Gap == nil || !graph.Absent(image.Gap)) {
		image.Gap = l.lacks("this image")
	}
}
