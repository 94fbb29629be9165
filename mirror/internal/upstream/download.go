package upstream

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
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
}

// start makes the first request. The download holds a slot until it ends, is closed,
// or ctx ends.
func (d *download) start(ctx context.Context, slot *semaphore.Weighted) error {
	end, err := d.target.calls.Begin(d.target.host)
	if err != nil {
		return about(d.subject, err)
	}
	d.ctx, d.cancel = context.WithCancel(ctx)
	context.AfterFunc(d.ctx, end)
	d.pace = pace{window: d.pool.options.StallTimeout}
	d.retrier = d.pool.retrier()
	err = d.retrier.do(d.ctx, func() error {
		if err := slot.Acquire(d.ctx, 1); err != nil {
			return err
		}
		if err := d.open(); err != nil {
			slot.Release(1)
			return err
		}
		context.AfterFunc(d.ctx, func() { slot.Release(1) })
		return nil
	})
	if err != nil {
		d.cancel()
	}
	d.retrier.reset()
	return about(d.subject, err)
}

func (d *download) open() error {
	a, err := d.pool.exchange(d.ctx, d.target, d.request)
	if err != nil {
		return err
	}
	decoded, err := a.decode(d.archive)
	if err != nil {
		a.body.Close()
		return err
	}
	d.first, d.body = a, a.body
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
		if d.err = d.recoverFrom(err); d.err != nil {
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
	r := d.request
	r.header = r.header.Clone()
	r.header.Del("If-None-Match")
	r.header.Del("If-Modified-Since")
	switch {
	case !d.ranged:
	case d.first.size < 0:
		r.header.Set("Range", fmt.Sprintf("bytes=%d-", d.offset))
	default:
		// Some registries refuse a range with no end.
		r.header.Set("Range", fmt.Sprintf("bytes=%d-%d", d.offset, d.first.size-1))
	}
	return r
}

// seek moves a's body to the download's offset, wherever the upstream started it.
func (d *download) seek(a *answer) error {
	if a.status != http.StatusPartialContent && a.header.Get("Content-Range") == "" {
		return d.skipStart(a)
	}
	var start int64
	_, err := fmt.Sscanf(a.header.Get("Content-Range"), "bytes %d-", &start)
	sameFile := d.immutable || version(a.header) == version(d.first.header)
	sameForm := a.header.Get("Content-Encoding") == d.first.header.Get("Content-Encoding")
	if err != nil || start < 0 || start > d.offset || !d.ranged || !sameFile || !sameForm {
		return d.wrongPart()
	}
	return skip(io.Discard, a.body, d.offset-start)
}

// skipStart takes a whole file, if it starts with the bytes that were handed out.
func (d *download) skipStart(a *answer) error {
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

func errChanged() error { return failf("it changed upstream during the download").tried(attemptsLater) }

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
