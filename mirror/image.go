package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
)

// ImageRequest asks for an image, or any other OCI artifact.
type ImageRequest struct {
	Ref naming.Image
	// Pin is the digest to take for Ref's tag, whatever the upstream says now.
	Pin digest.Digest
	// NamedBy is the host of the chart that names the image, or "" if the config does.
	NamedBy string
	// Progress, if set, is told how many of the missing bytes have arrived.
	Progress func(done, total int64)
}

type imageKey struct {
	ref     naming.Image
	namedBy string
}

// Image is the outcome of an [ImageRequest].
type Image struct {
	Ref    naming.Image
	Digest digest.Digest
	// Size is that of the wanted blobs, and Fetched of those that the store lacked.
	Size, Fetched int64
	// New means that the store did not serve Ref so before.
	New bool
	// Blobs holds the size of each wanted blob, in a preview.
	Blobs map[digest.Digest]int64
	// Signers are set if a signatures rule is for it.
	Signers []graph.Signer
	// Listed holds the images that a Carvel bundle lists, at any depth.
	Listed []*Image
	// Warnings leave the image usable. One that is [Temporary] is worth another sync.
	Warnings []*problem.Error
}

// Image brings an image up to date for the configured platforms, with its signatures. The
// result is nil unless the store has it complete, or in a preview would. So if the upstream
// fails but an earlier copy is complete, there is both a result and an error.
func (s *Session) Image(ctx context.Context, req ImageRequest) (*Image, error) {
	return s.images.Do(imageKey{req.Ref, req.NamedBy}, func() (*Image, error) {
		release, err := s.working.Acquire(ctx, req.Ref.Host)
		if err != nil {
			return nil, err
		}
		defer release()
		if !s.fetches(req.Ref) {
			return s.storedImage(ctx, req)
		}
		s.claims.reserve(req.Ref)
		root := s.rootOf(req)
		image, err := s.fetchImage(ctx, req, root)
		if err == nil {
			return image, nil
		}
		earlier, _ := s.storedImage(ctx, req)
		// Once the top manifest is there, what else is missing is a fault and no removal.
		dropped := upstream.Removed(err) && (root.To == nil || root.To.MediaType == "")
		switch {
		case earlier != nil && dropped:
			earlier.Warnings = append(earlier.Warnings, DroppedWarning(err).About(root.Subject))
			return earlier, nil
		case earlier == nil:
			err = s.explainMove(ctx, req, err)
		}
		return earlier, s.explainQuota(err)
	})
}

// DroppedWarning is for something stored whose upstream answers err, as it does for what was removed.
func DroppedWarning(err error) *problem.Error {
	if errors.Is(err, upstream.ErrNotFound) {
		return problem.New("", "the upstream no longer has it").Fix("the stored copy stays")
	}
	cause := problem.Of(err).About("")
	return problem.New("", "the upstream no longer has it, or now wants a login: %w", cause).Fix("the stored copy stays; %s", cause.Remedy)
}

// explainQuota tells a user who takes every platform that fewer would spend less of a quota.
func (s *Session) explainQuota(err error) error {
	if upstream.Reopens(err).IsZero() || len(s.cfg.Platforms) > 0 {
		return err
	}
	return alsoFix(err, "each platform of an image is a pull, so list yours under platforms")
}

// Exists returns nil if the upstream has an image for the config's platforms. It stores nothing.
func (s *Session) Exists(ctx context.Context, image naming.Image, namedBy string) error {
	if !s.fetches(image) {
		return nil
	}
	if len(s.cfg.Platforms) == 0 {
		_, err := s.Remote(image, s.via(namedBy)).Resolve(ctx, image.Reference())
		return withoutSubject(err)
	}
	held := s.store.Holder()
	defer held.Release()
	req := ImageRequest{Ref: image, NamedBy: namedBy}
	root := s.rootOf(req)
	_, err := s.walkImage(ctx, Preview, req, root, held)
	return cmp.Or(err, root.Failure())
}

func (s *Session) fetches(image naming.Image) bool {
	return !s.cfg.IsAddress(image.Host) && s.allows(image.Name())
}

func (s *Session) rootOf(req ImageRequest) *graph.Root {
	edge := graph.Edge{Repo: s.cfg.Names().Repository(req.Ref), Tag: req.Ref.Tag, Digest: req.Ref.Digest, Pin: req.Pin}
	return &graph.Root{Edge: edge, Subject: "image " + req.Ref.String()}
}

// ImageFilter returns the walk of all that the config's platforms need.
func (a *Archives) ImageFilter() graph.Filter {
	return graph.Filter{Platforms: a.cfg.Platforms, Repository: a.cfg.Names().Repository, NeedsSignature: a.gate.Applies}
}

func (s *Session) storedImage(ctx context.Context, req ImageRequest) (*Image, error) {
	root := s.rootOf(req)
	filter := s.ImageFilter()
	filter.Hold = s.held.Hold
	g, err := graph.Walk(ctx, graph.Stored(s.store), []*graph.Root{root}, filter)
	if err != nil {
		return nil, err
	}
	blobsErr := g.Check(ctx, graph.Served(s.store))
	signaturesErr := s.gate.CheckGraph(ctx, g)
	if err := cmp.Or(blobsErr, signaturesErr, root.Failure()); err != nil {
		return nil, err
	}
	image := s.measure(ctx, req.Ref, root.To)
	image.Warnings = slices.DeleteFunc(warningsOf(root), func(w *problem.Error) bool { return Temporary(w) })
	return image, nil
}

// warningsOf returns the gaps of a root that has no failure.
func warningsOf(root *graph.Root) (warnings []*problem.Error) {
	for _, gap := range root.Gaps() {
		warnings = append(warnings, gap.Problem())
	}
	return warnings
}
