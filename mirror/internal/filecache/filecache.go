// Package filecache keeps files that only save work. A cache that cannot be read or
// written costs time and nothing else, so it reports no errors. Nor does it sync, as
// renameio would: gzip's checksum shows a file that a power cut has damaged.
package filecache

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/opencontainers/go-digest"
)

// Dir is a folder of entries, each a header of type H and a body.
type Dir[H any] string

func (d Dir[H]) path(key string) string {
	return filepath.Join(string(d), digest.FromString(key).Encoded()+".gz")
}

// Open returns the entry for key, or a nil body if there is none. Reading the body
// fails if the file is damaged.
func (d Dir[H]) Open(key string) (header H, body io.ReadCloser) {
	file, err := os.Open(d.path(key))
	if err != nil {
		return header, nil
	}
	r := newReader(file)
	line, err := r.header()
	if err != nil || json.Unmarshal(line, &header) != nil {
		r.Close()
		return *new(H), nil
	}
	_ = os.Chtimes(file.Name(), time.Time{}, time.Now()) // entries in use are not collected
	return header, r
}

// Remove drops the entry for key.
func (d Dir[H]) Remove(key string) { _ = os.Remove(d.path(key)) }

// Create begins an entry for key. The caller writes the body, and must call Close.
func (d Dir[H]) Create(key string, header H) *Writer {
	w := &Writer{final: d.path(key)}
	w.err = os.MkdirAll(string(d), 0o700)
	if w.err != nil {
		return w
	}
	w.file, w.err = os.CreateTemp(string(d), "new")
	if w.err != nil {
		return w
	}
	w.compressor = compressors.Get().(*gzip.Writer)
	w.compressor.Reset(w.file)
	w.err = json.NewEncoder(w.compressor).Encode(header)
	return w
}
