package upstream

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/atoll/atoll/mirror/internal/sniff"
)

const (
	// sniffSize is enough compressed bytes to yield the first header of a tar file.
	sniffSize = 4 << 10

	gzipMagic      = "\x1f\x8b"
	tarMagic       = "ustar"
	tarMagicOffset = 257
	tarBlockSize   = 512
)

// decode undoes Content-Encoding: gzip, and reports whether it did. Servers put that
// label on a .tgz that they send as it is, and also compress one a second time, so the
// content decides. archive says that a gzip file is expected, whatever it holds.
func (a *answer) decode(archive bool) (bool, error) {
	if !strings.Contains(strings.ToLower(a.header.Get("Content-Encoding")), "gzip") {
		return false, nil
	}
	raw := bufio.NewReaderSize(a.body, sniffSize)
	a.body = readCloser{raw, a.body}
	head, err := raw.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return false, err
	}
	if !compressedInTransit(head, archive) {
		return false, nil
	}
	content, err := gzip.NewReader(raw)
	if err != nil {
		return false, damaged(err)
	}
	a.body = readCloser{gunzipped{content}, a.body}
	a.size = -1
	return true, nil
}

func compressedInTransit(head []byte, archive bool) bool {
	content, err := gzip.NewReader(bytes.NewReader(head))
	if err != nil {
		return false
	}
	inner, _ := io.ReadAll(io.LimitReader(content, tarBlockSize))
	return bytes.HasPrefix(inner, []byte(gzipMagic)) || !archive && !tarBlock(inner)
}

// tarBlock reports whether a tar file starts with block. An empty one is all zeros.
func tarBlock(block []byte) bool {
	return len(block) == tarBlockSize &&
		(bytes.HasPrefix(block[tarMagicOffset:], []byte(tarMagic)) || bytes.Count(block, []byte{0}) == tarBlockSize)
}

type readCloser struct {
	io.Reader
	io.Closer
}

// gunzipped fails as every other body does: with a failure.
type gunzipped struct{ content *gzip.Reader }

func (g gunzipped) Read(b []byte) (int, error) {
	n, err := g.content.Read(b)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(err)
	}
	return n, err
}

func damaged(err error) failure {
	if f, ok := errors.AsType[failure](err); ok {
		return f
	}
	f := failf("the compressed answer is damaged (%v)", err)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return f.withAttempts(attemptsBusy)
	}
	// What was read cannot be trusted, so it is not resumed.
	return f.withAttempts(attemptsLater)
}

// readAll reads and closes a body of at most limit bytes.
func (a *answer) readAll(limit int64) ([]byte, error) {
	defer func() { a.body.Close() }()
	tooLarge := failf("the answer is larger than the limit of %s", humanize.IBytes(uint64(limit)))
	if a.size > limit {
		return nil, tooLarge
	}
	if _, err := a.decode(false); err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(a.body, limit+1))
	if int64(len(content)) > limit {
		return nil, tooLarge
	}
	return content, err
}

// notJSON explains content that is not what was wanted, without quoting it.
func notJSON(content []byte, wanted string) failure {
	if sniff.IsHTML(content) {
		return failf("the answer is an HTML page, not %s", wanted).
			fix("a login page, a proxy or a website may be in the way: check the host name, and its url and credentials under upstreams")
	}
	return failf("the answer is not %s", wanted)
}
