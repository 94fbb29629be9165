package upstream

import (
	"context"
	"hash/maphash"
	"io"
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

	ctx        context.Context
	cancel     context.CancelFunc
	retrier    *retrier
	stallClock stallClock // over all attempts

	first  *answer // what later answers must agree with
	body   io.ReadCloser
	ranged bool // whether to ask for the rest, as opposed to skipping the start

	offset    int64
	delivered maphash.Hash // of the bytes before offset
	err       error

	// These are for [Response.Fill].
	firstRange    byteRange    // is asked for in place of the whole, unless it is empty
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
	d.stallClock = stallClock{window: d.pool.options.StallTimeout}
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
	d.ranged = !decoded && (d.immutable || validator(a.header) != "")
	return nil
}

func (d *download) Read(b []byte) (int, error) {
	began := time.Now()
	for d.err == nil {
		n, err := d.body.Read(b)
		d.offset += int64(n)
		if n > 0 {
			d.delivered.Write(b[:n])
			d.stallClock.add(n, time.Since(began))
			if d.stallClock.left() > 0 { // a trickle earns no new attempts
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
