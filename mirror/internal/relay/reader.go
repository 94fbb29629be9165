package relay

import (
	"context"
	"io"
	"os"
)

type reader struct {
	blob *Blob
	file *os.File
	ctx  context.Context

	unsized bool // it ends where the download does
}

func (r *reader) sized(size int64) io.ReadSeekCloser {
	return struct {
		io.ReadSeeker
		io.Closer
	}{io.NewSectionReader(r, 0, size), r}
}

// ReadAt returns what has arrived, which may be less than asked for. That bends
// io.ReaderAt's rule, but SectionReader passes short reads on.
func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	readable, err := r.blob.await(r.ctx, r.file, offset)
	if err != nil {
		return 0, err
	}
	if readable <= offset && r.unsized {
		return 0, io.EOF
	}
	if readable <= offset {
		return 0, io.ErrUnexpectedEOF
	}
	return r.file.ReadAt(p[:min(int64(len(p)), readable-offset)], offset)
}

func (r *reader) Close() error {
	r.blob.release()
	return nil
}
