package filetree

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
)

// MaxArchive bounds a tar file, before and after it is unpacked.
const MaxArchive = 100 << 20

var errTooLarge = fmt.Errorf("it unpacks to more than the limit of %d MiB", MaxArchive>>20)

// Untar reads a gzipped tar file into memory. Like Flux, it passes over symbolic links, and
// refuses all else that is neither a file nor a folder.
func Untar(archive io.Reader) (*Tree, error) {
	unzipped, err := gzip.NewReader(archive)
	if err != nil {
		return nil, fmt.Errorf("it is not a gzipped tar file (%w)", err)
	}
	u := untar{tree: New(), stream: &io.LimitedReader{R: unzipped, N: MaxArchive}}
	u.entries = tar.NewReader(u.stream)
	for err == nil {
		err = u.next()
	}
	switch {
	case u.stream.N == 0:
		return nil, errTooLarge
	case errors.Is(err, io.EOF):
		return u.tree, nil
	}
	return nil, err
}

type untar struct {
	tree    *Tree
	stream  *io.LimitedReader
	entries *tar.Reader
	// held counts apart from stream, since a sparse file is larger than what is read of it.
	held int64
}

func (u *untar) next() error {
	header, err := u.entries.Next()
	if err != nil {
		return err
	}
	name := path.Clean(header.Name)
	switch {
	case strings.Contains(name, `\`):
		return fmt.Errorf("the path %q is not safe", name)
	case header.Typeflag == tar.TypeSymlink, header.Typeflag == tar.TypeXGlobalHeader:
		return nil
	case header.Typeflag == tar.TypeDir && name == ".":
		return nil
	case header.Typeflag == tar.TypeDir:
		return u.tree.AddDir(name)
	case header.Typeflag != tar.TypeReg:
		return fmt.Errorf("%q is neither a file nor a folder", name)
	case header.Size > MaxArchive-u.held:
		return errTooLarge
	}
	u.held += header.Size
	content := make([]byte, header.Size)
	if _, err := io.ReadFull(u.entries, content); err != nil {
		return fmt.Errorf("%q is damaged or cut short", name)
	}
	return u.tree.AddFile(name, header.Size, func() ([]byte, error) { return content, nil })
}
