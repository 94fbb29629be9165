package view

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// maxScanned bounds the manifests of a repository in which those with no tag are looked
// for, since that takes reading them all.
const maxScanned = 500

// Image answers "Why is this image here?" for one manifest or index.
type Image struct {
	Name      string        `json:"name"`
	Tag       string        `json:"tag"` // "" if it has none
	Digest    digest.Digest `json:"digest"`
	MediaType string        `json:"mediaType"`
	Origin    store.Origin  `json:"origin"`
	Stored    time.Time     `json:"storedAt,omitzero"`

	// Size is that of its stored configs and layers, each counted once.
	Size      int64      `json:"size"`
	Platforms []Platform `json:"platforms"`

	// PartOf holds the indexes that list a manifest with no tag. Who needs one of those needs this too.
	PartOf Some[Tag] `json:"partOf"`

	Signed
	Why
	Attached Some[Attachment] `json:"attached"`
	Commands []Command        `json:"commands"`

	Tags Page[Tag] `json:"tags"`
}

// Tag is a name in a repository. Those of images that are known by digest alone are "".
type Tag struct {
	Tag    string        `json:"tag"`
	Digest digest.Digest `json:"digest"`
}

// Image describes what a digest or a tag names, or else the newest tag. q pages and searches the tags.
func (v *Views) Image(ctx context.Context, client Client, name string, want Tag, q Query) (*Image, error) {
	has, err := v.store.Catalog.Has(ctx, name)
	if !has {
		return nil, cmp.Or(err, notFound("no image is stored as %s; add it to images in the config, or pull, push or import it", name))
	}
	contents, err := v.store.Contents(ctx, name)
	if err != nil {
		return nil, err
	}
	if contents.OnlyFiles() {
		return nil, notFound("%s is a plain file, and no image; see /ui/files", name)
	}
	repo := store.Repository{Name: name, Contents: contents}
	all, err := v.tags(ctx, repo)
	if err != nil {
		return nil, err
	}
	chosen := choose(all, want, contents)
	top, err := v.store.Manifests.Get(ctx, name, chosen.Digest)
	if errors.Is(err, store.ErrNotFound) || err == nil && isFile(top) {
		return nil, notFound("%s has no stored %s; see its page for what it has", name, cmp.Or(want.Digest.String(), want.Tag, "tag"))
	} else if err != nil {
		return nil, err
	}
	record, err := v.store.Manifests.Record(ctx, name, top.Digest)
	if err != nil {
		return nil, err
	}

	search := parsePasted(q.text)
	found := filter(all, func(t Tag) bool { return q.matches(t.Tag) || search.hasDigest(t.Digest) })
	image := &Image{
		Name:      name,
		Tag:       chosen.Tag,
		Digest:    top.Digest,
		MediaType: top.MediaType,
		Origin:    record.Origin,
		Stored:    record.Stored,
		Tags:      pageOf(q, found, same),
	}
	image.Commands = client.imageCommands(image, v.needsLogin(name))
	if err := v.readParts(ctx, image); err != nil {
		return nil, err
	}
	image.Signed, err = v.signed(ctx, name, cmp.Or(image.Tag, top.Digest.String()), top.Digest)
	if err != nil {
		return nil, err
	}
	return image, v.explainImage(ctx, repo, image)
}

// explainImage fills in why an image is here.
func (v *Views) explainImage(ctx context.Context, repo store.Repository, image *Image) (err error) {
	var matches []Match
	if image.Tag == "" {
		matches, err = v.imagesWith(ctx, repo, func(d digest.Digest) bool { return d == image.Digest })
		if err != nil {
			return err
		}
	}
	var indexes []Tag
	for _, match := range filter(matches, func(m Match) bool { return m.Part != "" }) {
		indexes = append(indexes, match.Tag)
	}
	image.PartOf = someOf(indexes, shownMatches)
	manifests := []digest.Digest{image.Digest}
	for _, index := range image.PartOf.Items {
		manifests = append(manifests, index.Digest)
	}
	image.Why, err = v.why(ctx, repo.Name, slices.Compact(manifests)...)
	return err
}

func isFile(m *store.Manifest) bool {
	_, ok := m.File()
	return ok
}

func choose(all []Tag, want Tag, contents *store.Contents) Tag {
	switch {
	case want.Digest != "":
		if i := slices.IndexFunc(all, func(t Tag) bool { return t.Digest == want.Digest }); i >= 0 {
			return all[i]
		}
		return Tag{Digest: want.Digest}
	case want.Tag == "" && len(all) > 0:
		return all[0]
	default:
		return Tag{Tag: want.Tag, Digest: contents.Tags[want.Tag]}
	}
}

// tags returns a repository's tags, newest first, and then the images that have none.
func (v *Views) tags(ctx context.Context, r store.Repository) (all []Tag, err error) {
	tags, holdsImages := control.ImageTags(r.Contents)
	if !holdsImages { // a chart is an artifact too, for whoever asks for it as one
		tags = filter(r.ListedTags, func(tag string) bool { return !naming.AttachmentTag(tag) })
	}
	for _, tag := range newestFirst(tags) {
		all = append(all, Tag{Tag: tag, Digest: r.Tags[tag]})
	}
	if len(all) > maxScanned {
		return all, nil
	}
	revisions, err := v.store.Manifests.Revisions(ctx, r.Name)
	if err != nil || len(all) > 0 && len(revisions) > maxScanned {
		return all, err
	}
	tops, err := graph.TopsAmong(ctx, v.store, r.Name, first(revisions, maxScanned)) // a part is better than an empty page
	for _, top := range tops {
		if top.Tag != "" {
			continue
		}
		if m, err := v.store.Manifests.Get(ctx, r.Name, top.Digest); err == nil && m.Subject == nil && !isFile(m) {
			all = append(all, Tag{Digest: top.Digest})
		}
	}
	return all, err
}
