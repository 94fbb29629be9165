package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/internal/bucket"
	"github.com/atoll/atoll/registry/internal/feed"
)

// role is how a store joins a bucket: [Store.lead] or [Store.follow].
type role func(*Store, context.Context) error

// openBucket leaves only local files in dir.
func openBucket(ctx context.Context, dir string, s3 config.S3, join role) (*Store, error) {
	s := newStore(dir)
	if err := s.lockFolder(); err != nil {
		return nil, errors.Join(fmt.Errorf("data folder %s: %w", dir, err), s.Close())
	}
	d, err := bucket.New(ctx, s3, s.permitWrite)
	if err == nil {
		s.driver, s.bucket = d, d
		err = s.open(ctx, func() error { return join(s, ctx) })
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", s3, err), s.Close())
	}
	return s, nil
}

func (s *Store) lead(ctx context.Context) error {
	self, err := s.identity()
	if err != nil {
		return s.translate(err)
	}
	if s.writer, err = feed.Claim(ctx, beatObject{s}, self, s.forgetAll); err != nil {
		return err
	}
	s.catalog.tell = s.writer.Tell
	// What a killed process left here was never named.
	s.bucket.Abandon(ctx, tempPath+"/")
	return s.remove(ctx, tempPath)
}

func (s *Store) follow(ctx context.Context) (err error) {
	s.reader, err = feed.Follow(ctx, beatObject{s}, s.forget)
	return err
}

// identity is the same for as long as the host and its data folder are. The folder's lock
// proves that the last writer with this identity has ended.
func (s *Store) identity() (feed.Identity, error) {
	file := filepath.Join(s.dir, identityPath)
	id, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		id = []byte(rand.Text())
		err = renameio.WriteFile(file, id, 0o644, renameio.WithTempDir(s.TempDir()))
	}
	host, _ := os.Hostname() // the folder tells writers apart without it
	return feed.Identity{Host: host, Folder: string(bytes.TrimSpace(id))}, err
}

func (s *Store) permitWrite(ctx context.Context) error {
	if s.writer == nil {
		return ErrReadOnly
	}
	return s.writer.Permit(ctx)
}

// leaveBucket ends the following or the leading.
func (s *Store) leaveBucket() (err error) {
	if s.reader != nil {
		s.reader.Close()
	}
	if s.writer != nil {
		err = s.writer.Close()
	}
	if s.bucket != nil {
		s.bucket.Close()
	}
	return err
}

type beatObject struct{ *Store }

func (o beatObject) Read(ctx context.Context) ([]byte, error) {
	content, err := o.bucket.GetContent(ctx, beatPath)
	return content, ignoreNotFound(o.translate(err))
}

func (o beatObject) Write(ctx context.Context, content []byte) error {
	return o.bucket.PutUnasked(ctx, beatPath, content)
}

// InBucket reports whether the content is in S3, and so takes no room in the data folder.
func (s *Store) InBucket() bool { return s.bucket != nil }

// OnDeposed calls f if another writer takes over the bucket. No write succeeds after that.
func (s *Store) OnDeposed(f func(error)) {
	if s.writer == nil {
		return
	}
	context.AfterFunc(s.writer.Ended(), func() {
		if err := context.Cause(s.writer.Ended()); errors.Is(err, ErrOtherWriter) {
			f(err)
		}
	})
}

// UnavailableSince returns the last failure to reach the bucket, if there was one after t.
// Work that passes over what it cannot read asks before it acts on its findings.
func (s *Store) UnavailableSince(t time.Time) error {
	if s.bucket == nil {
		return nil
	}
	return s.bucket.FailedSince(t)
}

// BlobURL returns a URL at the bucket that answers r with a blob that repo serves, for a while.
func (s *Store) BlobURL(r *http.Request, repo string, d digest.Digest) (string, error) {
	info, err := s.blobInfo(r.Context(), repo, d)
	if err != nil {
		return "", err
	}
	url, err := s.driver.RedirectURL(r, blobPath(info.stored))
	return url, s.translate(err)
}

// SharedKey returns a secret that all instances on a bucket share. If there is none by that
// name, the writer stores what create returns, and a replica gets [ErrNotFound].
func (s *Store) SharedKey(ctx context.Context, name string, create func() ([]byte, error)) ([]byte, error) {
	file := path.Join(keysPath, name)
	key, err := s.driver.GetContent(ctx, file)
	if err = s.translate(err); !errors.Is(err, ErrNotFound) || s.writer == nil {
		return key, err
	}
	if key, err = create(); err != nil {
		return nil, err
	}
	return key, s.translate(s.driver.PutContent(ctx, file, key))
}
