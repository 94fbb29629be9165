package bundle

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

var chartYAML = regexp.MustCompile(`^[^/]+/Chart\.yaml$`)

// archive is another tool's. Its lists may come last, so its blobs are stored as they pass.
type archive struct {
	sink  Sink
	lists map[string][]byte
	blobs map[string]ocispec.Descriptor // by entry, each with the media type that it would have as a layer
	links map[string]string
	chart bool
}

func readArchive(ctx context.Context, sink Sink, first entry, next nextEntry) (*Found, error) {
	a := archive{sink: sink, lists: map[string][]byte{}, blobs: map[string]ocispec.Descriptor{}, links: map[string]string{}}
	for e, err := first, error(nil); !errors.Is(err, io.EOF); e, err = next() {
		if err == nil {
			err = a.take(ctx, e)
		}
		if err != nil {
			return nil, err
		}
	}
	if len(a.lists) == 0 && a.chart {
		return &Found{Chart: true}, nil
	} else if len(a.lists) == 0 {
		return nil, errUnknownForm
	}
	images, err := a.indexed()
	// Docker writes both lists, and leaves an image that was saved by its ID out of the index.
	if err == nil && len(images) == 0 {
		images, err = a.saved(ctx)
	}
	if err == nil && len(images) == 0 {
		err = errors.New("it lists no image; save it again, and name the images")
	}
	return &Found{Images: images}, err
}

func (a *archive) take(ctx context.Context, e entry) (err error) {
	switch d := blobDigest(e.name); {
	case e.name == recordFile:
		return errors.New("it is a bundle that was packed again in another order; import the file that atoll export wrote, or the unpacked folder")
	case e.link != "":
		a.links[e.name] = e.link
	case e.name == ocispec.ImageIndexFile || e.name == savedManifest:
		if a.lists[e.name] != nil {
			return damagedf("it holds %s twice", e.name)
		}
		a.lists[e.name], err = e.bytes(maxRecordSize)
	case d != "" || savedFile.MatchString(e.name):
		err = a.store(ctx, d, e)
	case chartYAML.MatchString(e.name):
		a.chart = true
	}
	return err
}

// blobDigest reverses blobPath. It returns "" for any other name.
func blobDigest(name string) digest.Digest {
	d := digest.NewDigestFromEncoded(digest.Algorithm(path.Base(path.Dir(name))), path.Base(name))
	if d.Validate() != nil || blobPath(d) != name {
		return ""
	}
	return d
}

func (a *archive) store(ctx context.Context, d digest.Digest, e entry) (err error) {
	magic := make([]byte, min(magicSize, e.size))
	if _, err := io.ReadFull(e, magic); err != nil {
		return cutShort(needTrailer(err))
	}
	e.Reader = io.MultiReader(bytes.NewReader(magic), e.Reader)
	if d != "" {
		err = putEntry(ctx, a.sink, d, e)
	} else {
		d, err = a.sink.Add(ctx, e.size, e)
	}
	a.blobs[e.name] = ocispec.Descriptor{MediaType: layerType(magic), Digest: d, Size: e.size}
	return err
}

func (a *archive) indexed() (images []Listed, err error) {
	content, ok := a.lists[ocispec.ImageIndexFile]
	if !ok {
		return nil, nil
	}
	var index ocispec.Index
	if err := decodeJSON(ocispec.ImageIndexFile, content, &index); err != nil {
		return nil, err
	}
	for _, desc := range index.Manifests {
		if desc.Digest.Validate() != nil {
			return nil, damagedf("its %s has the invalid digest %.80q", ocispec.ImageIndexFile, desc.Digest)
		}
		if blob, ok := a.blobs[blobPath(desc.Digest)]; ok && blob.Size != desc.Size {
			return nil, damagedf("its blob %s has %d bytes where its %s says %d", desc.Digest, blob.Size, ocispec.ImageIndexFile, desc.Size)
		}
		images = append(images, Listed{Name: cmp.Or(desc.Annotations[ContainerdName], desc.Annotations[ocispec.AnnotationRefName]), Digest: desc.Digest})
	}
	return images, nil
}

// Whole reports whether the name says which repository the image belongs in. A lone word
// in a layout is a tag.
func (l Listed) Whole() bool { return strings.ContainsAny(l.Name, "/:@") }
