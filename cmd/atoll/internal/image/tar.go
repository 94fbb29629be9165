package image

import (
	"archive/tar"
	"bytes"
	"strings"
	"time"
)

// File is an entry of a tar. One with nil for content is a folder.
type File struct {
	Name    string
	Mode    int64
	Owner   int
	Time    time.Time
	Content []byte
}

// Tar returns an archive of files, which takes nothing from the system that it is made on.
func Tar(files []File) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range files {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: strings.TrimPrefix(f.Name, "/"), Mode: f.Mode, Uid: f.Owner, Gid: f.Owner, ModTime: f.Time, Size: int64(len(f.Content))}
		if f.Content == nil {
			header.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.Content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}
