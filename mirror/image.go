package mirror

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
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

// Tags returns the tags of an image's repository.
func (s *Session) Tags(ctx context.Context, repo naming.Image, namedBy string) ([]string, error) {
	return s.tagLists.Do(imageKey{repo, namedBy}, func() ([]string, error) {
		if !s.cfg.IsAddress(repo.Host) {
			return s.upstreamTags(ctx, repo, namedBy)
		}
		contents, err := s.store.Contents(ctx, repo.Path)
		if err != nil {
			return nil, err
		}
		return contents.ListedTags, nil
	})
}

func (s *Session) upstreamTags(ctx context.Context, repo naming.Image, namedBy string) ([]string, error) {
	remote := s.Remote(repo, s.via(namedBy))
	tags, err := remote.Tags(ctx)
	if l := s.lookupsAt(repo.Host, remote); l != nil && err == nil {
		l.host.noteTags(l.repo, tags)
	}
	return tags, err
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

// explainQuota tells those who take every platform that they need not.
func (s *Session) explainQuota(err error) error {
	p := problem.Of(err)
	if upstream.Reopens(err).IsZero() || len(s.cfg.Platforms) > 0 {
		return err
	}
	return p.Fix("%s", strings.TrimPrefix(p.Remedy+"; each platform of an image is a pull, so list yours under platforms", "; "))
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

func (s *Session) fetchImage(ctx context.Context, req ImageRequest, root *graph.Root) (*Image, error) {
	// The whole image is one call, since it also waits between its requests, for a shared layer.
	end, err := s.Calls.Begin(req.Ref.Host)
	if err != nil {
		return nil, err
	}
	defer end()
	if pinned := s.pinWithNoPull(ctx, req); pinned != nil {
		return pinned, nil
	}
	held := s.store.Holder()
	defer held.Release()
	g, err := s.walkImage(ctx, s.mode, req, root, held)
	err = cmp.Or(err, root.Failure())
	if err != nil {
		return nil, err
	}
	if s.mode == Pin {
		return &Image{Ref: req.Ref, Digest: root.To.Digest}, nil
	}
	image := s.measure(ctx, req.Ref, root.To)
	if s.mode == Fetch {
		if err := graph.Copy(ctx, g, s.targetFor(req, image)); err != nil {
			return nil, err
		}
		if err := root.Failure(); err != nil {
			return nil, err
		}
		s.held.Hold(image.Digest)
		s.claims.claim(req.Ref, image.Digest)
		s.noteLookups(imageKey{req.Ref, req.NamedBy}, root.To)
		s.doneWith(root.To)
		if root.To.Deferred() {
			s.deferred.add(imageKey{req.Ref, req.NamedBy}, image.Digest)
		}
	}
	image.Warnings = warningsOf(root)
	return image, nil
}

// pinWithNoPull returns an image's digest by HEAD, if that is all that the session wants and pulls are counted.
func (s *Session) pinWithNoPull(ctx context.Context, req ImageRequest) *Image {
	if s.mode != Pin || s.gate.Applies(req.Ref.Name()) {
		return nil
	}
	remote := s.Remote(req.Ref, s.via(req.NamedBy))
	if counted, known := remote.likely().Quota(ctx); known && !counted {
		return nil
	}
	desc, err := remote.Resolve(ctx, req.Ref.Reference())
	if counted, _ := remote.likely().Quota(ctx); err != nil || !counted {
		return nil
	}
	return &Image{Ref: req.Ref, Digest: desc.Digest}
}

// walkImage reads the manifests of an image that mode needs, in the image's turn at the upstream.
func (s *Session) walkImage(ctx context.Context, mode Mode, req ImageRequest, root *graph.Root, held *store.Holder) (*graph.Graph, error) {
	var turn upstream.Turn
	defer turn.End()
	registry := s.registry(req.Ref, req.NamedBy)
	registry.Remote = registry.Remote.with(turn.For)

	filter := s.ImageFilter()
	filter.Hold = held.Hold
	filter.KeepConfigs = true
	filter.OtherPlatform = registry.deferIfScarce
	switch mode {
	case Preview:
		filter.Only = []graph.Kind{graph.Child, graph.CarvelImage}
	case Pin:
		filter.Only = []graph.Kind{}
	}
	g, err := graph.Walk(ctx, &imageSource{session: s, request: req, registry: registry}, []*graph.Root{root}, filter)
	if err != nil {
		return nil, err
	}
	if err := s.gate.CheckGraph(ctx, g); err != nil || mode == Pin {
		return g, err
	}
	return g, g.CheckForeign(ctx, s.foreignLayer)
}

func (s *Session) targetFor(req ImageRequest, image *Image) *Target {
	target := s.Target(s.origin)
	if req.Progress == nil {
		return target
	}
	total := image.Fetched
	for _, listed := range image.Listed {
		total += listed.Fetched
	}
	var done atomic.Int64
	target.received = func(n int64) { req.Progress(min(done.Add(n), total), total) }
	return target
}

// warningsOf returns the gaps of a root that has no failure.
func warningsOf(root *graph.Root) (warnings []*problem.Error) {
	for _, gap := range root.Gaps() {
		warnings = append(warnings, gap.Problem())
	}
	return warnings
}

// measure says how n, and each image that it lists, differs from what the store has.
func (s *Session) measure(ctx context.Context, ref naming.Image, n *graph.Node) *Image {
	image := s.measureOne(ctx, ref, n)
	for _, e := range n.CarvelImages() {
		listed, _ := naming.ParseImage(e.Image.Image) // it was read from there
		image.Listed = append(image.Listed, s.measureOne(ctx, listed, e.To))
	}
	return image
}

func (s *Session) measureOne(ctx context.Context, ref naming.Image, n *graph.Node) *Image {
	image := &Image{Ref: ref, Digest: n.Digest, Size: n.TotalSize(), Signers: n.Signers}
	if _, err := s.store.Manifests.Get(ctx, n.Repo, n.Digest); err != nil {
		image.New = true
	}
	if s.mode == Preview {
		image.Blobs = n.BlobSizes()
	}
	if ref.Tag != "" {
		current, _ := s.store.Tags.Resolve(ctx, n.Repo, ref.Tag) // a failure shows when it is set
		image.New = image.New || current != n.Digest && (ref.Digest == "" || current == "")
	}
	for _, blob := range n.AllWanted() {
		if _, err := s.store.Blobs.Check(ctx, n.Repo, blob.Descriptor); err == nil {
			continue
		}
		image.New = true
		if _, err := s.store.Blobs.Check(ctx, s.ReusableFrom(n.Repo), blob.Descriptor); err != nil {
			image.Fetched += blob.Size
		}
	}
	return image
}
