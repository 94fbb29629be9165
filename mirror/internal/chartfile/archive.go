package chartfile

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
)

const tarBlockSize = 512

// file is one file of an archive or a folder.
type file struct {
	name string // relative to the chart at the top of that archive or folder
	data []byte // nil unless it was asked for

	header     *tar.Header
	start, end int64 // its place in the tar stream, with headers and padding
}

// change is new content for a file.
type change struct {
	file *file
	data []byte
}

// readArchive checks a whole archive and lists its files, with the content of
// those that keep picks.
func readArchive(archive []byte, used *usage, keep func(name string) bool) ([]*file, error) {
	s, err := openStream(archive, used)
	if err != nil {
		return nil, err
	}
	var files []*file
	entries := tar.NewReader(s)
	for {
		start := blockEnd(s.offset)
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, damaged(err)
		}
		name, err := entryName(header)
		if err := cmp.Or(err, used.addFile(), s.reserve(header.Size)); err != nil {
			return nil, err
		}
		f := &file{name: name, start: start}
		if name != "" && keep(name) {
			f.header = header
			f.data = make([]byte, header.Size)
			_, err = io.ReadFull(entries, f.data)
		} else {
			_, err = io.Copy(io.Discard, entries)
		}
		if err != nil {
			return nil, damaged(err)
		}
		s.settle()
		f.end = blockEnd(s.offset)
		if name != "" {
			files = append(files, f)
		}
	}
	// The gzip checksum comes after the end of the tar stream.
	if _, err := io.Copy(io.Discard, s); err != nil {
		return nil, damaged(err)
	}
	return files, nil
}

func blockEnd(offset int64) int64 {
	return (offset + tarBlockSize - 1) / tarBlockSize * tarBlockSize
}

// replaceFiles copies an archive with some files changed. All other entries
// are copied raw, so their headers survive whatever dialect they are in.
func replaceFiles(archive []byte, changes []change) ([]byte, error) {
	s, err := openStream(archive, new(usage))
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	w.Header = s.member.Header
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.file.start, b.file.start) })
	for _, c := range changes {
		if _, err := io.CopyN(w, s, c.file.start-s.offset); err != nil {
			return nil, damaged(err)
		}
		if err := writeEntry(w, *c.file.header, c.data); err != nil {
			return nil, err
		}
		// The stream may end without the last file's padding.
		if _, err := io.Copy(io.Discard, io.LimitReader(s, c.file.end-s.offset)); err != nil {
			return nil, damaged(err)
		}
	}
	if _, err := io.Copy(w, s); err != nil {
		return nil, damaged(err)
	}
	err = w.Close()
	return out.Bytes(), err
}

// writeEntry writes one regular file to a tar stream, and no end marker.
func writeEntry(w io.Writer, header tar.Header, data []byte) error {
	header.Typeflag = tar.TypeReg
	header.Size = int64(len(data))
	if header.Format != tar.FormatGNU {
		// This gives plain USTAR where that is enough, and rounds no times.
		header.Format = tar.FormatPAX
	}
	entry := tar.NewWriter(w)
	if err := entry.WriteHeader(&header); err != nil {
		return fmt.Errorf("%q: %w", header.Name, err)
	}
	if _, err := entry.Write(data); err != nil {
		return err
	}
	return entry.Flush()
}
