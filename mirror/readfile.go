package mirror

import (
	"cmp"
	"context"
	"fmt"
	"io"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// maxReadFile bounds a file that is read into memory. One that is only stored may have any size.
const maxReadFile = 32 << 20

// ErrFileTooLarge is the error for a file that is to be read and has more than 32 MiB.
var ErrFileTooLarge = fmt.Errorf("it is larger than the limit of %d MiB", maxReadFile>>20)

// ReadFile returns the content of a file that is stored, or that a session has fetched.
func (a *Archives) ReadFile(ctx context.Context, file *File) ([]byte, error) {
	switch {
	case file.Size > maxReadFile:
		return nil, ErrFileTooLarge
	case file.start != nil:
		return file.start, nil
	}
	blob := ocispec.Descriptor{Digest: file.Digest, Size: file.Size}
	return graph.ReadBlob(ctx, graph.StoredRepository{Store: a.store, Name: store.AnyRepo}, blob, maxReadFile)
}

// fileStart returns as much of a file as tells what it holds.
func (a *Archives) fileStart(ctx context.Context, file *File) ([]byte, error) {
	if file.start != nil {
		return file.start[:min(len(file.start), sniffSize)], nil
	}
	content, err := a.store.Blobs.Open(ctx, store.AnyRepo, file.Digest)
	if err != nil {
		return nil, err
	}
	start, err := io.ReadAll(io.LimitReader(content, sniffSize))
	return start, cmp.Or(err, content.Close())
}
