package upstream

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/dustin/go-humanize"
)

// floorRate is the bytes a second below which a transfer is given up. A host's 32 downloads
// stay above it on a link of 256 kbit/s.
const floorRate = 1000

// stallClock judges a transfer by the time spent waiting for it, so that a slow reader is no slow
// upstream. Within each window of that time, the floor rate's worth of bytes must come.
type stallClock struct {
	window time.Duration
	waited time.Duration
	bytes  int64
}

func (p *stallClock) add(bytes int, waited time.Duration) {
	p.bytes += int64(bytes)
	p.waited += waited
	if p.bytes > 0 && float64(p.bytes) >= floorRate*p.window.Seconds() {
		p.bytes = 0
		p.waited = 0
	}
}

// left returns how much longer the next bytes may take.
func (p *stallClock) left() time.Duration { return p.window - p.waited }

// watchedBody breaks off a body that falls below the floor rate.
type watchedBody struct {
	body       io.ReadCloser
	cancel     context.CancelCauseFunc
	stallClock stallClock
	target     target
	traffic    Traffic
	broke      func(error) error

	timer *time.Timer
	err   error
}

func (w *watchedBody) Read(b []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	if w.timer == nil {
		w.timer = time.AfterFunc(w.stallClock.left(), w.stall)
	} else {
		w.timer.Reset(w.stallClock.left())
	}
	began := time.Now()
	n, err := w.body.Read(b)
	w.timer.Stop()
	w.stallClock.add(n, time.Since(began))
	w.traffic.Received(w.target.host, n)
	if err != nil && !errors.Is(err, io.EOF) {
		err = w.broke(err)
	}
	w.err = err
	return n, err
}

// stall makes the Read under way return its cause.
func (w *watchedBody) stall() {
	w.cancel(failf("%s stalled: it sent less than %s/s for %s", w.target, humanize.Bytes(floorRate), w.stallClock.window).withAttempts(attemptsStalled))
}

func (w *watchedBody) Close() error {
	defer w.cancel(nil)
	return w.body.Close()
}
