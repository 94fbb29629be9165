package bundle

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

const (
	tarBlock   = 512
	tarTrailer = 2 * tarBlock

	writeChunk = 1 << 20
)

// Draft is what a bundle is to hold.
type Draft struct {
	// Record needs no Format and no Index.
	Record Record
	Index  []ocispec.Descriptor

	Key      crypto.Signer // nil for no signature
	PartSize int64         // 0 for one file
}

// Plan is a bundle that is laid out to the byte, and not yet written.
type Plan struct {
	Size int64
	// Digest is the bundle's, as in [Identity].
	Digest digest.Digest

	small    []smallEntry
	blobs    []Blob
	partSize int64
	parts    partsSlot
}

type smallEntry struct {
	name    string
	content []byte
}

// Opener returns the bytes of a blob. They are verified as they are written.
type Opener func(Blob) (io.ReadCloser, error)

// NewPlan lays a bundle out. The same draft always gives the same bytes.
func NewPlan(d Draft) (*Plan, error) {
	index, err := encodeEntry(ocispec.ImageIndexFile, ocispec.Index{
		Versioned: specs.Versioned{SchemaVersion: 2},
		MediaType: ocispec.MediaTypeImageIndex,
		Manifests: append([]ocispec.Descriptor{}, d.Index...),
	})
	if err != nil {
		return nil, err
	}
	d.Record.Format = format
	d.Record.Index = digest.FromBytes(index.content)
	record, err := encodeEntry(recordFile, d.Record)
	if err != nil {
		return nil, err
	}
	if err := d.Record.checkNames(); err != nil {
		return nil, problem.New("", "no Atoll would import the bundle, since it has %v", err).Fix("remove that from the store")
	}
	if err := decodeJSON(recordFile, record.content, new(Record)); err != nil {
		return nil, problem.New("", "no Atoll would import the bundle: %v", err).Fix("export a smaller selection")
	}
	layout := smallEntry{ocispec.ImageLayoutFile, fmt.Appendf(nil, `{"imageLayoutVersion":%q}`, ocispec.ImageLayoutVersion)}
	p := &Plan{
		Size:     tarTrailer,
		Digest:   digest.FromBytes(record.content),
		small:    []smallEntry{layout, record},
		blobs:    d.Record.Blobs,
		partSize: d.PartSize,
	}
	if d.Key != nil {
		signature, err := sign(d.Key, record.content)
		if err != nil {
			return nil, err
		}
		p.small = append(p.small, smallEntry{signatureFile, signature})
	}
	p.small = append(p.small, index)

	for _, e := range p.small {
		p.Size += entrySize(e.name, int64(len(e.content)))
	}
	for _, blob := range p.blobs {
		p.Size += entrySize(blobPath(blob.Digest), blob.Size)
	}
	if p.partSize > 0 {
		return p, p.reserveParts()
	}
	return p, nil
}

func encodeEntry[T any](name string, value T) (smallEntry, error) {
	content, err := json.Marshal(value)
	if len(content) > maxRecordSize {
		err = fmt.Errorf("the bundle's %s would be past the limit of %d MiB; export a smaller selection", name, maxRecordSize>>20)
	}
	return smallEntry{name, content}, err
}

func entryHeader(name string, size int64) *tar.Header {
	return &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o644, ModTime: time.Unix(0, 0)}
}

// entrySize asks the tar writer, since a long name or a huge size takes a longer header.
func entrySize(name string, size int64) int64 {
	var header bytes.Buffer
	_ = tar.NewWriter(&header).WriteHeader(entryHeader(name, size)) // writeTar reports the same error
	return int64(header.Len()) + wholeBlocks(size)
}

func wholeBlocks(size int64) int64 { return (size + tarBlock - 1) / tarBlock * tarBlock }

// Write writes the bundle to file, or its parts beside that name, in place of any earlier
// export. On an error nothing has a final name. progress is told the bytes written so far.
func (p *Plan) Write(ctx context.Context, file string, open Opener, progress func(done int64)) error {
	if err := checkTarget(file); err != nil {
		return err
	}
	out := &output{ctx: ctx, plan: p, name: file, progress: progress}
	defer out.discard()
	if err := p.writeTar(out, open); err != nil {
		return err
	}
	return out.commit()
}

func (p *Plan) writeTar(out io.Writer, open Opener) error {
	archive := tar.NewWriter(out)
	for _, e := range p.small {
		if err := archive.WriteHeader(entryHeader(e.name, int64(len(e.content)))); err != nil {
			return err
		}
		if _, err := archive.Write(e.content); err != nil {
			return err
		}
	}
	chunk := make([]byte, writeChunk)
	for _, blob := range p.blobs {
		if err := writeBlob(archive, blob, open, chunk); err != nil {
			return err
		}
	}
	return archive.Close()
}

// ChangedError names a blob that was opened with other bytes than the record says.
type ChangedError struct{ Digest digest.Digest }

func (e ChangedError) Error() string {
	return fmt.Sprintf("blob %s no longer matches its digest", e.Digest)
}
func (ChangedError) Unwrap() error { return store.ErrDamaged }

func writeBlob(archive *tar.Writer, blob Blob, open Opener, chunk []byte) error {
	content, err := open(blob)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := archive.WriteHeader(entryHeader(blobPath(blob.Digest), blob.Size)); err != nil {
		return err
	}
	verifier := blob.Digest.Verifier()
	size, err := io.CopyBuffer(io.MultiWriter(verifier, archive), io.LimitReader(content, blob.Size), chunk)
	if err == nil && (size != blob.Size || !verifier.Verified()) {
		return ChangedError{blob.Digest}
	}
	return err
}
