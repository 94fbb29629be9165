package mirror

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/containerd/platforms"
	"github.com/distribution/distribution/v3/manifest/schema2"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/imagetree"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// maxImageConfigSize bounds the image configs that are read, not those that are copied.
const maxImageConfigSize = 8 << 20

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
	Digest digest.Digest // "" if the store does not have it whole, nor will

	// Size is that of the wanted blobs, and Fetched of those that the store lacked.
	Size, Fetched int64

	// New means that the store did not serve Ref so before.
	New bool

	// Foreign holds the layers that clients fetch from elsewhere, as Windows base layers are.
	Foreign []digest.Digest

	// Bundled holds the images that a Carvel bundle lists, at any depth.
	Bundled []*Image

	Warnings []string
}

// Tags returns the tags of an image's repository: the upstream's, or in a [Local]
// session the store's.
func (s *Session) Tags(ctx context.Context, repo naming.Image, namedBy string) ([]string, error) {
	return s.tagLists.do(repo.Repository()+" "+namedBy, func() ([]string, error) {
		if src := s.source(repo, namedBy); src.remote != nil {
			return src.remote.Tags(ctx)
		}
		contents, err := s.store.Contents(ctx, s.cfg.RepositoryOf(repo))
		if err != nil {
			return nil, err
		}
		return contents.ListedTags, nil
	})
}

// Image brings an image up to date for the configured platforms, with its signatures.
// The result is never nil. If the upstream fails but an earlier copy is whole, there
// is both an error and a digest.
func (s *Session) Image(ctx context.Context, req ImageRequest) (*Image, error) {
	if s.mode != Local && s.cfg.IsAddress(req.Ref.Host) {
		return s.newSession(Local).Image(ctx, req)
	}
	return s.images.do(imageKey{req.Ref, req.NamedBy}, func() (*Image, error) {
		if err := s.imageRoom.Acquire(ctx, 1); err != nil {
			return &Image{Ref: req.Ref}, err
		}
		defer s.imageRoom.Release(1)
		s.claims.reserve(req.Ref)
		job := s.imageJob(req)
		err := job.run(ctx)
		if err == nil {
			return job.Image, nil
		}
		asked := req.Ref
		if asked.Digest = cmp.Or(asked.Digest, req.Pin); asked.Digest != "" {
			asked.Tag = ""
		}
		return s.earlierCopy(ctx, job, unnamed(err, asked.String()))
	})
}

// earlierCopy falls back on what the store has, after the upstream failed with cause.
func (s *Session) earlierCopy(ctx context.Context, failed *imageJob, cause error) (*Image, error) {
	job := s.newSession(Local).imageJob(failed.request)
	if s.mode == Local || job.run(ctx) != nil {
		return &Image{Ref: job.Ref}, cause
	}
	if !failed.found && errors.Is(cause, upstream.ErrNotFound) {
		job.Warnings = append(job.Warnings, "the upstream no longer has it; the stored copy stays")
		return job.Image, nil
	}
	return job.Image, cause
}

// imageJob is the work on one image.
type imageJob struct {
	*Image
	session   *Session
	request   ImageRequest
	src       source
	platforms []ocispec.Platform

	// found means that the top manifest is there, so what else is missing is a fault and no removal.
	found bool
}

func (s *Session) imageJob(req ImageRequest) *imageJob {
	return &imageJob{Image: &Image{Ref: req.Ref}, session: s, request: req, src: s.source(req.Ref, req.NamedBy), platforms: s.cfg.Platforms}
}

func (j *imageJob) run(ctx context.Context) error {
	top, err := j.top(ctx)
	if err != nil {
		return err
	}
	j.found = true
	if j.session.mode == Pin {
		j.Digest = top.Digest
		return nil
	}
	tree, err := j.take(ctx, top)
	if err != nil {
		return err
	}
	if err := j.takeBundled(ctx, top); err != nil {
		return err
	}
	if j.session.mode == Fetch {
		j.Warnings = append(j.Warnings, j.src.copyReferrers(ctx, tree, j.session.origin)...)
	}
	return j.name(ctx)
}

func (j *imageJob) top(ctx context.Context) (*store.Manifest, error) {
	if d := cmp.Or(j.Ref.Digest, j.request.Pin); d != "" {
		return j.src.manifest(ctx, d)
	}
	return j.src.current(ctx, j.Ref.Tag)
}

// take makes sure of everything under top that the platforms need, as far as the mode goes.
func (j *imageJob) take(ctx context.Context, top *store.Manifest) (*imagetree.Node, error) {
	tree, err := j.wantedTree(ctx, top)
	if err != nil {
		return nil, err
	}
	j.spareImported(ctx, tree)
	missing, err := j.src.unserved(ctx, tree.Blobs())
	if err != nil {
		return nil, err
	}
	if err := j.checkWhole(tree, missing); err != nil {
		return nil, err
	}
	if _, err := j.src.store.Manifest(ctx, j.src.repo, top.Digest); err != nil || len(missing) > 0 {
		j.New = true
	}
	for _, layer := range tree.ForeignLayers() {
		j.Foreign = append(j.Foreign, layer.Digest)
	}
	j.Digest, j.Size = top.Digest, totalSize(tree.Blobs())
	j.Fetched = totalSize(slices.DeleteFunc(missing, func(blob ocispec.Descriptor) bool {
		has, _ := j.src.store.HasBlob(ctx, blob.Digest) // a failure shows when the blob is fetched
		return has
	}))
	if j.session.mode != Fetch {
		return tree, nil
	}
	var done atomic.Int64
	return tree, j.src.copy(ctx, tree, j.session.origin, func(blob ocispec.Descriptor) error {
		return j.src.download(ctx, blob, func(n int64) {
			if j.request.Progress != nil {
				j.request.Progress(done.Add(n), j.Fetched)
			}
		})
	})
}

func (j *imageJob) wantedTree(ctx context.Context, top *store.Manifest) (*imagetree.Node, error) {
	tree, err := j.src.tree(ctx, top)
	if err != nil || len(j.platforms) == 0 {
		return tree, err
	}
	// A lone manifest tells its platform only in its config.
	if config, err := j.src.imageConfig(ctx, top); err != nil {
		return nil, err
	} else if config.OS != "" && config.Architecture != "" {
		tree.Descriptor.Platform = &config.Platform
	}
	return tree, tree.Filter(j.platforms)
}

// checkWhole fails if a part of the image is not to be had.
func (j *imageJob) checkWhole(tree *imagetree.Node, missingBlobs []ocispec.Descriptor) error {
	var parts []string
	for node := range tree.All() {
		if node.Manifest != nil {
			continue
		}
		if part := "manifest " + node.Descriptor.Digest.String(); node.Skipped || j.sparse(tree) {
			j.Warnings = append(j.Warnings, fmt.Sprintf("its index lists %s%s, which the upstream lacks", part, platformOf(node)))
		} else {
			parts = append(parts, part+platformOf(node))
		}
	}
	if j.session.mode != Local {
		if len(parts) > 0 {
			return fmt.Errorf("the upstream lacks its %s; ask its owner to push it again, or leave that platform out of platforms", strings.Join(parts, ", "))
		}
		return nil
	}
	for _, blob := range missingBlobs {
		parts = append(parts, "blob "+blob.Digest.String())
	}
	if len(parts) > 0 {
		return fmt.Errorf("%s: %w", strings.Join(parts, ", "), ErrMissing)
	}
	return nil
}

// sparse reports whether a missing platform can be done without: no platform was asked
// for by name, and the index has others.
func (j *imageJob) sparse(tree *imagetree.Node) bool {
	return len(j.platforms) == 0 && j.session.mode != Local &&
		slices.ContainsFunc(tree.Images(), func(n *imagetree.Node) bool { return n.Manifest != nil })
}

func platformOf(node *imagetree.Node) string {
	if !node.ForPlatform() {
		return ""
	}
	return " for " + platforms.Format(*node.Descriptor.Platform)
}

// name points the tag at the image, last of all.
func (j *imageJob) name(ctx context.Context) error {
	if j.Ref.Tag == "" {
		return nil
	}
	current, err := j.src.store.Resolve(ctx, j.src.repo, j.Ref.Tag)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	// A runtime that is given a digest never asks for the tag.
	moves := current != j.Digest && (j.Ref.Digest == "" || current == "")
	if j.session.mode == Local && moves && j.Ref.Digest == "" {
		return fmt.Errorf("its tag does not point at %s: %w", j.Digest, ErrMissing)
	}
	j.New = j.New || moves && j.session.mode != Local
	if j.session.mode != Fetch {
		return nil
	}
	return j.session.claimTag(ctx, j.Ref, j.Digest)
}

// imageConfig returns the config of a container image, and an empty one for anything else.
func (src source) imageConfig(ctx context.Context, m *store.Manifest) (config ocispec.Image, err error) {
	if m.IsIndex() || m.Config.Size > maxImageConfigSize ||
		m.Config.MediaType != ocispec.MediaTypeImageConfig && m.Config.MediaType != schema2.MediaTypeImageConfig {
		return config, nil
	}
	content, err := src.read(ctx, *m.Config, maxImageConfigSize)
	if err != nil {
		return config, fmt.Errorf("its config: %w", err)
	}
	_ = json.Unmarshal(content, &config) // an artifact may borrow the media type for other bytes
	return config, nil
}

func totalSize(blobs []ocispec.Descriptor) (size int64) {
	for _, blob := range blobs {
		size += blob.Size
	}
	return size
}
