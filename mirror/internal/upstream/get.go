package upstream

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream/helm"
	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

// Request asks for a plain file, or one of a classic chart repository.
type Request struct {
	URL *url.URL

	// Repo is the chart repository that the file belongs to, by which Helm's login
	// and TLS files for it are found. It may be nil.
	Repo *url.URL

	Via Via

	// Exact asks for no compression on the way, which hides the size and rules out resuming.
	Exact bool
	// Streamed means that one client reads it at its own pace, which must not hold up other downloads.
	Streamed bool

	// ETag and LastModified are those of an earlier [Response], or empty.
	ETag, LastModified string
}

// Response is a file or a blob, or says that it has not changed.
type Response struct {
	// Body is never nil. It must be closed, unless NotModified is set.
	Body io.ReadCloser
	Size int64 // -1 if unknown

	ETag, LastModified string
	NotModified        bool
}

// Get fetches a file over HTTP or HTTPS, or through the Helm downloader plugin for its
// scheme. It arrives as it was published, however it travelled. The body resumes by
// itself, and fails if the file has changed meanwhile.
func (p *Pool) Get(ctx context.Context, req Request) (*Response, error) {
	subject := redact.URL(req.URL)
	t := p.fileTarget(ctx, req)
	switch {
	case t.url.Scheme != "http" && t.url.Scheme != "https":
		return p.getByPlugin(ctx, t, subject)
	case !isWebURL(t.url):
		return nil, about(subject, failf("the URL names no host"))
	}
	file := &download{pool: p, target: t, request: req.forWeb(), subject: subject, archive: req.archive()}
	slot := p.slotsOf(t).transfer
	if req.Streamed {
		slot = p.slotsOf(t).stream
	}
	if err := file.start(ctx, slot); err != nil {
		return nil, err
	}
	etag := file.first.header.Get("ETag")
	lastModified := file.first.header.Get("Last-Modified")
	if file.first.status == http.StatusNotModified {
		file.Close()
		return &Response{
			Body:         http.NoBody,
			ETag:         cmp.Or(etag, req.ETag),
			LastModified: cmp.Or(lastModified, req.LastModified),
			NotModified:  true,
		}, nil
	}
	return &Response{Body: file, Size: file.first.size, ETag: etag, LastModified: lastModified}, nil
}

func (req Request) archive() bool {
	name := strings.ToLower(req.URL.Path)
	return strings.HasSuffix(name, ".tgz") || strings.HasSuffix(name, ".gz")
}

func (req Request) forWeb() request {
	// Unless gzip is accepted, GCS unpacks an archive that was stored with that label.
	header := http.Header{"Accept-Encoding": {"gzip"}}
	if req.Exact && !req.archive() {
		header.Set("Accept-Encoding", "identity")
	}
	if !strings.HasSuffix(req.URL.Path, ".yaml") {
		// GitHub's API describes a release asset to those who do not ask for the bytes.
		header.Set("Accept", "application/gzip, application/octet-stream, */*")
	}
	if req.ETag != "" {
		header.Set("If-None-Match", req.ETag)
	} else if req.LastModified != "" {
		// A date alone would miss a second change within one second.
		header.Set("If-Modified-Since", req.LastModified)
	}
	return request{method: http.MethodGet, header: header}
}

// fileTarget gives a file its repository's login only if it is on that repository's
// own host or stand-in.
func (p *Pool) fileTarget(ctx context.Context, req Request) target {
	t := p.start(ctx, req.URL, req.Via, false)
	if req.Repo == nil {
		return t
	}
	repo := p.locate(req.Repo, req.Via.Access, false).withHelmEntry(req.Repo)
	switch {
	case naming.URLHost(req.URL) == repo.host:
		t.tls = repo.tls
		t.helmRepo = repo.helmRepo
		if repo.url.Scheme != "http" && t.unencrypted() {
			return t.limitedTo(Anonymous)
		}
		return t
	case origin(req.URL) == origin(repo.url):
		// A stand-in's index names the stand-in.
		repo.url = req.URL
		repo.calls = t.calls
		return repo
	}
	return t.trusting(repo)
}

// withHelmEntry adds what "helm repo add" stored for repo, where the config is silent.
func (t target) withHelmEntry(repo *url.URL) target {
	if t.access != WithLogins {
		return t
	}
	t.helmRepo = repo
	// A list that cannot be read is reported with the login, if one turns out to be needed.
	entry, _ := helm.FindRepository(repo)
	t.tls.caFile = cmp.Or(t.tls.caFile, entry.CAFile)
	t.tls.insecure = t.tls.insecure || entry.InsecureSkipVerify
	if t.tls.certFile == "" {
		t.tls.certFile = entry.CertFile
		t.tls.keyFile = entry.KeyFile
	}
	return t
}

// HelmRepositories returns the URLs of the user's Helm repositories by name, for
// resolving "@name". They are as written, and so may hold secrets.
func HelmRepositories() (map[string]string, error) {
	all, err := helm.Repositories()
	if err != nil {
		return nil, err
	}
	urls := make(map[string]string, len(all))
	for _, entry := range all {
		urls[entry.Name] = entry.URL
	}
	return urls, nil
}
