package gitrepo

import (
	"archive/zip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/idxfile"
	"github.com/google/renameio/v2"

	"github.com/atoll/atoll/mirror/internal/filetree"
)

// A saved snapshot is a zip file with these two entries, which compresses neither, and has the tip's
// hash as its comment. So one rename replaces all of it, and its checksums show damage.
const (
	packEntry  = "pack"
	indexEntry = "idx"
)

// Snapshot is one commit. It holds its file open, so it stays whole when that is replaced or
// removed. The file is closed by the garbage collector, once nobody can read it.
type Snapshot struct {
	file  *os.File
	pack  *pack
	tip   plumbing.Hash // a commit, or an annotated tag
	files *filetree.Tree
}

func newSnapshot(file *os.File, p *pack, tip plumbing.Hash) (*Snapshot, error) {
	files, err := listFiles(p, tip)
	if err != nil {
		return nil, err
	}
	return &Snapshot{file: file, pack: p, tip: tip, files: files}, nil
}

// Files returns those of the commit. They are safe for concurrent use.
func (s *Snapshot) Files() fs.FS { return s.files }

// Close frees the disk at once. It is only for a snapshot whose files nobody has.
func (s *Snapshot) Close() error { return s.file.Close() }

// Save writes the snapshot to a file, by way of tempDir on the same file system.
func (s *Snapshot) Save(name, tempDir string) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	pending, err := renameio.NewPendingFile(name, renameio.WithTempDir(tempDir), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer func() { _ = pending.Cleanup() }() // the folder is emptied at the next start
	if err := s.write(zip.NewWriter(pending)); err != nil {
		return err
	}
	return pending.CloseAtomicallyReplace()
}

func (s *Snapshot) write(archive *zip.Writer) error {
	w, err := archive.CreateHeader(&zip.FileHeader{Name: packEntry, Method: zip.Store})
	if err != nil {
		return err
	}
	if _, err := io.Copy(w, fromStart(s.pack.content)); err != nil {
		return err
	}
	w, err = archive.CreateHeader(&zip.FileHeader{Name: indexEntry, Method: zip.Store})
	if err != nil {
		return err
	}
	if _, err := idxfile.NewEncoder(w).Encode(s.pack.index); err != nil {
		return err
	}
	return errors.Join(archive.SetComment(s.tip.String()), archive.Close())
}

// Open reads a file that [Snapshot.Save] wrote, and checks all of it.
func Open(name string) (*Snapshot, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	snapshot, err := readSnapshot(file)
	if err != nil {
		file.Close()
		return nil, err
	}
	_ = os.Chtimes(name, time.Time{}, time.Now()) // files in use are not collected
	return snapshot, nil
}

func readSnapshot(file *os.File) (*Snapshot, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	archive, err := zip.NewReader(file, info.Size())
	if err != nil {
		return nil, err
	}
	parts := map[string]*io.SectionReader{}
	for _, entry := range archive.File {
		parts[entry.Name], err = checkedPart(file, entry)
		if err != nil {
			return nil, err
		}
	}
	if parts[packEntry] == nil || parts[indexEntry] == nil {
		return nil, zip.ErrFormat
	}
	index := idxfile.NewMemoryIndex()
	if err := idxfile.NewDecoder(parts[indexEntry]).Decode(index); err != nil {
		return nil, err
	}
	return newSnapshot(file, newPack(parts[packEntry], index), plumbing.NewHash(archive.Comment))
}

func checkedPart(file io.ReaderAt, entry *zip.File) (*io.SectionReader, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	size, err := io.Copy(io.Discard, content)
	if err != nil {
		return nil, err
	}
	offset, err := entry.DataOffset()
	return io.NewSectionReader(file, offset, size), err
}
