package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// A blob's bytes are stored once. A repository serves them only once they are linked.

// smallBlob is the most that is held in memory on its way to a bucket.
const smallBlob = 4 << 20

// blobInfo is what a repository's link leads to.
type blobInfo struct {
	stored digest.Digest // distribution files a sha512 upload under its sha256
	size   int64
}

// PutBlob verifies content against desc and stores it. A negative size is not checked.
func (s *Store) PutBlob(ctx context.Context, desc ocispec.Descriptor, content io.Reader) error {
	if err := desc.Digest.Validate(); err != nil {
		return fmt.Errorf("digest %q: %w", desc.Digest, err)
	}
	if s.bucket != nil && desc.Size >= 0 && desc.Size <= smallBlob {
		return s.putSmall(ctx, desc, content)
	}
	return s.stage(ctx, func(w io.Writer) error { return copyVerified(w, desc, content) }, func(staged string) error {
		if err := s.makeWay(ctx, desc.Digest); err != nil {
			return err
		}
		return s.driver.Move(ctx, staged, blobPath(desc.Digest))
	})
}

// stage writes a file where no client can get it, and has place move it once it is durable.
func (s *Store) stage(ctx context.Context, write func(io.Writer) error, place func(staged string) error) error {
	staged, cleaning := path.Join(tempPath, rand.Text()), context.WithoutCancel(ctx)
	w, err := s.driver.Writer(ctx, staged, false)
	if err != nil {
		return s.translate(err)
	}
	if err = write(w); err == nil {
		err = w.Commit(ctx)
	}
	if err != nil {
		_ = w.Cancel(cleaning)
	} else if err = w.Close(); err == nil {
		err = place(staged)
	}
	if err != nil {
		_ = s.remove(cleaning, staged) // the next Open clears what this misses
	}
	return s.translate(err)
}

// putSmall verifies a blob in memory, which spares S3 the making and moving of another object.
func (s *Store) putSmall(ctx context.Context, desc ocispec.Descriptor, content io.Reader) error {
	var verified bytes.Buffer
	err := copyVerified(&verified, desc, content)
	if err == nil {
		err = s.makeWay(ctx, desc.Digest)
	}
	if err == nil {
		err = s.driver.PutContent(ctx, blobPath(desc.Digest), verified.Bytes())
	}
	return s.translate(err)
}

// makeWay sets the stored bytes of d aside if they are corrupt, for good ones that have arrived.
func (s *Store) makeWay(ctx context.Context, d digest.Digest) error {
	if has, err := s.HasBlob(ctx, d); !has {
		return err
	}
	corrupt, err := s.corrupt(ctx, d, &meter{})
	if err == nil && corrupt {
		err = s.setAside(ctx, d)
	}
	return ignoreNotFound(err)
}

func copyVerified(w io.Writer, desc ocispec.Descriptor, content io.Reader) error {
	if desc.Size >= 0 {
		content = io.LimitReader(content, desc.Size+1)
	}
	digester := desc.Digest.Algorithm().Digester()
	size, err := io.Copy(io.MultiWriter(w, digester.Hash()), content)
	switch {
	case err != nil:
		return err
	case digester.Digest() != desc.Digest:
		return fmt.Errorf("%w: expected %s, got %s", ErrMismatch, desc.Digest, digester.Digest())
	case desc.Size >= 0 && size != desc.Size:
		return fmt.Errorf("%w: %s has %d bytes, not %d", ErrMismatch, desc.Digest, size, desc.Size)
	}
	return nil
}

// HasBlob reports whether the store has the bytes of d, for any repository.
func (s *Store) HasBlob(ctx context.Context, d digest.Digest) (bool, error) {
	if d.Validate() != nil {
		return false, nil //nolint:nilerr // no content has such a digest
	}
	_, err := s.driver.Stat(ctx, blobPath(d))
	return err == nil, ignoreNotFound(s.translate(err))
}

// LinkBlob lets repo serve a blob that the store has.
func (s *Store) LinkBlob(ctx context.Context, repo string, d digest.Digest) error {
	defer s.Hold(d)()
	if _, err := s.blobInfo(ctx, repo, d); !errors.Is(err, ErrNotFound) {
		return err
	}
	if has, err := s.HasBlob(ctx, d); err != nil {
		return err
	} else if !has {
		return ErrNotFound
	}
	return s.link(ctx, layersPath(repo), d, d)
}

// MountBlob lets repo serve a blob that the repository from serves.
func (s *Store) MountBlob(ctx context.Context, repo, from string, d digest.Digest) error {
	defer s.Hold(d)()
	info, err := s.blobInfo(ctx, from, d)
	if err != nil {
		return err
	}
	return s.link(ctx, layersPath(repo), d, info.stored)
}

func (s *Store) link(ctx context.Context, folder string, name, target digest.Digest) error {
	return s.translate(s.driver.PutContent(ctx, linkPath(folder, name), []byte(target)))
}

// UnlinkBlob stops repo from serving a blob. The bytes stay until they are collected.
func (s *Store) UnlinkBlob(ctx context.Context, repo string, d digest.Digest) error {
	if _, err := s.blobInfo(ctx, repo, d); err != nil {
		return err
	}
	return s.unlink(ctx, repo, d)
}

func (s *Store) unlink(ctx context.Context, repo string, d digest.Digest) error {
	defer s.blobChanged(repo, d)
	return s.remove(ctx, path.Dir(linkPath(layersPath(repo), d)))
}

// BlobSize returns the size of a blob that repo serves. A client that learns of the
// blob will not upload it, so the answer also keeps it from the collector for a while.
func (s *Store) BlobSize(ctx context.Context, repo string, d digest.Digest) (int64, error) {
	if _, err := s.blobInfo(ctx, repo, d); err != nil {
		return 0, err // misses take no lease, or clients could fill the memory with them
	}
	defer s.Hold(d)()
	info, err := s.blobInfo(ctx, repo, d)
	return info.size, err
}

func (s *Store) blobInfo(ctx context.Context, repo string, d digest.Digest) (blobInfo, error) {
	return s.blobs.Get(digestKey{repo, d}, func() (blobInfo, error) {
		if d.Validate() != nil {
			return blobInfo{}, ErrNotFound
		}
		repository, err := s.repository(ctx, repo)
		if err != nil {
			return blobInfo{}, err
		}
		desc, err := repository.Blobs(ctx).Stat(ctx, d)
		if err = s.translate(err); errors.Is(err, ErrDamaged) {
			err = ErrNotFound // so that the next push or sync writes the link anew
		}
		return blobInfo{stored: desc.Digest, size: desc.Size}, err
	})
}

// OpenBlob opens a blob that repo serves. On disk the reader is the file itself, so
// that copying it to a connection can use sendfile.
func (s *Store) OpenBlob(ctx context.Context, repo string, d digest.Digest) (io.ReadSeekCloser, error) {
	info, err := s.blobInfo(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	if s.bucket != nil {
		object, err := s.bucket.Open(ctx, blobPath(info.stored), info.size)
		return object, s.translate(err)
	}
	file, err := s.driver.Reader(ctx, blobPath(info.stored), 0)
	if err != nil {
		return nil, s.translate(err)
	}
	return file.(io.ReadSeekCloser), nil
}

// ReadBlob returns the verified bytes of a blob that repo serves, if they are within limit.
func (s *Store) ReadBlob(ctx context.Context, repo string, d digest.Digest, limit int64) ([]byte, error) {
	info, err := s.blobInfo(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	if info.size > limit {
		return nil, fmt.Errorf("blob %s has %d bytes, past the limit of %d", d, info.size, limit)
	}
	return s.readVerified(ctx, info.stored)
}

func (s *Store) readVerified(ctx context.Context, d digest.Digest) ([]byte, error) {
	content, err := s.driver.GetContent(ctx, blobPath(d))
	if err != nil {
		return nil, s.translate(err)
	}
	if d.Algorithm().FromBytes(content) != d {
		return nil, fmt.Errorf("%w: blob %s no longer matches its digest; run atoll check --repair", ErrDamaged, d)
	}
	return content, nil
}
