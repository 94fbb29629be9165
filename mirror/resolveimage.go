package mirror

import (
	"cmp"
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// imageSource is the upstreams as the source of one image.
type imageSource struct {
	session  *Session
	request  ImageRequest
	registry *Registry // of the image itself
	listed   parallel.Once[string, graph.Repository]
}

func (src *imageSource) Resolve(ctx context.Context, e *graph.Edge) (graph.Found, error) {
	if e.Kind == graph.CarvelImage {
		from, err := src.listedSource(ctx, e)
		return graph.Found{Repository: from, Digest: e.Digest}, err
	}
	found := graph.Found{Repository: src.registry, Digest: cmp.Or(e.Digest, e.Pin)}
	if e.Tag != "" {
		found.Tags = []store.Tag{{Name: e.Tag}}
	}
	if e.Tag != "" && e.Digest != "" {
		found.Tags[0].Rule = store.IfFree // until the [Session] knows who else wants the tag
	}
	if e.Tag != "" && e.Digest == "" && src.session.Yields {
		found.Tags[0].Rule = store.IfAt
		found.Tags[0].From, _ = src.session.store.Tags.Resolve(ctx, e.Repo, e.Tag) // none, if it is not set
	}
	if found.Digest == "" {
		m, err := src.registry.Current(ctx, e.Tag)
		if err != nil {
			return found, withoutSubject(err)
		}
		found.Digest = m.Digest
	}
	if src.serves(ctx, e, found.Digest) {
		src.registry.noteUnchanged(ctx, found.Digest)
	}
	return found, nil
}

// serves reports whether the store serves d under the name that e asks for.
func (src *imageSource) serves(ctx context.Context, e *graph.Edge, d digest.Digest) bool {
	if e.Digest == "" {
		current, _ := src.session.store.Tags.Resolve(ctx, e.Repo, e.Tag) // none, if it is not set
		if current != d {
			return false
		}
	}
	_, err := src.registry.stored.Manifest(ctx, d)
	return err == nil
}

// listedSource returns where an image is that a Carvel bundle lists. The copy beside the Carvel bundle
// must not give it to users whom auth.rules keep from it.
func (src *imageSource) listedSource(ctx context.Context, e *graph.Edge) (graph.Repository, error) {
	cfg := src.session.cfg
	ref, err := naming.ParseImage(e.Image.Image)
	if err != nil {
		return nil, err
	}
	if home := cfg.Names().Repository(ref); auth.MayCopy(cfg, home, e.Repo) {
		return src.listed.Do(e.Image.Image, func() (graph.Repository, error) { return src.locate(ctx, e, ref, home) })
	}
	return src.listed.Do(e.Repo+" "+e.Image.Image, func() (graph.Repository, error) { return src.locate(ctx, e, ref, e.Repo) })
}

// locate takes from the store only what repo has. After imgpkg copy an image is beside one of
// the Carvel bundles around it, and its first home may be gone or out of reach.
func (src *imageSource) locate(ctx context.Context, e *graph.Edge, ref naming.Image, repo string) (graph.Repository, error) {
	s := src.session
	var around []*Remote
	if outer, ok := e.From.Source.(*Registry); ok {
		around = append(slices.Clone(outer.carvel), outer.Remote)
	}
	relocated := slices.IndexFunc(around, func(remote *Remote) bool {
		_, err := remote.Resolve(ctx, ref.Digest.String())
		return err == nil
	})
	var registry *Registry
	switch {
	case relocated >= 0:
		registry = s.Registry(repo, around[relocated])
	case repo != s.cfg.Names().Repository(ref):
		return nil, problem.New(problem.Denied, "a copy in %s would give it to users who may not pull it", repo).
			Fix("put both names under one rule in auth.rules, or relocate the Carvel bundle with imgpkg copy")
	case s.fetches(ref):
		registry = s.registry(ref, src.request.Ref.Host)
	default:
		return graph.StoredRepository{Store: s.store, Name: repo}, nil
	}
	registry.carvel = around
	return registry, nil
}
