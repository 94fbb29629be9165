package push

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/destination"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

// maxPlaces bounds the repositories in which one blob is looked for.
const maxPlaces = 100

var errLeftOut = problem.New(problem.NotStored, "neither in the bundle nor at the registry").
	Fix("push the earlier bundle first, or export again with no --for")

// bundleSource is a bundle as the source of the graph. What a delta leaves out is read from the registry.
type bundleSource struct {
	file     *bundle.Opened
	registry *destination.Registry
	validate mirror.Validator

	all      []*bundle.Manifest
	listed   map[store.Ref]*bundle.Manifest
	byRepo   map[string][]*bundle.Manifest
	byDigest map[digest.Digest][]*bundle.Manifest
	leftOut  parallel.Once[digest.Digest, *store.Manifest]

	// These are set by roots: the attachments of each subject, the repositories that use each blob, and those with images.
	referrers map[store.Ref][]*bundle.Manifest
	users     map[digest.Digest][]string
	repos     []string
}

func newBundleSource(file *bundle.Opened, registry *destination.Registry) *bundleSource {
	s := &bundleSource{
		file:      file,
		registry:  registry,
		validate:  mirror.NewValidator(),
		listed:    map[store.Ref]*bundle.Manifest{},
		byRepo:    map[string][]*bundle.Manifest{},
		byDigest:  map[digest.Digest][]*bundle.Manifest{},
		referrers: map[store.Ref][]*bundle.Manifest{},
		users:     map[digest.Digest][]string{},
	}
	for _, m := range file.Record.Manifests {
		s.add(m)
	}
	for _, a := range file.Record.Assumes { // which format 1 does not list
		m := s.add(bundle.Manifest{Repo: a.Repo, Digest: a.Digest})
		if a.Tag != "" && !slices.Contains(m.TagNames(), a.Tag) {
			m.Tags = append(m.Tags, bundle.Tag{Name: a.Tag})
		}
	}
	return s
}

func (s *bundleSource) add(m bundle.Manifest) *bundle.Manifest {
	if s.listed[m.Ref()] == nil {
		s.listed[m.Ref()] = &m
		s.all = append(s.all, &m)
		s.byRepo[m.Repo] = append(s.byRepo[m.Repo], &m)
		s.byDigest[m.Digest] = append(s.byDigest[m.Digest], &m)
	}
	return s.listed[m.Ref()]
}

// Resolve finds only what the bundle names, as an import does. The exporter has judged the rest.
func (s *bundleSource) Resolve(_ context.Context, e *graph.Edge) (graph.Found, error) {
	for _, m := range s.byRepo[e.Repo] {
		named := func(tag string) bool {
			return tag == cmp.Or(e.Tag, naming.Tag(e.Version)) || mirror.SameVersion(e.Version, naming.Version(tag))
		}
		if e.Digest == m.Digest || e.Digest == "" && slices.ContainsFunc(m.TagNames(), named) {
			return graph.Found{Repository: bundleRepository{s, e.Repo}, Digest: m.Digest}, nil
		}
	}
	return graph.Found{}, nil
}

// manifest reads one from the bundle, or else from any repository in which the registry should have it.
func (s *bundleSource) manifest(ctx context.Context, ref store.Ref) (*store.Manifest, error) {
	if size, has := s.file.Size(ref.Digest); has {
		raw, err := graph.ReadBlob(ctx, bundleRepository{s, ref.Repo}, ocispec.Descriptor{Digest: ref.Digest, Size: size}, store.MaxManifestSize)
		if err != nil {
			return nil, err
		}
		return store.ParseManifest(raw, ref.Digest)
	}
	return s.leftOut.Do(ref.Digest, func() (*store.Manifest, error) {
		places := s.byDigest[ref.Digest]
		if len(places) == 0 {
			places = []*bundle.Manifest{{Repo: ref.Repo, Digest: ref.Digest}}
		}
		for _, place := range places {
			m, err := s.registry.Manifest(ctx, place.Ref(), place.TagNames())
			if !errors.Is(err, store.ErrNotFound) {
				return m, err
			}
		}
		return nil, errLeftOut
	})
}

func (s *bundleSource) checkBlob(ctx context.Context, n *graph.Node, blob *graph.Blob) (int64, error) {
	size, has := s.file.Size(blob.Digest)
	if has && blob == n.Archive {
		return size, s.checkChart(ctx, n)
	}
	if has {
		return size, nil
	}
	if mirror.Inlined(blob.Descriptor) {
		return int64(len(blob.Data)), nil
	}
	if store.Foreign(blob.Descriptor) {
		return 0, errLeftOut
	}
	return blob.Size, orLeftOut(s.registry.CheckBlob(ctx, blob.Digest, s.placesOf(n.Repo, blob.Digest)...))
}

// checkChart refuses what an import would.
func (s *bundleSource) checkChart(ctx context.Context, n *graph.Node) error {
	m, err := s.manifest(ctx, n.Ref)
	if err != nil {
		return err
	}
	_, err = s.validate(ctx, n.Source, m)
	return err
}

// placesOf returns where to look for a blob of repo that a delta leaves out. Its receiver may have had it
// in any repository, and most likely in one whose images still use it.
func (s *bundleSource) placesOf(repo string, d digest.Digest) []string {
	places := []string{repo}
	for _, other := range slices.Concat(s.users[d], s.repos) {
		if len(places) < maxPlaces && !slices.Contains(places, other) {
			places = append(places, other)
		}
	}
	return places
}

func orLeftOut(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return errLeftOut
	}
	return err
}
