package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"time"

	"github.com/distribution/distribution/v3"
	"github.com/distribution/distribution/v3/registry/storage"
	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// Uploads are the blobs that clients are sending.
type Uploads struct {
	files    *files
	blobs    *Blobs
	sessions sessions
}

func (s *Uploads) repository(ctx context.Context, repo string) (distribution.Repository, error) {
	named, err := reference.WithName(repo)
	if err != nil {
		return nil, fmt.Errorf("repository %q: %w", repo, err)
	}
	registry, err := storage.NewRegistry(ctx, s.files.driver, storage.EnableDelete)
	if err != nil {
		return nil, err
	}
	return registry.Repository(ctx, named)
}

// Upload is a blob that a client sends in one or more requests. Distribution keeps
// its state in the store between them. End each use with Commit, Cancel or Close.
type Upload struct {
	uploads *Uploads
	repo    string
	writer  distribution.BlobWriter
	ended   bool
}

var uploadID = regexp.MustCompile(`^[0-9a-f-]{36}$`)

// Start begins an upload to repo.
func (s *Uploads) Start(ctx context.Context, repo string) (*Upload, error) {
	if err := s.sessions.admit(); err != nil {
		return nil, err
	}
	repository, err := s.repository(ctx, repo)
	if err != nil {
		return nil, err
	}
	s.files.reclaim() // the upload's own files come before any content
	writer, err := repository.Blobs(ctx).Create(ctx)
	if err != nil {
		return nil, s.files.translate(err)
	}
	return &Upload{uploads: s, repo: repo, writer: writer}, s.sessions.claim(writer.ID())
}

// Resume goes on with the upload that has the given ID.
func (s *Uploads) Resume(ctx context.Context, repo, id string) (*Upload, error) {
	repository, err := s.repository(ctx, repo)
	if err != nil || !uploadID.MatchString(id) {
		return nil, cmp.Or(err, ErrNotFound)
	}
	if err := s.sessions.claim(id); err != nil {
		return nil, err
	}
	writer, err := repository.Blobs(ctx).Resume(ctx, id)
	if err != nil {
		s.sessions.end(id)
		return nil, s.files.translate(err)
	}
	return &Upload{uploads: s, repo: repo, writer: writer}, nil
}

// ID names the upload for [Uploads.Resume].
func (u *Upload) ID() string { return u.writer.ID() }

// Size returns the number of bytes received so far.
func (u *Upload) Size() int64 { return u.writer.Size() }

// Append adds content to the upload.
func (u *Upload) Append(content io.Reader) error {
	_, err := u.writer.ReadFrom(u.uploads.files.reclaiming(content))
	return u.uploads.files.translate(err)
}

// Commit verifies the upload against d, stores it and links it. If that fails, the
// upload is discarded.
func (u *Upload) Commit(ctx context.Context, d digest.Digest) error {
	defer u.uploads.blobs.leases.hold(d)()
	err := u.uploads.blobs.place(ctx, d, func(bool) error {
		_, err := u.writer.Commit(ctx, ocispec.Descriptor{Digest: d}) // it keeps any file that is there already
		return err
	})
	if err != nil {
		_ = u.Cancel(ctx)
		return u.uploads.files.translate(err)
	}
	u.ended = true
	u.uploads.sessions.end(u.ID())
	return nil
}

// Cancel discards the upload.
func (u *Upload) Cancel(ctx context.Context) error {
	u.ended = true
	defer u.uploads.sessions.end(u.ID())
	ctx = context.WithoutCancel(ctx)
	_ = u.writer.Cancel(ctx) // refuses, and leaves the files, after a failed Commit
	return u.uploads.files.remove(ctx, path.Join(uploadsPath(u.repo), u.ID()))
}

// Close saves the upload for a later request, unless it has ended.
func (u *Upload) Close() error {
	if u.ended {
		return nil
	}
	u.ended = true
	defer u.uploads.sessions.release(u.ID())
	return u.uploads.files.translate(u.writer.Close())
}

// Sweep removes the uploads to repo that nobody has touched since t. A dry run only counts.
func (s *Uploads) Sweep(ctx context.Context, repo string, t time.Time, dryRun bool) (count int, size int64, err error) {
	ids, err := s.files.list(ctx, uploadsPath(repo))
	for _, id := range ids {
		folder := path.Join(uploadsPath(repo), id)
		held, touched, err := s.activity(ctx, folder)
		if err != nil {
			return count, size, err
		}
		if !touched.Before(t) || !s.sessions.claimIdle(id, t, dryRun) {
			continue
		}
		count++
		size += held
		if dryRun {
			continue
		}
		err = s.files.remove(ctx, folder)
		s.sessions.end(id)
		if err != nil {
			return count, size, err
		}
	}
	return count, size, err
}

// activity returns how much an upload holds, and when it was last written.
func (s *Uploads) activity(ctx context.Context, folder string) (size int64, touched time.Time, err error) {
	for _, name := range []string{"", "startedat", "data"} { // in a bucket, only startedat has a time yet
		info, err := s.files.stat(ctx, path.Join(folder, name))
		if errors.Is(err, ErrNotFound) {
			continue
		} else if err != nil {
			return 0, touched, err
		}
		if info.ModTime().After(touched) {
			touched = info.ModTime()
		}
		if name == "data" {
			size = info.Size()
		}
	}
	return size, touched, nil
}
