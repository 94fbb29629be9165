package airgap

import (
	"context"
	"errors"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/report"
)

// maxKeptInReview takes in every manifest, and nearly every config, signature and chart.
const maxKeptInReview = store.MaxManifestSize

// Review is what an import would do. Its lists are sorted, and never nil.
type Review struct {
	Imported
	Contents []Content `json:"contents"`
	// Refused says why trustedKeys lets nothing of the file be read. Only Bundle and Signer are known then.
	Refused string `json:"refused,omitempty"`
	// Verify is what verify would say afterwards. It is nil if the file is refused.
	Verify *Verdict `json:"verify,omitempty"`
}

// Verdict is what a verification finds missing.
type Verdict struct {
	Failures []report.Problem `json:"failures"`
	Warnings []report.Problem `json:"warnings"`
}

// ReviewImport runs the import, and then verify, on a rehearsal, of which m is a mirror.
func ReviewImport(ctx context.Context, r *store.Rehearsal, m *mirror.Mirror, opts ImportOptions) (*Review, error) {
	j := newImportJob(m.Archives, opts)
	defer j.sink.Release()
	j.sink.checkRoom = func(size int64) error { return r.CheckRoom(j.sink.stored.Load() + size) }
	j.fileSink = omittingSink{j.sink, r}
	imported, err := j.finish(ctx)
	if untrusted, ok := errors.AsType[bundle.UntrustedError](err); ok {
		j.bundle = untrusted.Digest
		j.signer = signerOf(untrusted.Identity, m.Config())
		review := j.review(j.imported())
		review.Refused = untrusted.Error()
		return review, nil
	}
	if err != nil {
		return nil, err
	}
	review := j.review(imported)
	review.Verify, err = verdictOf(ctx, m)
	if err != nil {
		return nil, err
	}
	return review, r.Unavailable()
}

func (j *importJob) review(imported *Imported) *Review {
	imported.DryRun = true
	return &Review{Imported: *imported, Contents: j.sortedContents()}
}

// verdictOf runs verify. If that cannot run, it counts as a failure of verify, since it would stop no import.
func verdictOf(ctx context.Context, m *mirror.Mirror) (*Verdict, error) {
	found, err := sync.Verify(ctx, m, sync.Target{})
	if err != nil {
		notes := report.NewCollector(nil)
		notes.Fail("verify", err)
		found = notes.Report()
	}
	return &Verdict{Failures: found.Failures, Warnings: found.Warnings}, context.Cause(ctx)
}

// omittingSink verifies a file's large entries without keeping them, so that a review needs little room.
type omittingSink struct {
	*sink
	rehearsal *store.Rehearsal
}

func (s omittingSink) Put(ctx context.Context, desc ocispec.Descriptor, content io.Reader) error {
	end := s.omit(desc.Size, content)
	defer end()
	return s.sink.Put(ctx, desc, content)
}

func (s omittingSink) Add(ctx context.Context, size int64, content io.Reader) (digest.Digest, error) {
	end := s.omit(size, content)
	defer end()
	return s.sink.Add(ctx, size, content)
}

func (s omittingSink) omit(size int64, content io.Reader) (end func()) {
	entry, ok := content.(bundle.Entry)
	if !ok || size <= maxKeptInReview {
		return func() {}
	}
	return s.rehearsal.Omit(entry.Reread)
}
