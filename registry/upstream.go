package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Archives does the work that needs a look inside a chart's archive.
type Archives interface {
	// Validate returns a chart's version, or an error if it is unsafe or Helm would refuse it.
	Validate(ctx context.Context, from graph.Repository, m *store.Manifest) (version string, err error)
	// Variant returns the manifest of a mirrored chart as rewritten for target. It makes
	// that the first time only.
	Variant(ctx context.Context, c *store.Chart, target string) (digest.Digest, error)
}

// Unpacker does the work inside archives that ChartMuseum's API needs.
type Unpacker interface {
	// WrapFrom returns the OCI form of an archive, or [store.ErrNotChart] if [Archives] would refuse that. provenance may be nil.
	WrapFrom(ctx context.Context, archive io.Reader, provenance []byte) (*store.WrappedChart, error)
	// Values returns a chart's values.yaml, or nil.
	Values(ctx context.Context, c *store.Chart) ([]byte, error)
	// Templates returns a chart's own templates, and its values as JSON.
	Templates(ctx context.Context, c *store.Chart) ([]*chart.File, json.RawMessage, error)
}

// Upstream pulls through. It decides itself which names it may fetch; for all
// others, and for what its upstream lacks, it returns [store.ErrNotFound]. An error of the
// kind [problem.Denied] or [problem.Failed] tells the client that the fault is the upstream's.
type Upstream interface {
	// Manifest returns the digest to serve for a tag or a digest, once it is stored.
	Manifest(ctx context.Context, repo, reference string) (digest.Digest, error)

	// Blob opens a blob that repo does not serve yet. Reads wait for the bytes to arrive,
	// and fail before the last one if the blob is corrupt.
	Blob(ctx context.Context, repo string, d digest.Digest) (io.ReadSeekCloser, error)
	BlobSize(ctx context.Context, repo string, d digest.Digest) (int64, error)

	// Referrers stores the manifests that refer to d.
	Referrers(ctx context.Context, repo string, d digest.Digest) error

	Tags(ctx context.Context, repo string) ([]string, error)

	// Charts returns the charts that clients may fetch directly under path.
	Charts(ctx context.Context, path string) (Listing, error)

	// File opens a plain file as it arrives, or returns nil once the store has the answer. Reads fail
	// before the last byte if the file is not kept. The reader is an [io.Seeker] if its size is known.
	File(ctx context.Context, name naming.File) (io.ReadCloser, error)
}

// Listing is the charts that an upstream offers.
type Listing interface {
	// Revision is the same for as long as the charts are.
	Revision() string

	Names() []string
	Versions(name string) iter.Seq[*chart.Metadata]
}

// These match the errors of an [Upstream] by their kind.
var (
	errUpstreamDenied error = problem.New(problem.Denied, "the upstream refused")
	errUpstreamFailed error = problem.New(problem.Failed, "the upstream failed")
)

// ErrNotAllowed is the [store.ErrNotFound] of an [Upstream] that may not fetch a name, which may well exist.
var ErrNotAllowed = fmt.Errorf("%w", store.ErrNotFound)

// ErrUnpinned is for a file that a client pulled through before the config or the lock pinned other content.
var ErrUnpinned error = problem.New(problem.Failed, "the stored file is not the one that the config or the lock pins").
	Fix("run atoll sync, which fetches it or says why it cannot")

// NoUpstream fetches nothing.
type NoUpstream struct{}

// Manifest finds nothing.
func (NoUpstream) Manifest(context.Context, string, string) (digest.Digest, error) {
	return "", ErrNotAllowed
}

// Blob finds nothing.
func (NoUpstream) Blob(context.Context, string, digest.Digest) (io.ReadSeekCloser, error) {
	return nil, store.ErrNotFound
}

// BlobSize finds nothing.
func (NoUpstream) BlobSize(context.Context, string, digest.Digest) (int64, error) {
	return 0, store.ErrNotFound
}

// Referrers finds nothing.
func (NoUpstream) Referrers(context.Context, string, digest.Digest) error { return store.ErrNotFound }

// Tags finds nothing.
func (NoUpstream) Tags(context.Context, string) ([]string, error) { return nil, store.ErrNotFound }

// Charts finds nothing.
func (NoUpstream) Charts(context.Context, string) (Listing, error) { return nil, store.ErrNotFound }

// File finds nothing.
func (NoUpstream) File(context.Context, naming.File) (io.ReadCloser, error) {
	return nil, ErrNotAllowed
}
