package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"
)

// byteRange is the bytes from start up to end.
type byteRange struct{ start, end int64 }

func (s byteRange) size() int64 { return s.end - s.start }

// errNoRanges is the kind of an answer to a request for a range that is not that range.
var errNoRanges = errors.New("no ranges")

func notTheRange() failure {
	return failure{problem: "the upstream sent another part than was asked for", kind: errNoRanges}
}

// forRange returns r for a range. Some registries refuse one with no end.
func (r request) forRange(s byteRange) request {
	r = r.unconditional()
	r.header.Set("Range", fmt.Sprintf("bytes=%d-%d", s.start, s.end-1))
	return r
}

func (r request) unconditional() request {
	r.header = r.header.Clone()
	r.header.Del("If-None-Match")
	r.header.Del("If-Modified-Since")
	return r
}

// parseContentRange takes only a range that lies within a stated size.
// See https://www.rfc-editor.org/rfc/rfc9110#section-14.4.
func parseContentRange(value string) (s byteRange, size int64, ok bool) {
	var last int64
	_, err := fmt.Sscanf(value, "bytes %d-%d/%d", &s.start, &last, &size)
	if err != nil || s.start < 0 || last < s.start || size <= last {
		return byteRange{}, 0, false
	}
	return byteRange{s.start, last + 1}, size, true
}

// rangeAnswer is an answer that begins where it was asked to.
type rangeAnswer struct {
	*answer
	byteRange byteRange // it may end early, but not late
	total     int64
}

func (a *answer) partial() bool {
	return a.status == http.StatusPartialContent || a.header.Get("Content-Range") != ""
}

func (a *answer) asRange(asked byteRange) (rangeAnswer, bool) {
	sent, total, ok := parseContentRange(a.header.Get("Content-Range"))
	if !ok || sent.start != asked.start || a.size >= 0 && a.size != sent.size() {
		return rangeAnswer{}, false
	}
	sent.end = min(sent.end, asked.end)
	return rangeAnswer{a, sent, total}, true
}

// openRange makes the first request one for a range, which spares a large blob a connection
// that is given up halfway. It returns no answer if the whole must be asked for instead.
func (d *download) openRange() (*answer, error) {
	asked := d.firstRange
	a, err := d.pool.exchange(d.ctx, d.target, d.request.forRange(asked))
	switch f := failureOf(err); {
	case f.rejected():
		d.firstRange = byteRange{}
		return nil, nil
	case f.status >= http.StatusInternalServerError: // some proxies fail on every range
		d.firstRange = byteRange{}
		return nil, err
	case err != nil:
		return nil, err
	case !a.partial() && a.size != asked.size():
		d.ignoresRanges = true
		return a, nil
	}
	part, ok := a.asRange(asked)
	if !ok || a.header.Get("Content-Encoding") != "" {
		a.body.Close()
		d.firstRange = byteRange{}
		d.ignoresRanges = true
		return nil, nil
	}
	d.opened = &part
	return &answer{status: a.status, header: a.header, size: part.total, body: a.body, from: a.from}, nil
}

// askRange goes straight to where the last request was led. That target has the credentials and
// the right to a private address that its redirect gave it. Once it fails, as a signed URL does
// that has expired, the first target is asked again.
func (d *download) askRange(ctx context.Context, s byteRange) (rangeAnswer, error) {
	if direct := d.direct.Load(); direct != nil && direct.redirected {
		part, err := d.askRangeAt(ctx, *direct, s)
		if err == nil || ctx.Err() != nil || errors.Is(err, ErrLimited) {
			return part, err
		}
		d.direct.CompareAndSwap(direct, nil)
		if Temporary(err) {
			return part, err
		}
	}
	part, err := d.askRangeAt(ctx, d.target, s)
	if err == nil {
		d.direct.Store(&part.from)
	}
	return part, err
}

func (d *download) askRangeAt(ctx context.Context, t target, s byteRange) (rangeAnswer, error) {
	r := d.request.forRange(s)
	r.background = true // where the host holds requests back, a client's first one goes ahead of this
	a, err := d.pool.exchange(ctx, t, r)
	if failureOf(err).rejected() {
		return rangeAnswer{}, notTheRange()
	}
	if err != nil {
		return rangeAnswer{}, err
	}
	part, ok := a.asRange(s)
	if !ok || part.total != d.first.size || !d.sameContent(a) {
		a.body.Close()
		return rangeAnswer{}, notTheRange()
	}
	return part, nil
}

// sameContent reports whether a range counts the bytes that the first answer did.
func (d *download) sameContent(a *answer) bool {
	sameFile := d.immutable || validator(a.header) == validator(d.first.header)
	return sameFile && a.header.Get("Content-Encoding") == d.first.header.Get("Content-Encoding")
}

// splits reports whether the rest is worth asking for in ranges, and they can be told to be of one file.
func (d *download) splits() bool {
	if d.opened != nil {
		return true
	}
	offered := d.ranged && !d.ignoresRanges && d.first.header.Get("Accept-Ranges") != "none"
	return offered && d.first.size >= d.pool.options.RangedSize && (d.immutable || hasStrongValidator(d.first.header))
}

// hasStrongValidator reports whether other content would have another version. A file may change
// twice within the second of a recent date: https://www.rfc-editor.org/rfc/rfc9110#section-8.8.2.2.
func hasStrongValidator(header http.Header) bool {
	modified, err := http.ParseTime(validator(header))
	if err != nil {
		return validator(header) != "" && validator(header) == header.Get("ETag")
	}
	return upstreamsClock(header).Sub(modified) >= time.Minute
}

// copyBufferSize is all the memory that a connection's bytes take.
const copyBufferSize = 128 << 10

// copyRange returns how many bytes of s it has written.
func copyRange(to io.WriterAt, s byteRange, body io.Reader) (int64, error) {
	buffer := make([]byte, min(s.size(), copyBufferSize))
	n, err := io.CopyBuffer(io.NewOffsetWriter(to, s.start), io.LimitReader(body, s.size()), buffer)
	if err == nil && n < s.size() {
		err = failf("a range ended after %d of %d bytes", n, s.size()).withAttempts(attemptsBusy)
	}
	return n, err
}
