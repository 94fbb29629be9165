package bundle

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// joinedFiles reads files as one, at any offset.
type joinedFiles []sizedFile

type sizedFile struct {
	*os.File
	size int64
}

// open opens a file, or a first part and those that follow it.
func (j *joinedFiles) open(first string) error {
	whole, isPart := WholeName(first)
	if err := j.add(first); err != nil || !isPart {
		return err
	}
	for n := 2; n <= maxParts; n++ {
		err := j.add(PartName(whole, n))
		if errors.Is(err, fs.ErrNotExist) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (j *joinedFiles) add(name string) error {
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fs.ErrNotExist
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	*j = append(*j, sizedFile{file, info.Size()})
	return nil
}

func (j joinedFiles) size() (size int64) {
	for _, file := range j {
		size += file.size
	}
	return size
}

func (j joinedFiles) ReadAt(p []byte, offset int64) (read int, err error) {
	for _, file := range j {
		if offset >= file.size {
			offset -= file.size
			continue
		}
		piece := p[read:][:min(int64(len(p)-read), file.size-offset)]
		n, err := file.ReadAt(piece, offset)
		read += n
		if err != nil || read == len(p) {
			return read, err
		}
		offset = 0
	}
	return read, io.EOF
}

func (j joinedFiles) close() {
	for _, file := range j {
		_ = file.Close() // all that was written has been used
	}
}
