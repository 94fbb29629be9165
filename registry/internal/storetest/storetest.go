// Package storetest opens a store for a test, fills it, and damages it behind its back.
package storetest

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"testing"

	"github.com/distribution/distribution/v3/registry/storage/driver"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/internal/bucket"
	"github.com/atoll/atoll/registry/internal/disk"
	"github.com/atoll/atoll/registry/store"
)

// The tests that begin with [Open] are the store's contract. They run on disk, and once more
// on S3, where this variable holds a config file that names the bucket.
const contractConfig = "ATOLL_TEST_STORAGE"

// Store is a store that is closed when its test ends.
type Store struct {
	*store.Store
	Dir string

	t     *testing.T
	files driver.StorageDriver // goes around the store
}

// InBucket reports whether this is the run on S3.
func InBucket() bool { return os.Getenv(contractConfig) != "" }

// Open returns an empty store, on disk or in the contract's bucket.
func Open(t *testing.T) *Store {
	t.Helper()
	if !InBucket() {
		return OpenFolder(t, t.TempDir())
	}
	return OpenConfig(t, NewPlace(t))
}

// OpenFolder returns the store in a data folder.
func OpenFolder(t *testing.T, dir string) *Store {
	t.Helper()
	return OpenConfig(t, config.Config{Data: dir})
}

// NewPlace returns the config of an empty folder of the contract's bucket.
func NewPlace(t *testing.T) config.Config {
	t.Helper()
	cfg, err := config.Load(os.Getenv(contractConfig))
	Must(t, err)
	cfg.Storage.S3.RootDirectory = "/" + rand.Text()
	return *cfg
}

// OpenConfig returns the store that cfg names. In a bucket it gets a data folder of its own.
func OpenConfig(t *testing.T, cfg config.Config) *Store {
	t.Helper()
	s := &Store{t: t, files: disk.New(cfg.Data)}
	if cfg.Storage.InBucket() {
		cfg.Data = t.TempDir()
		files, err := bucket.New(t.Context(), cfg.Storage.S3, func(context.Context) error { return nil })
		Must(t, err)
		t.Cleanup(files.Close)
		s.files = files
	}
	opened, err := store.Open(t.Context(), &cfg)
	Must(t, err)
	t.Cleanup(func() { Must(t, opened.Close()) })
	s.Store = opened
	s.Dir = cfg.Data
	return s
}

// Must ends the test at any error.
func Must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// Image returns a small image.
func Image(seed string) upstream.Artifact { return upstream.Image{Seed: seed}.Build() }

// Chart returns a small chart.
func Chart(name, version string) upstream.Artifact {
	return upstream.ChartArtifact(upstream.Chart{Name: name, Version: version}.Archive(), nil)
}

// Stage stores an artifact's blobs, and returns its manifest for a commit.
func (s *Store) Stage(a upstream.Artifact) *store.Manifest {
	s.t.Helper()
	for _, blob := range a.Blobs() {
		Must(s.t, s.PutBlob(s.t.Context(), blob.Descriptor(), bytes.NewReader(blob.Bytes())))
	}
	m, err := store.ParseManifest(a.Bytes(), "")
	Must(s.t, err)
	return m
}

// Put stores all of an artifact, and tags it unless tag is empty.
func (s *Store) Put(repo, tag string, a upstream.Artifact, origin store.Origin) digest.Digest {
	s.t.Helper()
	for _, child := range a.Children {
		s.Put(repo, "", child, origin)
	}
	Must(s.t, s.PutManifest(s.t.Context(), repo, s.Stage(a), origin))
	if tag != "" {
		Must(s.t, s.Tag(s.t.Context(), repo, tag, a.Digest()))
	}
	return a.Digest()
}

// AddToRecord adds news to the record of a stored chart.
func (s *Store) AddToRecord(repo string, d digest.Digest, news store.ChartRecord) {
	s.t.Helper()
	m, err := s.Manifests.Get(s.t.Context(), repo, d)
	Must(s.t, err)
	_, err = s.Commit(s.t.Context(), store.Publication{Repo: repo, Manifest: m, Chart: &news})
	Must(s.t, err)
}

// RecordOf returns the record of a manifest.
func (s *Store) RecordOf(repo string, d digest.Digest) store.Record {
	s.t.Helper()
	record, err := s.Manifests.Record(s.t.Context(), repo, d)
	Must(s.t, err)
	return record
}

// ContentsOf returns what a repository holds.
func (s *Store) ContentsOf(repo string) *store.Contents {
	s.t.Helper()
	contents, err := s.Contents(s.t.Context(), repo)
	Must(s.t, err)
	return contents
}
