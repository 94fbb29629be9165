package chartfile

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

const gzipMagic = "\x1f\x8b"

var errCutShort = errors.New("the archive is cut short; download or package it again")

// stream is the tar stream of an archive. It joins gzip members itself, since
// gzip.Reader would fail on padding after the last one, which Helm never reads.
type stream struct {
	archive []byte
	source  *bytes.Reader
	member  *gzip.Reader
	used    *usage
	offset  int64 // of the next byte in the tar stream
	charged int64 // the offset up to which used has been charged
}

func openStream(archive []byte, used *usage) (*stream, error) {
	switch {
	case len(archive) > MaxSize:
		return nil, errTooLarge
	case len(archive) == 0:
		return nil, errors.New("the archive is empty")
	case !bytes.HasPrefix(archive, []byte(gzipMagic)):
		return nil, notGzip(archive)
	}
	s := &stream{archive: archive, source: bytes.NewReader(archive), member: new(gzip.Reader), used: used}
	if err := s.nextMember(); err != nil {
		return nil, damaged(err)
	}
	return s, nil
}

func (s *stream) nextMember() error {
	err := s.member.Reset(s.source)
	s.member.Multistream(false)
	return err
}

func (s *stream) Read(p []byte) (int, error) {
	n, err := s.member.Read(p)
	s.offset += int64(n)
	if err := s.reserve(0); err != nil {
		return 0, err
	}
	rest := s.archive[len(s.archive)-s.source.Len():]
	if errors.Is(err, io.EOF) && bytes.HasPrefix(rest, []byte(gzipMagic)) {
		err = s.nextMember()
	}
	return n, err
}

// reserve charges for all bytes read so far and for the next n. So a huge file
// is refused by its header, and the holes of a sparse file are paid for.
func (s *stream) reserve(n int64) error {
	if n > MaxSize {
		return errTooLarge
	}
	due := max(0, s.offset+n-s.charged)
	s.charged += due
	return s.used.addBytes(due)
}

// settle ends a reservation, so that what was not used of it pays for nothing else.
func (s *stream) settle() { s.charged = s.offset }

func notGzip(data []byte) error {
	kind, _, _ := strings.Cut(http.DetectContentType(data), ";")
	if kind == "text/html" {
		return errors.New("this is an HTML page, not a chart archive; check the URL and the credentials")
	}
	return fmt.Errorf("this is %s, not a gzip-compressed chart archive", kind)
}

// damaged explains an error from reading the gzip or the tar stream.
func damaged(err error) error {
	switch {
	case errors.Is(err, errTooLarge):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errCutShort
	default:
		return fmt.Errorf("the archive is damaged (%w); download or package it again", err)
	}
}
