package upstream

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// payload is a blob from an offset on, as the body of a request.
type payload struct {
	Content
	offset int64
}

// attach makes the payload req's body. stall is called if the registry takes none of it for a window.
func (p *payload) attach(req *http.Request, window time.Duration, stall func()) (*sentBody, error) {
	if p == nil || p.offset == p.Size {
		return nil, nil
	}
	content, err := p.Open()
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, content, p.offset); err != nil {
		content.Close()
		return nil, err
	}
	body := &sentBody{content: content, left: p.Size - p.offset, window: window, timer: time.AfterFunc(window, stall)}
	body.timer.Stop()
	req.Body = body
	req.GetBody = nil
	req.ContentLength = body.left
	return body, nil
}

// sentBody times the pauses between its reads, which is when the registry is being waited for.
type sentBody struct {
	content io.ReadCloser
	left    int64
	window  time.Duration
	timer   *time.Timer

	mu  sync.Mutex // net/http may still read after it has returned an answer
	err error
}

func (b *sentBody) Read(p []byte) (int, error) {
	b.timer.Stop()
	if b.left == 0 {
		return 0, io.EOF
	}
	n, err := b.content.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	if errors.Is(err, io.EOF) && b.left > 0 {
		err = fmt.Errorf("the blob ends %d bytes early: %w", b.left, ErrMismatch)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.err = err
		return n, err
	}
	b.timer.Reset(b.window)
	return n, err
}

func (b *sentBody) Close() error {
	b.timer.Stop()
	return b.content.Close()
}

// readError returns why the blob could not be read, which is no fault of the connection. b may be nil.
func (b *sentBody) readError() error {
	if b == nil {
		return nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.err
}

// uploadStall returns what breaks off an upload to t.
func uploadStall(t target, window time.Duration, cancel context.CancelCauseFunc) func() {
	return func() {
		cancel(failf("%s stalled: it took no more bytes for %s", t, window).withAttempts(attemptsStalled))
	}
}
