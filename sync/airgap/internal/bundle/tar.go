package bundle

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	maxEntries  = 500_000
	maxNameSize = 1024

	// maxBundleEntries is more than a record can list. No other entry of a bundle is kept.
	maxBundleEntries = 2_000_000

	// maxTrailer bounds the zeros with which tar fills its last record.
	maxTrailer = 16 << 20
)

// entry is a file of an archive. Nothing is ever written under its name.
type entry struct {
	io.Reader
	name string
	size int64

	// link is the entry that this one stands for, if it is a link.
	link string

	position
}

// nextEntry returns the entries in turn, and io.EOF at the archive's proper end.
type nextEntry func() (entry, error)

// tarEntries reads a tar that may be hostile.
type tarEntries struct {
	stream io.Reader
	tar    *tar.Reader
	count  int
	limit  int
	began  bool // whether a file has come that tells the form
}

func newTarEntries(stream io.Reader) *tarEntries {
	return &tarEntries{stream: stream, tar: tar.NewReader(stream), limit: maxEntries}
}

func (t *tarEntries) next() (entry, error) {
	for {
		header, err := t.tar.Next()
		t.count++
		switch {
		case errors.Is(err, io.EOF):
			return entry{}, t.end()
		case errors.Is(err, tar.ErrHeader) && t.count == 1:
			return entry{}, errUnknownForm
		case errors.Is(err, tar.ErrHeader), errors.Is(err, tar.ErrFieldTooLong):
			return entry{}, damagedf("the header of its entry %d is not valid, or the size before it is wrong", t.count)
		case err != nil:
			return entry{}, cutShort(err)
		case t.count > t.limit:
			return entry{}, fmt.Errorf("it has more entries than the limit of %d", t.limit)
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		e, err := checkHeader(header)
		if err != nil || header.Typeflag != tar.TypeDir {
			e.Reader = mapErrors{t.tar, cutShort}
			t.noteForm(e)
			return e, err
		}
	}
}

func (t *tarEntries) noteForm(e entry) {
	if !t.began && e.name == recordFile {
		t.limit = maxBundleEntries
	}
	t.began = t.began || !e.precedesRecord()
}

// precedesRecord reports whether e is one of those that a bundle may begin with.
func (e entry) precedesRecord() bool {
	return e.link == "" && (e.name == ocispec.ImageLayoutFile || e.name == partsFile)
}

// end reads what follows the last entry, and with it a compressed stream's checksum.
func (t *tarEntries) end() error {
	rest := io.LimitReader(t.stream, maxTrailer+1)
	buffer := make([]byte, 32<<10)
	total := 0
	for {
		n, err := rest.Read(buffer)
		total += n
		switch {
		case total > maxTrailer || len(bytes.Trim(buffer[:n], "\x00")) > 0:
			return damagedf("it goes on past its end")
		case errors.Is(err, io.EOF), errors.Is(err, errNoTrailer):
			return io.EOF
		case err != nil:
			return cutShort(err)
		}
	}
}

func checkHeader(header *tar.Header) (entry, error) {
	name := header.Name
	if len(name) > maxNameSize || path.IsAbs(name) || strings.Contains(name, `\`) || slices.Contains(strings.Split(name, "/"), "..") {
		return entry{}, fmt.Errorf("its entry %.100q leads out of the archive, which no tool for images or charts writes; do not trust the file", name)
	}
	e := entry{name: path.Clean(name), size: header.Size}
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return e, notRegular(name)
		}
	}
	if header.Typeflag == tar.TypeReg || header.Typeflag == tar.TypeDir {
		return e, nil
	}
	e.link = linkTarget(header)
	if e.link == "" || isList(e.name) || isList(e.link) {
		return e, notRegular(name)
	}
	return e, nil
}

// linkTarget returns the entry that a link leads to, or "" if that is outside the archive.
// docker save, skopeo and tar write a layer once, and its other names as links. Those are
// only ever looked up among the archive's own entries.
func linkTarget(header *tar.Header) string {
	var target string
	switch header.Typeflag {
	case tar.TypeSymlink:
		target = path.Join(path.Dir(path.Clean(header.Name)), header.Linkname)
	case tar.TypeLink:
		target = path.Clean(header.Linkname)
	}
	if path.IsAbs(header.Linkname) || !fs.ValidPath(target) || len(target) > maxNameSize {
		return ""
	}
	return target
}

func notRegular(name string) error {
	return fmt.Errorf("its entry %.100q is a link or a special file that Atoll does not follow; put the file itself there, as tar --dereference does", name)
}

// checkHeaders checks the headers of a plain tar and seeks past the rest, so that one that is
// unsafe or still being copied costs next to nothing.
func checkHeaders(file io.ReadSeeker) error {
	entries := newTarEntries(struct {
		io.Reader
		io.Seeker
	}{mapErrors{file, needTrailer}, file})
	for {
		if _, err := entries.next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (next nextEntry) each(take func(entry) error) error {
	for {
		e, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := take(e); err != nil {
			return err
		}
	}
}

// bytes returns the content of a small entry.
func (e entry) bytes(limit int64) ([]byte, error) {
	if e.size > limit {
		return nil, fmt.Errorf("its %s has %d bytes, past the limit of %d", e.name, e.size, limit)
	}
	content := make([]byte, e.size)
	_, err := io.ReadFull(e, content)
	return content, err
}
