package listen

import (
	"errors"
	"io"
	"math"
	"net"
	"os"
	"sync"
	"time"
)

// StallTimeout is how long a client may take no byte of an answer before it is dropped.
const StallTimeout = 90 * time.Second

// stallChecks is how often a blocked write is tried again within the timeout. The kernel wakes
// a writer only once a third of its buffer is free, which can be megabytes, but a new write
// takes whatever room there is. So even a very slow reader is seen to move.
const stallChecks = 30

// watchedConn fails a write once the client has taken nothing for the timeout. It lies beneath
// TLS, to which any missed deadline is final.
type watchedConn struct {
	*net.TCPConn
	timeout time.Duration

	mu       sync.Mutex
	deadline time.Time // the server's own, or zero

	writing sync.Mutex // TLS also writes while it reads
	held    *[]byte    // see hold
}

func watch(socket *net.TCPConn, timeout time.Duration) *watchedConn {
	c := &watchedConn{TCPConn: socket, timeout: timeout}
	c.arm()
	return c
}

func (c *watchedConn) Write(p []byte) (int, error) {
	c.writing.Lock()
	defer c.writing.Unlock()
	if c.held != nil {
		*c.held = append(*c.held, p...)
		return len(p), nil
	}
	return c.write(p)
}

func (c *watchedConn) write(p []byte) (int, error) {
	sent, err := c.send(func() (int64, error) {
		n, err := c.TCPConn.Write(p)
		p = p[n:]
		return int64(n), err
	})
	return int(sent), err
}

// ReadFrom keeps the way open for sendfile.
func (c *watchedConn) ReadFrom(r io.Reader) (int64, error) {
	part, ok := r.(*io.LimitedReader)
	if !ok {
		part = &io.LimitedReader{R: r, N: math.MaxInt64}
	}
	file, ok := part.R.(*os.File)
	if !ok {
		return io.Copy(struct{ io.Writer }{c}, r)
	}
	return c.send(func() (int64, error) {
		left := part.N
		n, err := c.TCPConn.ReadFrom(part)
		// Where sendfile is not to be had, more may have been read than was sent.
		if unsent := left - part.N - n; unsent > 0 {
			part.N += unsent
			if _, err := file.Seek(-unsent, io.SeekCurrent); err != nil {
				return n, err
			}
		}
		return n, err
	})
}

// send calls writeRest until all is sent, for as long as the client takes some of it.
// The socket's deadline is moved on only once it has passed, which spares most writes a timer.
func (c *watchedConn) send(writeRest func() (int64, error)) (sent int64, err error) {
	// A count, since a time would also pass while this process is suspended.
	idleChecks := -1 // the first deadline may be left from an earlier write
	for {
		n, err := writeRest()
		sent += n
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return sent, err
		}
		idleChecks++
		if n > 0 {
			idleChecks = 0
		}
		if idleChecks >= stallChecks {
			_ = c.SetLinger(0) // or the kernel would go on offering what it has buffered
			return sent, err
		}
		if late := c.arm(); late {
			return sent, err
		}
	}
}

// arm sets the socket's deadline to the next check, and reports whether the server's own has passed.
func (c *watchedConn) arm() (late bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	next := now.Add(c.timeout / stallChecks)
	if !c.deadline.IsZero() && c.deadline.Before(next) {
		next = c.deadline
	}
	_ = c.TCPConn.SetWriteDeadline(next) // a closed socket fails the write too
	return !next.After(now)
}

func (c *watchedConn) SetWriteDeadline(t time.Time) error {
	c.mu.Lock()
	c.deadline = t
	c.mu.Unlock()
	if !t.IsZero() { // the server clears it after each request
		c.arm()
	}
	return nil
}

func (c *watchedConn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}
