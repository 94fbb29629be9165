package registry

import (
	"errors"
	"io"
	"net/http"
	"time"
)

// bodyIdleTime is how long a request's body may send nothing.
const bodyIdleTime = 2 * time.Minute

// body returns the request's body, which fails as the client's fault if it stalls or is cut.
func body(w http.ResponseWriter, r *http.Request) io.Reader {
	return clientBody{r.Body, http.NewResponseController(w)}
}

type clientBody struct {
	body     io.Reader
	response *http.ResponseController
}

func (b clientBody) Read(p []byte) (int, error) {
	_ = b.response.SetReadDeadline(time.Now().Add(bodyIdleTime)) // not every ResponseWriter has deadlines
	n, err := b.body.Read(p)
	switch {
	case errors.Is(err, io.EOF):
		_ = b.response.SetReadDeadline(time.Time{})
	case err != nil:
		err = refuse(http.StatusBadRequest, codeUploadInvalid, "the request's body broke off: %v", err)
	}
	return n, err
}

// limitTo refuses content that is larger than limit: at once if its size says so, and else when it is read.
func limitTo(content io.Reader, size, limit int64, what string) (io.Reader, error) {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, codeSizeInvalid, "%s is larger than the limit of %d MiB", what, limit>>20)
	if size > limit {
		return nil, tooLarge
	}
	return &limitedBody{io.LimitedReader{R: content, N: limit + 1}, tooLarge}, nil
}

type limitedBody struct {
	io.LimitedReader
	tooLarge error
}

func (b *limitedBody) Read(p []byte) (int, error) {
	n, err := b.LimitedReader.Read(p)
	if b.N == 0 {
		return n, b.tooLarge
	}
	return n, err
}
