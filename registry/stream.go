package registry

import (
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/atoll/atoll/registry/store"
)

// sendArriving sends a blob or a file that is still being downloaded. Only one that can seek has a size and ranges.
func sendArriving(w http.ResponseWriter, r *http.Request, content io.Reader) {
	body := &relay{Reader: content, response: http.NewResponseController(w)}
	if seeker, ok := content.(io.Seeker); ok {
		serveContent(w, r, time.Time{}, struct {
			io.Reader
			io.Seeker
		}{body, seeker})
	} else if r.Method != http.MethodHead {
		_, _ = io.Copy(w, body) // unless body has the error, the client has left
	}
	if body.err != nil {
		abortResponse()
	}
}

// sendChecked returns the error, if any, for which the answer must be broken off.
func sendChecked(w http.ResponseWriter, r *http.Request, modified time.Time, content *store.Checked) error {
	response := &checkedResponse{ResponseWriter: w, content: content}
	serveContent(response, r, modified, content)
	return response.err
}

func serveContent(w http.ResponseWriter, r *http.Request, modified time.Time, content io.ReadSeeker) {
	if strings.Contains(r.Header.Get("Range"), ",") {
		r.Header.Del("Range") // ServeContent would read for several ranges from another goroutine
	}
	http.ServeContent(w, r, "", modified, content)
}

// abortResponse is the only way to fail a response that has begun, on every protocol.
func abortResponse() { panic(http.ErrAbortHandler) }

// relay sends on what it has before it waits for more, and keeps the error that ServeContent drops.
type relay struct {
	io.Reader
	response *http.ResponseController
	err      error
}

func (r *relay) Read(p []byte) (int, error) {
	_ = r.response.Flush() // a client that has left fails the next write
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		r.err = err
	}
	return n, err
}

// checkedResponse keeps the way open for sendfile, and keeps the error that ServeContent drops.
type checkedResponse struct {
	http.ResponseWriter
	content *store.Checked
	err     error
}

func (w *checkedResponse) ReadFrom(r io.Reader) (sent int64, err error) {
	if part, ok := r.(*io.LimitedReader); ok {
		sent, w.err = w.content.CopyN(w.ResponseWriter, part.N)
	} else {
		sent, w.err = io.Copy(w.ResponseWriter, r)
	}
	return sent, w.err
}
