package mirror

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// downloadFile asks the upstream for a file, and returns earlier if that has not changed.
func (s *Session) downloadFile(ctx context.Context, req FileRequest, earlier *File) (*File, error) {
	source := s.sourceOf(req.Name)
	ask := upstream.Request{URL: req.Name.URL(), Via: s.viaURL(req.Name.URL(), req.NamedBy), Exact: true}
	if earlier != nil && earlier.record != nil && earlier.record.Source == source && req.Pin == "" {
		ask.ETag = earlier.record.ETag
		ask.LastModified = earlier.record.LastModified
	}
	response, err := s.pool.Get(ctx, ask)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.NotModified || ask.ETag != "" && response.ETag == ask.ETag && response.Size == earlier.Size {
		return earlier, nil // some servers send an ETag, and take no notice of If-None-Match
	}
	if req.Read && response.Size > maxReadFile {
		return nil, ErrFileTooLarge
	}
	file := &File{
		File: store.File{Name: req.Name, Digest: req.Pin, Size: response.Size},
		record: &store.FileRecord{
			ETag:         response.ETag,
			LastModified: response.LastModified,
			Source:       source,
			Query:        req.Name.QueryHash(),
		},
	}
	err = s.receiveFile(ctx, req, file, earlier, response)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = ErrFileTooLarge
	}
	file.Fetched = max(file.Size, 0)
	return file, err
}

// counter returns what is to be told of each count of a file's bytes, or nil.
func (req FileRequest) counter(size int64) func(int64) {
	if req.Progress == nil {
		return nil
	}
	var done int64
	return func(n int64) {
		done += n
		req.Progress(done, max(size, 0))
	}
}

// sourceOf tells whose validators a file has. Those of one query or stand-in say nothing of another.
func (s *Session) sourceOf(name naming.File) string {
	const length = 16
	return digest.FromString(fmt.Sprint(name.URL(), s.cfg.Upstreams[name.Host()].URL)).Encoded()[:length]
}

// receiveFile reads as much of a file as the [Session]'s mode needs.
func (s *Session) receiveFile(ctx context.Context, req FileRequest, file, earlier *File, response *upstream.Response) error {
	content := io.Reader(response.Body)
	if req.Read {
		content = http.MaxBytesReader(nil, response.Body, maxReadFile)
	}
	if s.mode != Fetch {
		content = Counting(content, req.counter(file.Size))
	}
	body := bufio.NewReaderSize(content, sniffSize)
	start, err := peekStart(body)
	if err != nil {
		return err
	}
	if req.Pin == "" && s.isPageInstead(ctx, req.Name, start, earlier) {
		return errPageInstead
	}
	if s.mode != Fetch {
		return s.previewFile(req, file, earlier, body)
	}
	return s.storeFile(ctx, req, file, response, body)
}

// peekStart waits for more than the first bytes only if they are text, so that a client gets the others at once.
func peekStart(body *bufio.Reader) ([]byte, error) {
	start, err := body.Peek(1)
	if err == nil {
		start, err = body.Peek(body.Buffered())
	}
	if err == nil && len(start) < pageSniffSize && !bytes.ContainsRune(start, 0) {
		start, err = body.Peek(pageSniffSize)
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return start, err
}

var (
	errBadKeptPart      = errors.New("what an earlier download had left does not match its digest")
	errChangedMeanwhile = problem.New(problem.Temporary, "it changed upstream during the download")
)

// storeFile resumes only a pinned file, since nothing else could show that kept bytes are wrong.
func (s *Session) storeFile(ctx context.Context, req FileRequest, file *File, response *upstream.Response, body io.Reader) error {
	r := s.receiver(req.Name.Stored(), req.Pin)
	defer r.close()
	r.hold = s.held.Hold
	r.follower = req.Follower
	r.received = req.counter(file.Size)
	throughFile, err := r.prepare(file.Size)
	switch {
	case err != nil:
		return err
	case throughFile:
		file.Size, err = r.fill(ctx, file.Size, response, body)
	default:
		file.Size, err = r.stream(ctx, file.Size, body)
	}
	file.Digest = r.digest
	switch {
	case !errors.Is(err, store.ErrMismatch):
		return err
	case r.resumed:
		return errBadKeptPart
	case req.Pin == "":
		return errChangedMeanwhile
	}
	return explainMismatch(err)
}

// previewFile stores nothing. It keeps a file that may have to be read, and hashes another only if that tells something.
func (s *Session) previewFile(req FileRequest, file, earlier *File, body *bufio.Reader) error {
	start, err := body.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	file.start = append([]byte{}, start...)
	readable := req.Read || isYAML(file.Name, start)
	mayBeSame := file.Digest == "" && earlier != nil && earlier.Size == file.Size
	if s.mode == Preview && !readable && !mayBeSame && file.Size >= 0 {
		return nil
	}
	digester := digest.Canonical.Digester()
	content := io.TeeReader(body, digester.Hash())
	kept := int64(sniffSize)
	if readable {
		kept = maxReadFile
	}
	file.start, err = io.ReadAll(io.LimitReader(content, kept))
	if err != nil {
		return err
	}
	rest, err := io.Copy(io.Discard, content)
	if err != nil {
		return err
	}
	if file.Digest != "" && file.Digest != digester.Digest() {
		return explainMismatch(fmt.Errorf("%w: expected %s, got %s", store.ErrMismatch, file.Digest, digester.Digest()))
	}
	file.Digest = digester.Digest()
	file.Size = int64(len(file.start)) + rest
	return nil
}

func explainMismatch(err error) error {
	if !errors.Is(err, store.ErrMismatch) {
		return err
	}
	return problem.Of(err).Fix("if the upstream's new content is right, put its sum in sha256, or run atoll lock again")
}
