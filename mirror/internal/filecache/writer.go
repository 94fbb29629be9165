package filecache

import (
	"compress/gzip"
	"os"
	"sync"
)

// zippers are used again, since each has over a megabyte of tables, and a sync writes an entry for each manifest.
var zippers = sync.Pool{New: func() any {
	zipper, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for an unknown level
	return zipper
}}

// Writer is an entry being written. Its writes never fail.
type Writer struct {
	final  string
	file   *os.File
	zipper *gzip.Writer
	err    error
}

func (w *Writer) Write(p []byte) (int, error) {
	if w.err == nil {
		_, w.err = w.zipper.Write(p)
	}
	return len(p), nil
}

// Close ends the entry. It takes the place of the old one only if keep is set and all
// was written. Later calls do nothing.
func (w *Writer) Close(keep bool) {
	if w.file == nil {
		return
	}
	complete := w.err == nil && w.zipper.Close() == nil
	closed := w.file.Close() == nil
	renamed := complete && closed && keep && os.Rename(w.file.Name(), w.final) == nil
	if !renamed {
		_ = os.Remove(w.file.Name())
	}
	zippers.Put(w.zipper)
	*w = Writer{err: os.ErrClosed}
}
