package main

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"io"
	"os"
	"path"
	"time"
)

// archive is a tar.gz of one folder. It takes nothing from the file system but the files' content.
type archive struct {
	folder  string
	time    time.Time
	members []member
}

type member struct {
	name, source string
	mode         int64
}

func (a archive) write(w io.Writer) error {
	compressed := gzip.NewWriter(w)
	files := tar.NewWriter(compressed)
	for _, m := range a.members {
		content, err := os.ReadFile(m.source)
		if err != nil {
			return err
		}
		header := &tar.Header{Name: path.Join(a.folder, m.name), Mode: m.mode, Size: int64(len(content)), ModTime: a.time}
		if err := files.WriteHeader(header); err != nil {
			return err
		}
		if _, err := files.Write(content); err != nil {
			return err
		}
	}
	return cmp.Or(files.Close(), compressed.Close())
}
