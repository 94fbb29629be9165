package pullthrough

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/flight"
	"github.com/atoll/atoll/mirror/internal/repoindex"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// offeredChart is a chart as its upstream names it.
type offeredChart struct {
	mirror.ChartName
	index *repoindex.Index // nil in a registry
}

// fromEither answers a question about a chart from the kind of upstream that has it. A
// host is asked as a registry first, unless its index is at hand.
func fromEither[T any](ctx context.Context, p *Cache, g permission, fromRegistry func() (T, error), fromIndex func(offeredChart) (T, error)) (none T, err error) {
	if g.classic == nil {
		return fromRegistry()
	}
	if index, holds, err := p.indexes.Peek(*g.classic); holds && err == nil {
		if c, listed := index.chart(g); listed {
			return fromIndex(c)
		}
	}
	cause := upstream.ErrNotFound
	if g.remote != nil {
		answer, err := fromRegistry()
		if err == nil || upstream.Temporary(err) || errors.Is(err, graph.ErrUnverified) {
			return answer, err
		}
		cause = err
	}
	index, err := p.classicIndex(ctx, *g.classic, flight.Forever)
	switch {
	case err != nil && (g.remote == nil || upstream.Temporary(err)):
		return none, err
	case err != nil:
		return none, cause // registries have many ways to say that they have no index
	}
	if c, listed := index.chart(g); listed {
		return fromIndex(c)
	} else if upstream.Gone(cause) {
		return none, upstream.ErrNotFound // a bucket says 403 to what was asked of it as a registry
	}
	return none, cause
}

// fetchVersion gets the chart that Helm would choose for a version, which may be partial.
func (p *Cache) fetchVersion(ctx context.Context, g permission, c offeredChart, tag string) (digest.Digest, error) {
	want, err := config.ParseVersions(naming.Version(tag))
	if err != nil {
		return "", upstream.ErrNotFound
	}
	s := p.session(g.via.Access)
	defer s.Close(ctx)
	if c.index != nil {
		s.UseIndex(c.Repo, c.index)
	}
	versions, _, err := s.Versions(ctx, c.ChartName, want)
	if err != nil {
		return "", err
	}
	return p.takeChart(ctx, s, mirror.ChartRef{ChartName: c.ChartName, Version: versions[0]})
}

// fetchPrefixed gets the chart under a tag v1.2.3, for which Helm asks as 1.2.3.
func (p *Cache) fetchPrefixed(ctx context.Context, g permission, tag string) (digest.Digest, error) {
	// By HEAD first, since Docker Hub counts each GET as a pull.
	desc, err := g.remote.Resolve(ctx, tag)
	if err != nil {
		return "", err
	}
	if desc.MediaType != ocispec.MediaTypeImageManifest {
		return "", upstream.ErrNotFound
	}
	found, err := p.takeFromRegistry(ctx, g, naming.Version(tag), desc.Digest)
	if errors.Is(err, store.ErrNotChart) {
		return "", upstream.ErrNotFound
	}
	return found, err
}

// takeTaggedChart stores the chart m. Under a tag such as "latest" it is also taken by its
// version, which would otherwise be served without being rewritten.
func (p *Cache) takeTaggedChart(ctx context.Context, g permission, from *mirror.Registry, tag string, m *store.Manifest) (digest.Digest, error) {
	if naming.FullVersion(tag) {
		return p.takeFromRegistry(ctx, g, naming.Version(tag), m.Digest)
	}
	if err := p.admit(ctx, reference{g.repo, tag}, from, m); err != nil {
		return "", err
	}
	content, err := graph.ReadBlob(ctx, from, m.ChartConfig(), store.MaxChartConfigSize)
	if err != nil {
		return "", err
	}
	chart, err := store.ParseChart(m, content)
	if err == nil { // what is no chart to Helm is served as any other artifact
		if err := p.takeByVersion(ctx, g, tag, chart); err != nil {
			return "", err
		}
	}
	err = p.copy(ctx, g.repo, graph.Found{Repository: from, Digest: m.Digest, Tags: []store.Tag{{Name: tag}}})
	if errors.Is(err, store.ErrReserve) {
		p.store.Unstored.PutManifest(g.repo, m)
		return m.Digest, nil
	}
	return m.Digest, err
}

// takeByVersion stores a chart by the version in its config, or failing that by a tag such as 2.8.
func (p *Cache) takeByVersion(ctx context.Context, g permission, tag string, chart *store.Chart) (err error) {
	switch own := chart.Metadata.Version; {
	case own != "":
		_, err = p.takeFromRegistry(ctx, g, own, "")
		if errors.Is(err, upstream.ErrNotFound) {
			_, err = p.takeFromRegistry(ctx, g, own, chart.Manifest)
		}
	case naming.AnyVersion(tag):
		_, err = p.takeFromRegistry(ctx, g, naming.Version(tag), chart.Manifest)
	}
	return err
}

// takeFromRegistry stores a version from the manifest that is given, or else from its own tag.
func (p *Cache) takeFromRegistry(ctx context.Context, g permission, version string, manifest digest.Digest) (digest.Digest, error) {
	host, _ := p.cfg.Names().Upstream(g.repo)
	folder, err := naming.ParseChartRepo("oci://" + host + strings.TrimPrefix(path.Dir(g.repo), naming.First(g.repo)))
	if err != nil {
		return "", err
	}
	s := p.session(g.via.Access)
	defer s.Close(ctx)
	name := mirror.ChartName{Chart: naming.Chart{Repo: folder, Name: path.Base(g.repo)}}
	return p.takeChart(ctx, s, mirror.ChartRef{ChartName: name, Version: version, Manifest: manifest})
}

func (p *Cache) takeChart(ctx context.Context, s *mirror.Session, ref mirror.ChartRef) (digest.Digest, error) {
	c, err := s.Chart(ctx, ref)
	if err != nil {
		return "", err
	}
	return p.publishAlone(ctx, c)
}

// publishAlone shows a chart at once. Its dependencies come when a client asks for them.
func (p *Cache) publishAlone(ctx context.Context, c *mirror.Chart) (digest.Digest, error) {
	found := c.Found()
	m, err := c.Manifest(ctx, found.Digest)
	if err == nil {
		err = p.admit(ctx, reference{c.Ref.Stored(), naming.Tag(c.Ref.Version)}, c, m)
	}
	if err != nil || len(found.Tags) == 0 { // with no tag, it is stored
		return found.Digest, err
	}
	err = p.copy(ctx, c.Ref.Stored(), found)
	if errors.Is(err, store.ErrReserve) && !p.upstreams.Signatures().Applies(c.Ref.Stored()) {
		return p.serveUnstored(ctx, c)
	}
	if err != nil {
		return "", err
	}
	return p.store.Catalog.Resolve(ctx, c.Ref.Stored(), found.Tags[0].Name) // a sync may have stored it first
}

// takeFallback serves a stored parent's vendored copy of a dependency that its upstream
// did not give. If there is none it returns cause.
func (p *Cache) takeFallback(ctx context.Context, g permission, version string, cause error) (digest.Digest, error) {
	declared, err := p.declarations(ctx, func(stored string) bool { return stored == g.repo })
	if err != nil {
		return "", err
	}
	s := p.session(g.via.Access)
	defer s.Close(ctx)
	for _, by := range declared {
		parent, err := s.StoredChart(ctx, by.parent)
		if err != nil {
			continue // it was collected meanwhile, or is damaged
		}
		i := slices.IndexFunc(parent.Needs, func(n mirror.Need) bool {
			return n.Vendored && n.Stored() == g.repo && mirror.SameVersion(n.Version, version)
		})
		if i < 0 {
			continue
		}
		c, err := s.Fallback(ctx, parent, parent.Needs[i], cause)
		if err != nil {
			return "", err
		}
		return p.publishAlone(ctx, c)
	}
	return "", cause
}
