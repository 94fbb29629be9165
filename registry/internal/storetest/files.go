package storetest

import (
	"errors"
	"path"
	"slices"

	"github.com/distribution/distribution/v3/registry/storage/driver"
	"github.com/opencontainers/go-digest"
)

// The layout is spelled here a second time, so that a change to the store's own fails a test.
const (
	blobs = "/docker/registry/v2/blobs"
	repos = "/docker/registry/v2/repositories"
)

// BlobPath is the file that holds a blob or a manifest.
func BlobPath(d digest.Digest) string {
	return path.Join(blobs, "sha256", d.Encoded()[:2], d.Encoded(), "data")
}

// LayerPath is the link by which a repository serves a blob.
func LayerPath(repo string, d digest.Digest) string {
	return path.Join(repos, repo, "_layers/sha256", d.Encoded(), "link")
}

// RevisionPath is the link by which a repository serves a manifest.
func RevisionPath(repo string, d digest.Digest) string {
	return path.Join(repos, repo, "_manifests/revisions/sha256", d.Encoded(), "link")
}

// TagPath is the link that a tag is.
func TagPath(repo, tag string) string {
	return path.Join(repos, repo, "_manifests/tags", tag, "current/link")
}

// RecordPath is the file that holds a manifest's record.
func RecordPath(repo string, d digest.Digest) string {
	return path.Join("/atoll/records", repo, "_manifests", "sha256-"+d.Encoded()+".json")
}

// ImportPath is the note of an imported tag.
func ImportPath(repo, tag string) string {
	return path.Join("/atoll/imports", repo, "_tags", tag+".json")
}

// Spoil changes a file behind the store's back, or with no content removes it.
func (s *Store) Spoil(file, content string) {
	s.t.Helper()
	Must(s.t, unlessAbsent(s.files.Delete(s.t.Context(), file)))
	if content != "" {
		Must(s.t, s.files.PutContent(s.t.Context(), file, []byte(content)))
	}
}

// ReadFile returns what a file holds.
func (s *Store) ReadFile(file string) string {
	s.t.Helper()
	content, err := s.files.GetContent(s.t.Context(), file)
	Must(s.t, err)
	return string(content)
}

// FilesUnder returns the paths under a folder. A bucket's folders are left out, as they are only names.
func (s *Store) FilesUnder(folder string) (all []string) {
	s.t.Helper()
	files, err := s.files.List(s.t.Context(), folder)
	Must(s.t, unlessAbsent(err))
	slices.Sort(files)
	for _, file := range files {
		info, err := s.files.Stat(s.t.Context(), file)
		Must(s.t, unlessAbsent(err))
		isFile := err == nil && !info.IsDir()
		if isFile || s.Bucket == nil {
			all = append(all, file)
		}
		if !isFile {
			all = append(all, s.FilesUnder(file)...)
		}
	}
	return all
}

func unlessAbsent(err error) error {
	if _, absent := errors.AsType[driver.PathNotFoundError](err); absent {
		return nil
	}
	return err
}
