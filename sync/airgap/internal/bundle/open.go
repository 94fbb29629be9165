package bundle

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

// Opened is a verified bundle, whose blobs can be read in any order and side by side.
type Opened struct {
	Record *Record
	Identity

	// The blobs are in a folder, or else at their offsets in files that follow one another.
	folder  string
	files   joinedFiles
	offsets map[digest.Digest]int64
	sizes   map[digest.Digest]int64
}

// Open verifies all of a bundle as [Reader.Read] does, and leaves its blobs where they are. Those of a
// compressed one cannot be read there, and go to a temporary file that has no name. r needs no Sink.
func (r Reader) Open(ctx context.Context, file string) (*Opened, error) {
	o := &Opened{offsets: map[digest.Digest]int64{}, sizes: map[digest.Digest]int64{}}
	if err := o.read(ctx, r, file); err != nil {
		o.Close()
		return nil, err
	}
	return o, nil
}

func (o *Opened) read(ctx context.Context, r Reader, file string) error {
	sink := &openSink{Opened: o}
	first := firstPart(file)
	if compressed(first) {
		if err := sink.makeSpool(); err != nil {
			return err
		}
	}
	r.Sink = sink
	r.onlyBundles = true
	found, err := r.Read(ctx, file)
	if err != nil {
		return err
	}
	o.Record = found.Record
	o.Identity = found.Identity
	if sink.spool != nil {
		return nil
	}
	if info, err := os.Stat(first); err == nil && info.IsDir() {
		o.folder = first
		return nil
	}
	return o.locate(first)
}

func compressed(name string) bool {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() {
		return false // the reading says what is wrong
	}
	file, err := os.Open(name)
	if err != nil {
		return false
	}
	defer file.Close()
	return compressionOfFile(file) != uncompressed
}

// locate finds the blobs in a plain tar, or in its parts, by the headers alone.
func (o *Opened) locate(first string) error {
	if err := o.files.open(first); err != nil {
		return err
	}
	whole := io.NewSectionReader(o.files, 0, o.files.size())
	entries := newTarEntries(whole)
	for len(o.offsets) < len(o.sizes) {
		e, err := entries.next()
		if err != nil {
			return fmt.Errorf("it has changed while it was read: %w", err)
		}
		if d := blobDigest(e.name); d != "" {
			o.offsets[d], _ = whole.Seek(0, io.SeekCurrent) // it is within the section
		}
	}
	return nil
}

// Size returns the size of a blob. It returns false if the bundle lacks the blob, as a delta may.
func (o *Opened) Size(d digest.Digest) (int64, bool) {
	size, ok := o.sizes[d]
	return size, ok
}

// Blob opens a blob that the bundle has.
func (o *Opened) Blob(d digest.Digest) (io.ReadCloser, error) {
	if o.folder != "" {
		return os.Open(filepath.Join(o.folder, blobPath(d)))
	}
	return io.NopCloser(io.NewSectionReader(o.files, o.offsets[d], o.sizes[d])), nil
}

// Close closes its files.
func (o *Opened) Close() { o.files.close() }

// openSink verifies each blob, and notes it.
type openSink struct {
	*Opened
	spool *os.File // nil unless the bundle is compressed
}

func (s *openSink) makeSpool() (err error) {
	s.spool, err = os.CreateTemp("", "atoll")
	if err != nil {
		return noSpool(err)
	}
	s.files = joinedFiles{{File: s.spool}}
	return os.Remove(s.spool.Name())
}

func noSpool(err error) error {
	return problem.New(problem.Full, "it is compressed, and cannot be unpacked: %w", err).
		Fix("set TMPDIR to a folder with room for it, or unpack it first")
}

func (s *openSink) Put(_ context.Context, desc ocispec.Descriptor, content io.Reader) error {
	s.sizes[desc.Digest] = desc.Size
	if s.spool == nil {
		return store.CopyVerified(io.Discard, desc, content)
	}
	s.offsets[desc.Digest] = s.files[0].size
	s.files[0].size += desc.Size
	err := store.CopyVerified(s.spool, desc, content)
	if failed, ok := errors.AsType[*os.PathError](err); ok && failed.Path == s.spool.Name() {
		return noSpool(failed.Err)
	}
	return err
}

// Only other tools' archives need these.
func (*openSink) Add(context.Context, int64, io.Reader) (digest.Digest, error) {
	return "", errNoBundle
}
func (*openSink) Open(context.Context, digest.Digest) (io.ReadCloser, error) { return nil, errNoBundle }
