package relay

import (
	"errors"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Stream passes a download to one client with no file. It reads from the first byte whatever
// range the client wants, so that here too the last bytes come only if all match the digest.
type Stream struct {
	body     io.ReadCloser
	blob     ocispec.Descriptor
	verifier digest.Verifier
	read     int64 // of the body
	offset   int64 // of the next Read
}

// NewStream returns the stream of a blob whose size is known. With no digest, only the size is checked.
func NewStream(body io.ReadCloser, blob ocispec.Descriptor) *Stream {
	s := &Stream{body: body, blob: blob, verifier: anyContent{io.Discard}}
	if blob.Digest != "" {
		s.verifier = blob.Digest.Verifier()
	}
	return s
}

type anyContent struct{ io.Writer }

func (anyContent) Verified() bool { return true }

// Seek reads nothing. A Read fails if it would have to go back.
func (s *Stream) Seek(offset int64, whence int) (int64, error) {
	switch whence {
	case io.SeekCurrent:
		offset += s.offset
	case io.SeekEnd:
		offset += s.blob.Size
	}
	s.offset = offset
	return offset, nil
}

func (s *Stream) Read(p []byte) (int, error) {
	if s.offset >= s.blob.Size {
		return 0, io.EOF
	}
	if s.offset < s.read {
		return 0, errors.New("a blob that is not stored can be read only forwards")
	}
	skipped, err := io.CopyN(s.verifier, s.body, s.offset-s.read)
	s.read += skipped
	if err != nil {
		return 0, s.broken(err)
	}
	n, err := io.ReadAtLeast(s.body, p[:min(int64(len(p)), s.blob.Size-s.read)], min(1, len(p)))
	if err != nil {
		return 0, s.broken(err)
	}
	_, _ = s.verifier.Write(p[:n]) // a hash cannot fail
	s.read += int64(n)
	if s.read == s.blob.Size && !s.verifier.Verified() {
		return 0, fmt.Errorf("%s does not match its digest", s.blob.Digest)
	}
	s.offset = s.read
	return n, nil
}

func (s *Stream) broken(err error) error {
	if errors.Is(err, io.EOF) {
		return fmt.Errorf("%s ended after %d of %d bytes", s.blob.Digest, s.read, s.blob.Size)
	}
	return err
}

// Close ends the download.
func (s *Stream) Close() error { return s.body.Close() }
