package filecache

import (
	"compress/gzip"
	"os"
	"sync"
)

// compressors are used again, since each has over a megabyte of tables, and a sync writes an entry for each manifest.
var compressors = sync.Pool{New: func() any {
	compressor, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for an unknown level
	return compressor
}}

// Writer is an entry being written. Its writes never fail.
type Writer struct {
	final      string
	file       *os.File
	compressor *gzip.Writer
	err        error
}

func (w *Writer) Write(p []byte) (int, error) {
	if w.err == nil {
		_, w.err = w.compressor.Write(p)
	}
	return len(p), nil
}

// Close ends the entry. It takes the place of the old one only if keep is set and all
// was written. Later calls do nothing.
func (w *Writer) Close(keep bool) {
	if w.file == nil {
		return
	}
	complete := w.err == nil && w.compressor.Close() == nil
	closed := w.file.Close() == nil
	renamed := complete && closed && keep && os.Rename(w.file.Name(), w.final) == nil
	if !renamed {
		_ = os.Remove(w.file.Name())
	}
	compressors.Put(w.compressor)
	*w = Writer{err: os.ErrClosed}
}
