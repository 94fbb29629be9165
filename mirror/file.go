package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// FileRequest asks for a plain file.
type FileRequest struct {
	Name naming.File
	// Pin, if set, is the only content that is taken. If the store has it, no upstream is asked.
	Pin digest.Digest
	// NamedBy is the host of the stranger who names the file, or "" if the user does.
	NamedBy string
	// Read means that all of it is to be read, so that a large one fails with [ErrFileTooLarge].
	Read bool
	// Progress, if set, is told how many of its bytes have arrived. Their total is 0 if unknown.
	Progress func(done, total int64)
	// Follower, if set, gets any new content as it arrives.
	Follower Follower
}

// File is the outcome of a [FileRequest]. A preview leaves out the digest of what it need not read.
type File struct {
	store.File
	// Fetched counts the bytes that were downloaded, or in a preview would be.
	Fetched int64
	// New means that the store does not serve this content at the file's path yet.
	New bool

	record *store.FileRecord // nil leaves the stored one
	// replaces is the content that was served when the fetch began, or "".
	replaces digest.Digest
	start    []byte // set if only the [Session] has the content
}

// StoredFile returns the file that is served at name's path, or an error that is [store.Lost].
func (a *Archives) StoredFile(ctx context.Context, name naming.File) (*File, error) {
	d, err := a.store.Tags.Resolve(ctx, name.Stored(), name.Tag())
	if err != nil {
		return nil, err
	}
	m, err := a.store.Manifests.Get(ctx, name.Stored(), d)
	if err != nil {
		return nil, err
	}
	file, ok := m.File()
	if !ok || file.Name.Key() != name.Key() {
		return nil, fmt.Errorf("its tag has something else: %w", store.ErrNotFound)
	}
	if _, err := a.store.Blobs.Check(ctx, name.Stored(), m.Layers[0]); err != nil {
		return nil, err
	}
	record, _ := a.store.Manifests.Record(ctx, name.Stored(), d) // without it, the file is only fetched again
	return &File{File: file, record: record.File}, nil
}

// FetchFile brings a file's content into the store as a stream, unless the stored one is up to date.
// The session holds it there, and it is served only after [Session.CommitFile]. If the upstream
// fails and the stored file meets the request, there is both a result and an error.
func (s *Session) FetchFile(ctx context.Context, req FileRequest) (*File, error) {
	if err := s.gate.CheckFile(req.Name, req.Pin); err != nil {
		return nil, err
	}
	earlier, err := s.StoredFile(ctx, req.Name)
	if err != nil && !store.Lost(err) {
		return nil, err
	}
	if earlier != nil {
		s.held.Hold(earlier.Digest)
		earlier.Name = req.Name
		earlier.replaces = earlier.Digest
	}
	file, err := s.pinnedFile(ctx, req)
	if store.Lost(err) {
		file, err = s.downloadFile(ctx, req, earlier)
	}
	if errors.Is(err, errBadKeptPart) {
		file, err = s.downloadFile(ctx, req, earlier)
	}
	switch {
	case err == nil:
		if earlier != nil {
			file.replaces = earlier.Digest
		}
		file.New = file.replaces == "" || file.replaces != file.Digest
		return file, nil
	case req.Pin == "":
		return earlier, withoutSubject(err)
	default:
		return nil, withoutSubject(err)
	}
}

// pinnedFile returns the pinned content, if the store has it under any name.
func (s *Session) pinnedFile(ctx context.Context, req FileRequest) (*File, error) {
	if req.Pin == "" {
		return nil, store.ErrNotFound
	}
	s.held.Hold(req.Pin)
	if stored, err := s.StoredFile(ctx, req.Name); err == nil && stored.Digest == req.Pin {
		stored.Name = req.Name
		stored.record = withQueryOf(req.Name, stored.record)
		return stored, nil
	}
	// No manifest gives its size, so only its bytes can tell that it is whole.
	if err := s.store.Blobs.Verify(ctx, store.AnyRepo, req.Pin); err != nil {
		return nil, err
	}
	size, err := s.store.Blobs.Size(ctx, store.AnyRepo, req.Pin)
	return &File{File: store.File{Name: req.Name, Digest: req.Pin, Size: size}, record: withQueryOf(req.Name, nil)}, err
}

// withQueryOf returns the record of a pinned file, which its pin makes the answer to name's query too.
func withQueryOf(name naming.File, record *store.FileRecord) *store.FileRecord {
	if record.QueryHash() == name.QueryHash() {
		return record
	}
	return &store.FileRecord{Query: name.QueryHash()}
}

// CommitFile serves a file that the [Session] has fetched, in place of the one at its path.
// Content that is not new never undoes what something else has stored meanwhile.
func (s *Session) CommitFile(ctx context.Context, file *File) error {
	if s.mode != Fetch {
		return nil
	}
	if (s.Yields || !file.New) && s.movedSince(ctx, file) {
		return nil
	}
	m, err := file.Manifest()
	if err != nil {
		return err
	}
	empty := ocispec.DescriptorEmptyJSON
	s.held.Hold(m.Digests()...)
	if err := s.store.PutBytes(ctx, empty.Digest, empty.Data); err != nil {
		return err
	}
	p := store.Publication{
		Repo:     file.Name.Stored(),
		Manifest: m,
		Origin:   s.origin,
		Tags:     []store.Tag{{Name: file.Name.Tag()}},
		File:     file.record,
	}
	_, err = s.store.Commit(ctx, p)
	return err
}

func (s *Session) movedSince(ctx context.Context, file *File) bool {
	now, err := s.StoredFile(ctx, file.Name)
	return err == nil && now.Digest != file.replaces && now.Digest != file.Digest
}

// StreamFile opens a file at its upstream for one client, and stores nothing. Its size is negative if unknown.
func (s *Session) StreamFile(ctx context.Context, name naming.File) (body io.ReadCloser, size int64, err error) {
	response, err := s.pool.Get(ctx, upstream.Request{URL: name.URL(), Via: s.via(""), Exact: true, Streamed: true})
	if err != nil {
		return nil, 0, err
	}
	return response.Body, response.Size, nil
}
