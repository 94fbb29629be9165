package bundle

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/store"
)

// maxLinks bounds a chain of links, which may be a loop.
const maxLinks = 8

// maxListSize bounds the files in which another tool lists its images.
const maxListSize = 32 << 20

var chartYAML = regexp.MustCompile(`^[^/]+/Chart\.yaml$`)

// archive is another tool's. Its lists may come last, so its blobs are stored as they pass.
type archive struct {
	sink Sink
	file string

	// folder is where in the file the layout is, with its slash. It is "" for the top.
	folder string

	// These go by the name of an entry.
	lists  map[string][]byte
	blobs  map[string]storedBlob
	links  map[string]string
	unread map[string]bool

	outlines
	warnings []error

	// used has the blobs that are accounted for, beside those that the listed manifests lead to.
	used map[digest.Digest]bool
}

// storedBlob is an entry whose bytes are in the sink.
type storedBlob struct {
	Blob
	compression compression
	isJSON      bool
}

func newArchive(sink Sink, file, folder string) *archive {
	return &archive{
		sink:     sink,
		file:     file,
		folder:   folder,
		lists:    map[string][]byte{},
		blobs:    map[string]storedBlob{},
		links:    map[string]string{},
		unread:   map[string]bool{},
		outlines: newOutlines(),
		used:     map[digest.Digest]bool{},
	}
}

func readArchive(ctx context.Context, sink Sink, file string, first entry, next nextEntry) (*Found, error) {
	a := newArchive(sink, file, "")
	if err := a.readEntry(ctx, first); err != nil {
		return nil, err
	}
	if err := next.each(func(e entry) error { return a.readEntry(ctx, e) }); err != nil {
		return nil, err
	}
	switch folders := a.foldersWithLists(); {
	case len(a.lists) > 0:
	case slices.ContainsFunc(slices.Collect(maps.Keys(a.unread)), chartYAML.MatchString):
		return &Found{Chart: true}, nil
	case len(folders) == 1:
		a = newArchive(sink, file, folders[0])
		if err := a.reopen(ctx, func(e entry) error { return a.readEntry(ctx, e) }); err != nil {
			return nil, err
		}
	case len(folders) > 1:
		return nil, fmt.Errorf("it has an %s or a %s in %d folders; unpack it, and import each", ocispec.ImageIndexFile, savedManifest, len(folders))
	case a.unread["repositories"]:
		return nil, errors.New("it has no manifest.json, as Docker wrote before 1.10; load it into Docker 20.10, and save it again")
	default:
		return nil, errUnknownForm
	}
	listing, err := a.listing(ctx)
	return &Found{Listing: listing}, err
}

// foldersWithLists finds a layout that was packed with the folder around it.
func (a *archive) foldersWithLists() []string {
	folders := map[string]bool{}
	for name := range a.unread {
		if folder, base := path.Split(name); isList(base) {
			folders[folder] = true
		}
	}
	return slices.Collect(maps.Keys(folders))
}

// reopen goes through the entries once more.
func (a *archive) reopen(ctx context.Context, take func(entry) error) error {
	in, err := openInput(ctx, a.file, nil)
	if err != nil {
		return err
	}
	defer in.close()
	return in.next.each(func(e entry) error {
		e.name = strings.TrimPrefix(e.name, a.folder)
		e.link = strings.TrimPrefix(e.link, a.folder)
		return take(e)
	})
}

// isList reports whether an entry says what an archive holds.
func isList(name string) bool {
	return name == ocispec.ImageIndexFile || name == savedManifest || name == recordFile
}

func (a *archive) readEntry(ctx context.Context, e entry) (err error) {
	switch {
	case e.name == recordFile:
		return errors.New("it is a bundle that was packed again in another order; import the file that atoll export wrote, or the unpacked folder")
	case e.link != "":
		a.links[e.name] = e.link
	case isList(e.name):
		if a.lists[e.name] != nil {
			return damagedf("it holds %s twice", e.name)
		}
		a.lists[e.name], err = e.bytes(maxListSize)
	case blobDigest(e.name) != "", savedFile.MatchString(e.name), skopeoFile.MatchString(e.name):
		err = a.store(ctx, e)
	default:
		a.unread[e.name] = true
	}
	return err
}

func (a *archive) store(ctx context.Context, e entry) (err error) {
	magic := make([]byte, min(magicSize, e.size))
	if _, err := io.ReadFull(e, magic); err != nil {
		return cutShort(needTrailer(err))
	}
	blob := storedBlob{
		Blob:        Blob{Digest: blobDigest(e.name), Size: e.size},
		compression: compressionOf(magic),
		isJSON:      beginsObject(magic),
	}
	e.Reader = io.MultiReader(bytes.NewReader(magic), e.Reader)
	var content bytes.Buffer
	if blob.isJSON && e.size <= store.MaxManifestSize {
		e.Reader = io.TeeReader(e.Reader, &content)
	}
	if blob.Digest != "" {
		err = putEntry(ctx, a.sink, blob.Digest, e)
	} else {
		blob.Digest, err = a.sink.Add(ctx, e.size, e)
	}
	if err != nil {
		return err
	}
	a.blobs[e.name] = blob
	return a.note(blob.Digest, content.Bytes())
}

func beginsObject(content []byte) bool {
	return bytes.HasPrefix(bytes.TrimSpace(content), []byte("{"))
}

// add stores bytes that are no entry of the archive.
func (a *archive) add(ctx context.Context, content []byte) (Blob, error) {
	size := int64(len(content))
	d, err := a.sink.Add(ctx, size, bytes.NewReader(content))
	if err != nil {
		return Blob{}, err
	}
	return Blob{Digest: d, Size: size}, a.note(d, content)
}

// content reads a small blob back.
func (a *archive) content(ctx context.Context, name string, blob Blob, limit int64) ([]byte, error) {
	stored, err := a.sink.Open(ctx, blob.Digest)
	if err != nil {
		return nil, err
	}
	defer stored.Close()
	return entry{Reader: stored, name: name, size: blob.Size}.bytes(limit)
}

// resolve returns the entry that a path in a list leads to.
func (a *archive) resolve(name string) string {
	name = path.Clean("/" + name)[1:]
	for range maxLinks {
		if _, held := a.blobs[name]; held || a.links[name] == "" {
			break
		}
		name = a.links[name]
	}
	return name
}

func (a *archive) blobAt(name string) (storedBlob, bool) {
	blob, ok := a.blobs[a.resolve(name)]
	return blob, ok
}

// readAgain stores those of the named entries that were passed over. A list can give a layer any
// name, but storing every entry at once would fill the store from a tar that holds no image.
func (a *archive) readAgain(ctx context.Context, names []string) error {
	wanted := map[string]bool{}
	for _, name := range names {
		if target := a.resolve(name); a.unread[target] {
			wanted[target] = true
		}
	}
	if len(wanted) == 0 {
		return nil
	}
	return a.reopen(ctx, func(e entry) error {
		if !wanted[e.name] {
			return nil
		}
		delete(a.unread, e.name)
		return a.store(ctx, e)
	})
}
