package upstream

import (
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"strings"
)

// recoverFrom returns nil if there is more to read after a body has ended with err.
func (d *download) recoverFrom(err error) error {
	if d.offset == d.first.size || errors.Is(err, io.EOF) && d.first.size < 0 {
		return io.EOF
	}
	if errors.Is(err, io.EOF) {
		err = failf("the answer ended after %d of %d bytes", d.offset, d.first.size).withAttempts(attemptsBusy)
	}
	if err := d.retrier.pause(d.ctx, err); err != nil {
		return about(d.subject, err)
	}
	return about(d.subject, d.retrier.do(d.ctx, d.resume))
}

func (d *download) resume() error {
	a, err := d.pool.exchange(d.ctx, d.target, d.rest())
	if d.ranged && failureOf(err).rejected() {
		d.ranged = false
		return d.resume()
	}
	if err != nil {
		return asStepFailure(err)
	}
	if err := d.seek(a); err != nil {
		a.body.Close()
		return err
	}
	d.body = a.body
	return nil
}

// rest returns the request for what is still missing.
func (d *download) rest() request {
	if d.ranged && d.first.size >= 0 {
		return d.request.forRange(byteRange{d.offset, d.first.size})
	}
	r := d.request.unconditional()
	if d.ranged {
		r.header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
	}
	return r
}

// seek moves a's body to the download's offset, wherever the upstream started it.
func (d *download) seek(a *answer) error {
	if !a.partial() {
		return d.skipStart(a)
	}
	var start int64
	_, err := fmt.Sscanf(a.header.Get("Content-Range"), "bytes %d-", &start)
	if err != nil || start < 0 || start > d.offset || !d.ranged || !d.sameContent(a) {
		return d.wrongPart()
	}
	return skip(io.Discard, a.body, d.offset-start)
}

// skipStart takes a whole file, if it starts with the bytes that were handed out.
func (d *download) skipStart(a *answer) error {
	if d.mixesRanges && !d.sameContent(a) {
		return errChanged()
	}
	if _, err := a.decode(d.archive); err != nil {
		return err
	}
	if a.size >= 0 && d.first.size >= 0 && a.size != d.first.size {
		return d.wrongPart()
	}
	var start maphash.Hash
	start.SetSeed(d.delivered.Seed())
	if err := skip(&start, a.body, d.offset); err != nil {
		return err
	}
	if start.Sum64() != d.delivered.Sum64() {
		return errChanged()
	}
	return nil
}

// wrongPart gives up on ranges, and then on the download.
func (d *download) wrongPart() error {
	if !d.ranged {
		return errChanged()
	}
	d.ranged = false
	return failf("the upstream sent another part than was asked for").withAttempts(attemptsBusy)
}

func errChanged() error {
	return failf("it changed upstream during the download").withAttempts(attemptsLater)
}

func skip(to io.Writer, body io.Reader, n int64) error {
	_, err := io.CopyN(to, body, n)
	if errors.Is(err, io.EOF) {
		return errChanged()
	}
	return err
}

// validator returns what tells one state of a file from another, or "".
func validator(header http.Header) string {
	if etag := header.Get("ETag"); etag != "" && !strings.HasPrefix(etag, "W/") {
		return etag
	}
	return header.Get("Last-Modified")
}
