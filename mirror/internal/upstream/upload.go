package upstream

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
)

// ErrMismatch means that a registry found the bytes of an upload not to be those of its digest.
var ErrMismatch error = problem.New(problem.Mismatch, "the registry got other bytes than the digest names")

// Content is a blob to be uploaded.
type Content struct {
	Digest digest.Digest
	Size   int64
	// Open returns the bytes from the first on. It is called for each attempt.
	Open func() (io.ReadCloser, error)
	// MountFrom is another repository of the registry that has the blob, or "".
	MountFrom string
}

// PutBlob gets a blob into the repository, and reports whether the registry could mount it. An upload
// that breaks goes on from what has arrived. One that is given up is left for the registry to expire.
// See https://github.com/opencontainers/distribution-spec/blob/v1.1.1/spec.md#pushing-blobs.
func (r *Repository) PutBlob(ctx context.Context, blob Content) (mounted bool, err error) {
	t, err := r.byDigest(ctx, "blobs", blob.Digest)
	if err != nil {
		return false, err
	}
	release, err := r.pool.slotsOf(t).transfer(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	u := &upload{Repository: r, blob: blob, retrier: r.pool.retrier()}
	err = u.retrier.do(ctx, func() error { return r.explainWrite(u.attempt(ctx)) })
	if failureOf(err).why.code == "DIGEST_INVALID" {
		return false, ErrMismatch
	}
	return u.mounted, err
}

// upload is one blob's way to a registry, over all its attempts.
type upload struct {
	*Repository
	blob    Content
	retrier *retrier

	session  *target // nil until one is open
	furthest int64   // the most bytes that a session has had
	mounted  bool
}

func (u *upload) attempt(ctx context.Context) error {
	if u.session == nil {
		return u.restart(ctx)
	}
	arrived, err := u.arrived(ctx)
	switch {
	case Temporary(err):
		return err
	case err != nil || arrived == 0:
		u.session = nil
		// It may be only the answer to the last request that was lost.
		if has, err := u.HasBlob(ctx, u.blob.Digest); has || err != nil {
			return err
		}
		return u.restart(ctx)
	case arrived > u.furthest:
		u.furthest = arrived
		u.retrier.reset()
	}
	err = u.resume(ctx, arrived)
	if f := failureOf(err); f.rejected() && !f.refused() { // not every registry takes a blob in pieces
		return u.restart(ctx)
	}
	return err
}

// restart opens a session and sends all of the blob, unless that can be mounted.
func (u *upload) restart(ctx context.Context) error {
	err := u.begin(ctx)
	if u.blob.MountFrom != "" && failureOf(err).permanent() {
		u.blob.MountFrom = "" // the login may not read there
		err = u.begin(ctx)
	}
	if err != nil || u.mounted {
		return err
	}
	return u.finish(ctx, &payload{Content: u.blob})
}

func (u *upload) begin(ctx context.Context) error {
	t, err := u.target(ctx, "blobs/uploads")
	if err != nil {
		return err
	}
	t.url = t.url.JoinPath("/")
	if u.blob.MountFrom != "" {
		source, err := u.pool.Repository(u.host, u.blob.MountFrom, u.via).target(ctx, "tags/list")
		if err != nil {
			return err
		}
		t.push.mountFrom = source.repository()
		t = t.withQuery(url.Values{"mount": {u.blob.Digest.String()}, "from": {t.push.mountFrom}})
	}
	a, err := u.send(ctx, t, uploadRequest(http.MethodPost))
	if err != nil {
		return err
	}
	u.mounted = u.blob.MountFrom != "" && a.status == http.StatusCreated
	if u.mounted {
		return nil
	}
	return u.followLocation(ctx, a)
}

// arrived asks how many bytes the session has. It takes the range 0-0 for none, which registries also mean by it.
func (u *upload) arrived(ctx context.Context) (int64, error) {
	a, err := u.send(ctx, *u.session, uploadRequest(http.MethodGet))
	if err != nil {
		return 0, err
	}
	_, end, _ := strings.Cut(a.header.Get("Range"), "-")
	last, _ := strconv.ParseInt(end, 10, 64) // 0 if the registry does not say
	if last <= 0 || last >= u.blob.Size {
		return 0, nil
	}
	if a.header.Get("Location") == "" {
		return last + 1, nil
	}
	return last + 1, u.followLocation(ctx, a)
}

func (u *upload) resume(ctx context.Context, offset int64) error {
	if offset == u.blob.Size {
		return u.finish(ctx, nil)
	}
	req := uploadRequest(http.MethodPatch)
	req.header.Set("Content-Range", fmt.Sprintf("%d-%d", offset, u.blob.Size-1))
	req.payload = &payload{Content: u.blob, offset: offset}
	a, err := u.send(ctx, *u.session, req)
	if err != nil {
		return err
	}
	if err := u.followLocation(ctx, a); err != nil {
		return err
	}
	return u.finish(ctx, nil)
}

// finish closes the session with the rest of the blob, which may be nil.
func (u *upload) finish(ctx context.Context, rest *payload) error {
	req := uploadRequest(http.MethodPut)
	req.payload = rest
	_, err := u.send(ctx, u.session.withQuery(url.Values{"digest": {u.blob.Digest.String()}}), req)
	return err
}
