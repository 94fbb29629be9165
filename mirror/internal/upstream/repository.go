package upstream

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"path"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

// dockerHubAPI is the host at which docker.io is reached.
const dockerHubAPI = "registry-1.docker.io"

// Repository is one repository of an OCI registry. It is safe for concurrent use.
type Repository struct {
	pool       *Pool
	host, path string
	via        Via
	prefetch   bool  // see Prefetching
	pushes     bool  // see Pushing
	turn       *Turn // may be nil
}

// Repository returns the repository at path on host. It is cheap, and does no I/O.
func (p *Pool) Repository(host, path string, via Via) *Repository {
	return &Repository{pool: p, host: naming.Host(host), path: path, via: via}
}

// BlobRequest asks for a blob.
type BlobRequest struct {
	Digest digest.Digest
	// Size is what the caller expects, or negative. The size that the registry gives counts.
	Size int64
	// Streamed means that one client reads it at its own pace, which must not hold up other downloads.
	Streamed bool
	// Into is set by a caller that will read the body only by [Response.Fill], into this file.
	Into File
}

// OpenBlob opens a blob, whose size is -1 if the registry does not say. The body resumes by itself, and
// the caller verifies its digest. While the host has no free slot, the call waits.
func (r *Repository) OpenBlob(ctx context.Context, req BlobRequest) (*Response, error) {
	subject := r.blobName(req.Digest)
	t, err := r.byDigest(ctx, "blobs", req.Digest)
	if err != nil {
		return nil, about(subject, err)
	}
	blob := &download{pool: r.pool, target: t, request: apiRequest(http.MethodGet, "*/*"), subject: subject, immutable: true}
	blob.request.background = r.via.Background
	if req.Into != nil && req.Size >= r.pool.options.RangedSize {
		blob.firstRange = r.pool.firstRange(req.Into, req.Size)
	}
	if err := blob.start(ctx, req.slot(r.pool.slotsOf(t))); err != nil {
		return nil, err
	}
	return &Response{Body: blob, Size: blob.first.size}, nil
}

func (req BlobRequest) slot(of *slots) takeSlot {
	switch {
	case req.Streamed:
		return of.stream
	case req.Size >= 0 && req.Size <= smallBlob:
		return of.smallTransfer
	}
	return of.transfer
}

// BlobSize returns the size of a blob, by HEAD where the registry allows it.
func (r *Repository) BlobSize(ctx context.Context, d digest.Digest) (int64, error) {
	t, err := r.byDigest(ctx, "blobs", d)
	if err != nil {
		return 0, about(r.blobName(d), err)
	}
	a, _, err := r.lookUp(ctx, t, apiRequest(http.MethodHead, "*/*"), 0)
	// A store's URL is often signed for GET alone, and public.ecr.aws answers 401 to
	// every HEAD of a blob: https://github.com/aws/containers-roadmap/issues/2671
	if f := failureOf(err); err != nil && !f.rejected() && !f.refused() {
		return 0, about(r.blobName(d), err)
	}
	if err == nil && a.size > 0 {
		return a.size, nil
	}
	response, err := r.OpenBlob(ctx, BlobRequest{Digest: d, Size: -1})
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.Size < 0 {
		return io.Copy(io.Discard, response.Body)
	}
	return response.Size, nil
}

func (r *Repository) name() string { return r.host + "/" + r.path }

func (r *Repository) blobName(d digest.Digest) string {
	return "blob " + r.name() + "@" + string(d)
}

func (r *Repository) byDigest(ctx context.Context, endpoint string, d digest.Digest) (target, error) {
	if err := d.Validate(); err != nil {
		return target{}, failf("%v", err)
	}
	return r.target(ctx, endpoint+"/"+d.String())
}

// target is the way into every call to a registry.
func (r *Repository) target(ctx context.Context, endpoint string) (target, error) {
	u := &url.URL{Scheme: "https", Host: r.host, Path: apiRoot + "/" + r.path + "/" + endpoint}
	if path.Clean(u.Path) != u.Path || !isWebURL(u) {
		return target{}, failf("not a repository name")
	}
	if r.host == naming.DockerHub {
		u.Host = dockerHubAPI
	}
	t := r.pool.start(ctx, u, r.via, true)
	if r.pushes {
		t.push.repository = t.repository()
	}
	return t, nil
}

func apiRequest(method, accept string) request {
	return request{method: method, registry: true, header: http.Header{"Accept": {accept}, "Accept-Encoding": {"identity"}}}
}

// lookUp makes a request whose answer is small enough to be read whole, with retries.
func (r *Repository) lookUp(ctx context.Context, t target, req request, limit int64) (a *answer, content []byte, err error) {
	end, err := t.calls.Begin(t.host)
	if err != nil {
		return nil, nil, err
	}
	defer end()
	req.background = r.via.Background
	req.prefetch = r.prefetch
	if req.pull(t) {
		if err := r.awaitTurn(ctx, t); err != nil {
			return nil, nil, err
		}
	}
	err = r.pool.retrier().do(ctx, func() error {
		release, err := r.pool.slotsOf(t).lookUp(ctx, req.background)
		if err != nil {
			return err
		}
		defer release()
		a, err = r.pool.exchange(ctx, t, req)
		if err != nil {
			return err
		}
		if req.method == http.MethodHead {
			a.discard()
			return nil
		}
		content, err = a.readAll(limit)
		return err
	})
	return a, content, err
}
