// Package mirrortest joins a store to a scripted upstream for a test.
package mirrortest

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// Site is a mirror whose one upstream has the name up.example.
type Site struct {
	*mirror.Mirror
	Up  *upstream.Server
	Dir string // the data folder

	t *testing.T
}

// New returns a site with an empty store. settings are more lines of its config.
func New(t *testing.T, settings string) *Site {
	t.Helper()
	dir := t.TempDir()
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "HELM_CONFIG_HOME", "SSH_AUTH_SOCK"} {
		t.Setenv(variable, dir) // keeps the user's logins out
	}
	up := upstream.Start(t)
	file := filepath.Join(dir, "atoll.yaml")
	text := fmt.Appendf(nil, "addresses: [\"http://localhost:5000\"]\nupstreams: {up.example: {url: %q}}\n%s\n", up.URL(), settings)
	if !strings.Contains(settings, "diskReserve:") {
		text = append(text, "diskReserve: 0\n"...) // so that no test depends on how full this machine is
	}
	Must(t, os.WriteFile(file, text, 0o600))
	cfg, err := config.Load(file)
	Must(t, err)
	data := filepath.Join(dir, "data")
	s, err := store.Open(t.Context(), &config.Config{Data: data})
	Must(t, err)
	m := mirror.New(s, cfg, mirror.Options{})
	t.Cleanup(func() {
		m.Close()
		Must(t, s.Close())
	})
	return &Site{Mirror: m, Up: up, Dir: data, t: t}
}

// Upstreams returns the part that asks the upstream.
func (s *Site) Upstreams() *mirror.Upstreams {
	s.t.Helper()
	upstreams, err := s.Online()
	Must(s.t, err)
	return upstreams
}

// Contents returns what a repository of the store holds.
func (s *Site) Contents(repo string) *store.Contents {
	s.t.Helper()
	contents, err := s.Store().Contents(s.t.Context(), repo)
	Must(s.t, err)
	return contents
}

// ExpectTag fails the test unless a tag points at want, or with no want is absent.
func (s *Site) ExpectTag(repo, tag string, want digest.Digest) {
	s.t.Helper()
	if got := s.Contents(repo).Tags[tag]; got != want {
		s.t.Errorf("%s:%s points at %q, want %q", repo, tag, got, want)
	}
}

// ExpectBlobs fails the test unless a repository serves every blob of an artifact.
func (s *Site) ExpectBlobs(repo string, a upstream.Artifact) {
	s.t.Helper()
	for _, blob := range a.Blobs() {
		if _, err := s.Store().Blobs.Read(s.t.Context(), repo, blob.Digest(), blob.Descriptor().Size); err != nil {
			s.t.Errorf("blob %s of %s: %v", blob.Digest(), repo, err)
		}
	}
}

// Outage answers 503, and asks for so long a wait that nobody tries again.
func Outage() upstream.Fault {
	return upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600")
}

// Must ends the test at any error.
func Must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}
