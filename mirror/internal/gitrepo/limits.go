package gitrepo

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// Limits on one fetch.
const (
	maxListing  = 64 << 20  // the list of refs
	maxPack     = 256 << 20 // what is fetched
	maxUnpacked = 1 << 30   // the pack's objects, and also the commit's files
	maxObject   = 100 << 20 // GitHub's limit on a file
	maxObjects  = 400_000
)

// limitError is input past a limit.
type limitError struct{ error }

func pastLimit(format string, limit int) error { return limitError{fmt.Errorf(format, limit)} }

var (
	errListingTooLarge = pastLimit("its list of refs is larger than the limit of %d MiB", maxListing>>20)
	errPackTooLarge    = pastLimit("the download is larger than the limit of %d MiB", maxPack>>20)
	errUnpackedTooMuch = pastLimit("it unpacks to more than the limit of %d MiB", maxUnpacked>>20)
	errObjectTooLarge  = pastLimit("it has a file that is larger than the limit of %d MiB", maxObject>>20)
	errTooManyObjects  = pastLimit("it has more Git objects than the limit of %d", maxObjects)
)

// checkLimits must pass before go-git parses a pack, since that allocates whatever the pack declares.
func checkLimits(ctx context.Context, pack io.Reader) error {
	scanner := packfile.NewScanner(pack)
	_, count, err := scanner.Header()
	if err != nil {
		return err
	}
	if count > maxObjects {
		return errTooManyObjects
	}
	var total uint64
	for range count {
		size, err := nextSize(scanner)
		total += size
		switch {
		case err != nil:
			return err
		case size > maxObject:
			return errObjectTooLarge
		case total > maxUnpacked:
			return errUnpackedTooMuch
		case ctx.Err() != nil:
			return ctx.Err()
		}
	}
	return nil
}

// nextSize returns the memory that the next object takes.
func nextSize(scanner *packfile.Scanner) (uint64, error) {
	header, err := scanner.NextObjectHeader()
	if err != nil {
		return 0, err
	}
	size := uint64(header.Length)
	if size > maxObject {
		return 0, errObjectTooLarge
	}
	var start deltaStart
	_, _, err = scanner.NextObject(&start)
	if err != nil || !header.Type.IsDelta() {
		return size, err
	}
	result, err := start.resultSize()
	return max(size, result), err
}

// deltaStart keeps as much of a delta as holds its two sizes: that of its base, and of its result.
type deltaStart []byte

func (d *deltaStart) Write(b []byte) (int, error) {
	*d = append(*d, b[:min(len(b), 2*binary.MaxVarintLen64-len(*d))]...)
	return len(b), nil
}

func (d deltaStart) resultSize() (uint64, error) {
	sizes := bytes.NewReader(d)
	if _, err := binary.ReadUvarint(sizes); err != nil {
		return 0, err
	}
	return binary.ReadUvarint(sizes)
}
