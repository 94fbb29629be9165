package bundle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// maxListSize bounds the files in which another tool lists its images.
const maxListSize = 32 << 20

var chartYAML = regexp.MustCompile(`^[^/]+/Chart\.yaml$`)

// archive is the archive of another tool. Its lists may come last, so its blobs are stored as they are read.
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

// reopen reads the file again, and calls take for each entry.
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
