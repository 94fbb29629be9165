package mirror_test

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
	"github.com/atoll/atoll/registry/store"
)

var must = mirrortest.Must

// push stores an artifact as a client's push would, but with no check.
func push(t *testing.T, site *mirrortest.Site, repo, tag string, a upstream.Artifact) *store.Manifest {
	t.Helper()
	s := site.Store()
	for _, blob := range a.Blobs() {
		must(t, s.PutBlob(t.Context(), blob.Descriptor(), bytes.NewReader(blob.Bytes())))
	}
	m, err := store.ParseManifest(a.Bytes(), "")
	must(t, err)
	_, err = s.Commit(t.Context(), store.Publication{Repo: repo, Manifest: m, Origin: store.Pushed, Tags: []store.Tag{{Name: tag}}})
	must(t, err)
	return m
}

func expectError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want it to say %q", err, want)
	}
}

func TestAnOfflineMirrorHasNoUpstreams(t *testing.T) {
	site := mirrortest.New(t, "offline: true")
	if upstreams, err := site.Online(); upstreams != nil || !errors.Is(err, mirror.ErrOffline) {
		t.Errorf("got %v, %v", upstreams, err)
	}
}
