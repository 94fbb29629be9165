package helmindex

import (
	"bytes"
	"compress/gzip"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
)

// maxPlainSize is the largest index that is also kept uncompressed.
const maxPlainSize = 16 << 20

// Index is a rendered index.yaml.
type Index struct {
	hash    string
	size    int64
	gzipped []byte
	plain   []byte // nil past maxPlainSize
}

// newIndex makes room for likelySize bytes, since growing to megabytes by appends would allocate five times that.
func newIndex(likelySize int64, write func(io.Writer) error) (*Index, error) {
	var gzipped bytes.Buffer
	zipper, _ := gzip.NewWriterLevel(&gzipped, gzip.BestSpeed) // fails only for an unknown level
	digester := digest.Canonical.Digester()
	index := &Index{}
	if likelySize <= maxPlainSize {
		index.plain = make([]byte, 0, likelySize)
	}
	if err := write(io.MultiWriter(zipper, digester.Hash(), plainWriter{index})); err != nil {
		return nil, err
	}
	err := zipper.Close()
	index.hash = digester.Digest().Encoded()
	index.gzipped = bytes.Clone(gzipped.Bytes())
	return index, err
}

type plainWriter struct{ *Index }

func (w plainWriter) Write(p []byte) (int, error) {
	w.size += int64(len(p))
	if w.size <= maxPlainSize {
		w.plain = append(w.plain, p...)
	} else {
		w.plain = nil
	}
	return len(p), nil
}

func (x *Index) memory() int { return cap(x.gzipped) + cap(x.plain) }

func (x *Index) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Type", "application/x-yaml")
	header.Set("Cache-Control", "no-cache")
	header.Set("Vary", "Accept-Encoding")
	header.Set("Etag", `"`+x.hash+`"`)
	switch {
	case acceptsGzip(r):
		header.Set("Etag", `"`+x.hash+`-gzip"`)
		header.Set("Content-Encoding", "gzip")
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(x.gzipped))
	case x.plain != nil:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(x.plain))
	case strings.Contains(r.Header.Get("If-None-Match"), header.Get("Etag")):
		w.WriteHeader(http.StatusNotModified)
	default:
		header.Set("Content-Length", strconv.FormatInt(x.size, 10))
		if plain, err := gzip.NewReader(bytes.NewReader(x.gzipped)); err == nil {
			_, _ = io.Copy(w, plain) // the client has left
		}
	}
}

func acceptsGzip(r *http.Request) bool {
	for coding := range strings.SplitSeq(r.Header.Get("Accept-Encoding"), ",") {
		name, weight, _ := strings.Cut(strings.ReplaceAll(coding, " ", ""), ";q=")
		if strings.EqualFold(name, "gzip") {
			return weight == "" || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}
