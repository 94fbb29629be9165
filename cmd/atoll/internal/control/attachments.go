package control

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/atoll/atoll/sync/airgap"
)

// attachments are the files that a command takes along to the leader.
type attachments struct {
	dir   string
	names []string // under dir
}

var partSuffix = regexp.MustCompile(`\.[0-9]{3}$`)

// attachmentsFor returns a file with its provenance or the other parts of its bundle, or a folder with all in it.
func attachmentsFor(path string) (attachments, error) {
	a := attachments{dir: filepath.Dir(path)}
	name := filepath.Base(path)
	info, statErr := os.Stat(path)
	if statErr == nil && info.IsDir() {
		err := fs.WalkDir(os.DirFS(path), ".", func(file string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				a.names = append(a.names, filepath.Join(name, file))
			}
			return err
		})
		return a, err
	}
	if statErr == nil && !partSuffix.MatchString(name) {
		a.names = []string{name}
		if _, err := os.Stat(path + airgap.ProvenanceSuffix); err == nil {
			a.names = append(a.names, name+airgap.ProvenanceSuffix)
		}
		return a, nil
	}
	beside, err := os.ReadDir(a.dir)
	for _, entry := range beside {
		if partSuffix.MatchString(entry.Name()) && partSuffix.ReplaceAllString(entry.Name(), "") == partSuffix.ReplaceAllString(name, "") {
			a.names = append(a.names, entry.Name())
		}
	}
	if len(a.names) == 0 {
		return a, cmp.Or(statErr, err)
	}
	return a, nil
}

func (a attachments) pack(w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, name := range a.names {
		if err := packFile(archive, filepath.Join(a.dir, name), name); err != nil {
			return err
		}
	}
	return archive.Close()
}

func packFile(archive *tar.Writer, path, name string) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return &fs.PathError{Op: "sending", Path: path, Err: errors.New("only a plain file can go to the leader; save it as one")}
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.CopyN(archive, file, info.Size())
	return err
}

// unpack writes what pack sent under dir, and nowhere else.
func unpack(r io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	archive := tar.NewReader(r)
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := root.MkdirAll(filepath.Dir(header.Name), 0o700); err != nil {
			return err
		}
		file, err := root.Create(header.Name)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, archive)
		if err := cmp.Or(err, file.Close()); err != nil {
			return err
		}
	}
}
