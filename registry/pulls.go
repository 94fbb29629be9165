package registry

import (
	"context"
	"errors"
	"net/http"
	"path"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// Pull is a client's request for something under an upstream's name.
type Pull struct {
	Kind PullKind

	// Stored means that the store had it when the client asked.
	Stored bool
}

// PullKind says what a [Pull] is for.
type PullKind string

// A chart is one that is asked of a classic repository. From a registry it is a manifest and blobs.
const (
	PullManifest PullKind = "manifest"
	PullBlob     PullKind = "blob"
	PullChart    PullKind = "chart"
	PullFile     PullKind = "file"
)

func (s *server) pulled(at location, kind PullKind, stored bool) {
	if s.Pulled != nil && at.mirrored {
		s.Pulled(Pull{kind, stored})
	}
}

// pullingManifest must come before the upstream is asked, which stores what it finds.
func (h *ociAPI) pullingManifest(ctx context.Context, at location, reference string) {
	if h.Pulled == nil || !at.mirrored {
		return
	}
	_, err := h.store.Catalog.Resolve(ctx, at.repo, reference)
	h.pulled(at, PullManifest, err == nil)
}

// noteManifest remembers a request for a manifest, which was answered with m or with err.
func (h *ociAPI) noteManifest(r *http.Request, at location, reference string, m *store.Manifest, err error) {
	if !at.mirrored || naming.FileTag(reference) || err == nil && m.Subject != nil || err != nil && checkReference(reference) != nil {
		return
	}
	request := store.Request{Head: r.Method == http.MethodHead, UserAgent: r.UserAgent()}
	request.PulledName = store.PulledName{Repo: at.repo, Reference: reference}
	request.Chart = fromHelm(r)
	if err == nil {
		request.Digest = m.Digest
		request.Chart = m.IsChart()
		request.Index = m.IsIndex()
	}
	h.note(request, err)
}

// noteArchive is noteManifest for a chart that is asked of a classic repository.
func (h *helmAPI) noteArchive(r *http.Request, c reading, m *store.Manifest, err error) {
	pull := store.NamedPull{PulledName: store.PulledName{Repo: c.at.repo, Reference: naming.Tag(c.version)}, Chart: true}
	if err == nil {
		pull.Digest = m.Digest
	} else if len(r.RequestURI) <= maxCachedURI {
		pull.Folder = strings.Clone(strings.TrimPrefix(path.Dir(r.URL.EscapedPath())[1:], naming.Original+"/"))
	}
	if c.at.mirrored && naming.ValidTag(pull.Reference) {
		h.note(store.Request{NamedPull: pull}, err)
	}
}

// noteFile is noteManifest for a plain file. Where its path could be a chart's too, only one of the two is remembered.
func (h *fileAPI) noteFile(r *http.Request, file askedFile, err error) {
	if !file.mirrored || err != nil && file.likeChart && h.helm.missesChart(r) {
		return
	}
	h.note(requestFor(store.PulledName{File: file.name.String()}), err)
	if err != nil {
		return
	}
	for _, c := range ChartsAt(file.name) {
		h.note(requestFor(store.PulledName{Repo: c.Repo, Reference: naming.Tag(c.Version)}), store.ErrNotFound)
	}
}

func requestFor(name store.PulledName) store.Request {
	return store.Request{NamedPull: store.NamedPull{PulledName: name}}
}

// fromHelm also holds for Flux and Argo CD, which fetch charts with Helm's code.
func fromHelm(r *http.Request) bool { return strings.HasPrefix(r.UserAgent(), "Helm/") }

func (s *server) note(request store.Request, err error) {
	switch {
	case err == nil:
	case errors.Is(err, ErrAskLeader):
		return // the leader notes it
	case errors.Is(err, ErrNotAllowed):
		request.Outcome = store.NotAllowed
	case errors.Is(err, store.ErrNotFound):
		request.Outcome = store.Absent
	case errors.Is(err, errUpstreamDenied):
		request.Outcome = store.Denied
	default:
		request.Outcome = store.Failed
	}
	s.store.Pulls.Names.Note(request)
}
