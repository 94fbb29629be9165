package bundle

import (
	"bytes"
	"context"
	"io"
	"path"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/store"
)

// storedBlob is an entry whose bytes are in the sink.
type storedBlob struct {
	Blob
	compression compression
	isJSON      bool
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

// maxLinks bounds a chain of links, which may be a loop.
const maxLinks = 8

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

// digestOf returns the digest of an entry. Docker's containerd store also lists blobs that it did not save.
func (a *archive) digestOf(name string) digest.Digest {
	if blob, ok := a.blobAt(name); ok {
		return blob.Digest
	}
	return blobDigest(a.resolve(name))
}
