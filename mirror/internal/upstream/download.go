package upstream

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
)

// download is a body that resumes by itself. Each resumption starts at the first
// target again, since a signed URL that it redirected to may have expired.
type download struct {
	pool    *Pool
	target  target
	request request
	subject string
	archive bool // see decode

	// immutable is set when the URL names the content by its digest.
	immutable bool

	ctx     context.Context
	cancel  context.CancelFunc
	retrier *retrier
	pace    pace // over all attempts

	first  *answer // what later answers must agree with
	body   io.ReadCloser
	ranged bool // whether to ask for the rest, as opposed to skipping the start

	offset    int64
	delivered maphash.Hash // of the bytes before offset
	err       error

	// These are for [Response.Fill].
	firstRange    span         // is asked for in place of the whole, unless it is empty
	opened        *rangeAnswer // the answer to that
	ignoresRanges bool
	split         bool // whether ranges were asked for
	mixesRanges   bool // whether the body is only one part among those
	direct        atomic.Pointer[target]
}

// start makes the first request. The download holds a slot until it ends, is closed,
// or ctx ends.
func (d *download) start(ctx context.Context, slot takeSlot) error {
	end, err := d.target.calls.Begin(d.target.host)
	if err != nil {
		return about(d.subject, err)
	}
	d.ctx, d.cancel = context.WithCancel(ctx)
	context.AfterFunc(d.ctx, end)
	d.pace = pace{window: d.pool.options.StallTimeout}
	d.retrier = d.pool.retrier()
	err = d.retrier.do(d.ctx, func() error {
		release, err := slot(d.ctx)
		if err != nil {
			return err
		}
		if err := d.open(); err != nil {
			release()
			return err
		}
		context.AfterFunc(d.ctx, release)
		return nil
	})
	if err != nil {
		d.cancel()
	}
	d.retrier.reset()
	return about(d.subject, err)
}

func (d *download) open() (err error) {
	var a *answer
	if d.firstRange.size() > 0 {
		a, err = d.openRange()
	}
	if a == nil && err == nil {
		a, err = d.pool.exchange(d.ctx, d.target, d.request)
	}
	if err != nil {
		return err
	}
	decoded, err := a.decode(d.archive)
	if err != nil {
		a.body.Close()
		return err
	}
	d.first = a
	d.body = a.body
	// A range counts compressed bytes, which need not be the same twice, and is safe
	// only if something shows that it is of the same file.
	d.ranged = !decoded && (d.immutable || version(a.header) != "")
	return nil
}

func (d *download) Read(b []byte) (int, error) {
	began := time.Now()
	for d.err == nil {
		n, err := d.body.Read(b)
		d.offset += int64(n)
		if n > 0 {
			d.delivered.Write(b[:n])
			d.pace.add(n, time.Since(began))
			if d.pace.left() > 0 { // a trickle earns no new attempts
				d.retrier.reset()
			}
			return n, nil // the body repeats its error on the next Read
		}
		if err == nil {
			return 0, nil
		}
		d.body.Close()
		d.err = d.recoverFrom(err)
		if d.err != nil {
			d.cancel()
		}
	}
	return 0, d.err
}

// Close may be called during a Read, which it ends. Cancelling closes the connection.
func (d *download) Close() error {
	d.cancel()
	return nil
}

// recoverFrom returns nil if there is more to read after a body has ended with err.
func (d *download) recoverFrom(err error) error {
	if d.offset == d.first.size || errors.Is(err, io.EOF) && d.first.size < 0 {
		return io.EOF
	}
	if errors.Is(err, io.EOF) {
		err = failf("the answer ended after %d of %d bytes", d.offset, d.first.size).tried(attemptsBusy)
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
		return asFault(err)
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
		return d.request.of(span{d.offset, d.first.size})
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
	return failf("the upstream sent another part than was asked for").tried(attemptsBusy)
}

func errChanged() error {
	return failf("it changed upstream during the download").tried(attemptsLater)
}

func skip(to io.Writer, body io.Reader, n int64) error {
	_, err := io.CopyN(to, body, n)
	if errors.Is(err, io.EOF) {
		return errChanged()
	}
	return err
}

// version returns what tells one state of a file from another, or "".
func version(header http.Header) string {
	if etag := header.Get("ETag"); etag != "" && !strings.HasPrefix(etag, "W/") {
		return etag
	}
	return header.Get("Last-Modified")
}
