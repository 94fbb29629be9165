package upstream

import (
	"context"
	"errors"
	"io"
	"time"
)

// ranges fetches what a file lacks, lowest bytes first. Each range is one attempt in a goroutine of its
// own, and what it leaves goes back in the queue. One that fails leaves the work to the others, so an
// upstream that allows few connections gets few, and only the failures of the last count as attempts.
type ranges struct {
	download *download
	to       File
	queue    []byteRange

	// whole is the answer for all the content, if that was asked for. It goes on for as long as it
	// is at the head of the queue, and is kept until the upstream has sent a range.
	whole     io.Reader
	wholeOpen bool
	wholeAt   int64
	// proven means that the upstream has sent a range, and refused that it sends no more.
	proven, refused bool

	running, limit int
	held           int  // ranges to go until the limit rises
	ownSlotBusy    bool // the download's, as against borrowed ones
	retrier        *retrier
	stallClock     stallClock

	answered chan struct{}
	ended    chan attempt
}

// attempt is how one range has ended.
type attempt struct {
	byteRange
	copied           int64
	took             time.Duration
	err              error
	ownSlot, ofWhole bool
}

func (d *download) fillInRanges(to File, whole io.Reader) error {
	r := &ranges{
		download:   d,
		to:         to,
		queue:      missingRanges(to, d.first.size),
		whole:      whole,
		wholeOpen:  d.opened == nil,
		limit:      maxRanges,
		retrier:    d.pool.retrier(),
		stallClock: stallClock{window: d.stallClock.window},
		answered:   make(chan struct{}, 1),
		ended:      make(chan attempt),
	}
	d.split = true
	d.mixesRanges = true
	d.direct.Store(&d.first.from)
	if d.opened != nil {
		r.startOpened(*d.opened)
	}
	err := r.run()
	if r.refused && d.ctx.Err() == nil {
		return r.fallBack()
	}
	d.cancel()
	for range r.running {
		// The whole answer ends the ranges when it fails, and has the reason.
		a := <-r.ended
		if a.ofWhole && a.err != nil && errors.Is(err, context.Canceled) {
			err = a.err
		}
	}
	return err
}

func (r *ranges) run() error {
	r.startMore()
	for r.running > 0 {
		select {
		case <-r.answered:
			r.proven = true
		case a := <-r.ended:
			if err := r.settle(a); err != nil {
				return err
			}
		}
		r.startMore()
	}
	return nil
}

// startOpened reads the range that the download began with, unless the file has turned out to need another.
func (r *ranges) startOpened(part rangeAnswer) {
	r.proven = true
	if len(r.queue) == 0 || r.queue[0].start != part.byteRange.start {
		part.body.Close()
		return
	}
	r.start(attempt{byteRange: r.next(part.byteRange.size()), ownSlot: true}, func(s byteRange) (int64, error) {
		defer part.body.Close()
		return copyRange(r.to, s, part.body)
	})
}

func (r *ranges) startMore() {
	d := r.download
	size := d.pool.rangeSize(d.first.size)
	// Until one range has come, a second would only be one more whole answer to give up.
	for len(r.queue) > 0 && r.running < r.limit && (r.proven || r.running < 2) {
		switch {
		case !r.ownSlotBusy && r.wholeOpen && r.queue[0].start == r.wholeAt:
			r.start(attempt{
				byteRange: r.next(size),
				ownSlot:   true,
				ofWhole:   true,
			}, func(s byteRange) (int64, error) {
				return copyRange(r.to, s, r.whole)
			})
		case !r.ownSlotBusy && r.wholeOpen && !r.proven && r.running > 0:
			return
		case !r.ownSlotBusy:
			r.closeWhole()
			r.start(attempt{byteRange: r.next(size), ownSlot: true}, func(s byteRange) (int64, error) { return r.fetch(d.ctx, s) })
		case !r.startBorrowed(size):
			return
		}
	}
}

func (r *ranges) startBorrowed(size int64) bool {
	d := r.download
	ctx, release, ok := d.pool.slotsOf(d.target).borrow(d.ctx)
	if !ok {
		return false
	}
	r.start(attempt{byteRange: r.next(size)}, func(s byteRange) (int64, error) {
		defer release()
		copied, err := r.fetch(ctx, s)
		if ctx.Err() != nil { // the slot was needed, which is no failure
			err = d.ctx.Err()
		}
		return copied, err
	})
	return true
}

func (r *ranges) closeWhole() {
	if r.wholeOpen {
		r.download.body.Close()
		r.wholeOpen = false
	}
}

// next takes at most size bytes off the head of the queue.
func (r *ranges) next(size int64) byteRange {
	head := &r.queue[0]
	taken := byteRange{head.start, head.start + min(head.size(), size)}
	head.start = taken.end
	if head.size() == 0 {
		r.queue = r.queue[1:]
	}
	return taken
}

func (r *ranges) start(a attempt, read func(byteRange) (int64, error)) {
	r.running++
	r.ownSlotBusy = r.ownSlotBusy || a.ownSlot
	go func() {
		began := time.Now()
		a.copied, a.err = read(a.byteRange)
		a.took = time.Since(began)
		r.ended <- a
	}()
}

func (r *ranges) fetch(ctx context.Context, s byteRange) (copied int64, err error) {
	part, err := r.download.askRange(ctx, s)
	if err != nil {
		return 0, err
	}
	defer part.body.Close()
	select {
	case r.answered <- struct{}{}:
	default:
	}
	return copyRange(r.to, part.byteRange, part.body)
}
