package listen

import (
	"net/http"
	"slices"
	"sync"
	"time"
)

// streamPiece is the most that counts as one step of progress on an HTTP/2 stream.
const streamPiece = 32 << 10

// WatchStreams returns next, with each HTTP/2 stream reset once its client has taken nothing
// for the timeout. A client can stop one stream and go on reading the connection.
func WatchStreams(next http.Handler, timeout time.Duration) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor != 2 {
			next.ServeHTTP(w, r)
			return
		}
		stream := &watchedStream{ResponseWriter: w, response: http.NewResponseController(w), timeout: timeout}
		defer stream.end()
		next.ServeHTTP(stream, r)
	})
}

// watchedStream keeps a timer of its own. A stream's deadline would also run while the
// handler waits for an upstream.
type watchedStream struct {
	http.ResponseWriter
	response *http.ResponseController
	timeout  time.Duration
	timer    *time.Timer

	mu    sync.Mutex
	ended bool
}

func (s *watchedStream) Write(p []byte) (sent int, err error) {
	for piece := range slices.Chunk(p, streamPiece) {
		s.watch()
		n, err := s.ResponseWriter.Write(piece)
		s.timer.Stop()
		sent += n
		if err != nil {
			return sent, err
		}
	}
	return sent, nil
}

// FlushError is for [http.ResponseController].
func (s *watchedStream) FlushError() error {
	s.watch()
	defer s.timer.Stop()
	return s.response.Flush()
}

// Unwrap is for [http.ResponseController].
func (s *watchedStream) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *watchedStream) watch() {
	if s.timer == nil {
		s.timer = time.AfterFunc(s.timeout, s.reset)
	} else {
		s.timer.Reset(s.timeout)
	}
}

func (s *watchedStream) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.ended {
		_ = s.response.SetWriteDeadline(time.Unix(1, 0)) // every stream has deadlines
	}
}

// end leaves a deadline for the last bytes, which the server sends after the handler has returned.
func (s *watchedStream) end() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ended = true
	_ = s.response.SetWriteDeadline(time.Now().Add(s.timeout))
}
