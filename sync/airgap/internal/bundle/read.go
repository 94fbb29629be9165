package bundle

import (
	"bytes"
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/store"
)

// A few bytes of JSON can decode to a hundred times as many, so these bound it beside its size.
const (
	maxJSONObjects = 500_000
	maxJSONValues  = 2_000_000

	// A large file may have more, if they are spread as thinly as in a true record.
	minBytesPerObject = 40
	minBytesPerValue  = 20
)

// Sink keeps blobs that have no name yet.
type Sink interface {
	// Put reads all of content, and fails with [store.ErrMismatch] unless it matches desc.
	Put(ctx context.Context, desc ocispec.Descriptor, content io.Reader) error

	// Add is Put for size bytes whose digest is not known.
	Add(ctx context.Context, size int64, content io.Reader) (digest.Digest, error)

	Open(ctx context.Context, d digest.Digest) (io.ReadCloser, error)
}

// Reader reads bundles, and the archives that other tools write.
type Reader struct {
	Sink Sink
	// Concurrent means that the Sink takes several blobs at once.
	Concurrent bool

	// Trusted holds sets of keys. If there are any, only a bundle that a key of each
	// set has signed gets as far as the Sink.
	Trusted [][]crypto.PublicKey

	// Progress, if set, is told how many of the file's bytes have been read.
	Progress func(done, total int64)

	onlyBundles bool
}

// Found is what a file turned out to be. Just one of Record, Listing, Chart and Charts is set.
type Found struct {
	Record  *Record
	Listing *Listing

	// Chart means that the file itself is a chart archive. Its bytes are not in the Sink.
	Chart bool
	// Charts is set for a folder of such archives.
	Charts *ChartFolder

	Identity
}

// Read verifies all of a file, a folder or a bundle's parts, and puts the blobs in the Sink.
func (r Reader) Read(ctx context.Context, file string) (*Found, error) {
	in, err := openInput(ctx, file, r.Progress)
	if errors.Is(err, errNoLayout) {
		return r.readCharts(ctx, file)
	} else if err != nil {
		return nil, err
	}
	defer in.close()
	found, err := r.read(ctx, file, in.next)
	isStoresFault := errors.Is(err, store.ErrFull) || errors.Is(err, store.ErrUnavailable)
	if err != nil && in.parts != nil && ctx.Err() == nil && !isStoresFault {
		err = in.parts.findDamagedParts(ctx, err)
	}
	return found, err
}

// read tells a bundle from the other forms by the entries that it begins with.
func (r Reader) read(ctx context.Context, file string, next nextEntry) (*Found, error) {
	first, err := next()
	for err == nil && first.precedesRecord() {
		first, err = next()
	}
	switch {
	case errors.Is(err, io.EOF):
		return nil, errUnknownForm
	case err != nil:
		return nil, err
	case first.name == recordFile:
		return r.readBundle(ctx, first, next)
	case len(r.Trusted) > 0:
		return nil, UntrustedError{}
	case r.onlyBundles:
		return nil, errNoBundle
	default:
		return readArchive(ctx, r.Sink, file, first, next)
	}
}

func decodeJSON(name string, content []byte, v any) error {
	objects := max(maxJSONObjects, len(content)/minBytesPerObject)
	values := max(maxJSONValues, len(content)/minBytesPerValue)
	if bytes.Count(content, []byte("{")) > objects || bytes.Count(content, []byte(",")) > values {
		return fmt.Errorf("its %s is past the limits of %d objects and %d values", name, objects, values)
	}
	if err := json.Unmarshal(content, v); err != nil {
		return damagedf("its %s is not valid (%v)", name, err)
	}
	return nil
}

func putEntry(ctx context.Context, sink Sink, d digest.Digest, e entry) error {
	err := sink.Put(ctx, ocispec.Descriptor{Digest: d, Size: e.size}, e)
	if errors.Is(err, store.ErrMismatch) {
		return damagedf("its blob %s does not match that digest", d)
	}
	return err
}
