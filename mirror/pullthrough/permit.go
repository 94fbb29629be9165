package pullthrough

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
)

// permission allows the fetch of one name. A name does not say what kind of host it is on, so it may be
// for a registry, for a classic repository, or for both.
type permission struct {
	repo   string
	remote *mirror.Remote // nil if no registry may be asked
	via    upstream.Via

	classic *classicRepo // nil if no index may be asked for

	// dependency is set if the permission is only that a stored chart declares this one.
	dependency *mirror.ChartName
}

// classicRepo is a classic chart repository, and the way that it may be asked.
type classicRepo struct {
	repo naming.ChartRepo
	via  upstream.Via
}

// permit returns the permission to fetch repo, or [registry.ErrNotAllowed].
func (p *Cache) permit(ctx context.Context, repo string) (permission, error) {
	if g, err := p.permitByPattern(repo); err == nil {
		return g, nil
	}
	declared, err := p.declarations(ctx, func(stored string) bool { return stored == repo })
	if err != nil {
		return permission{}, err
	}
	if len(declared) == 0 {
		return permission{}, registry.ErrNotAllowed
	}
	name := declared[0].ChartName
	g := permission{repo: repo, via: declared[0].via(), dependency: &name}
	if name.Repo.OCI() {
		g.remote = p.upstreams.Remote(name.Image(), g.via)
	} else {
		g.classic = &classicRepo{name.Repo, g.via}
	}
	return g, nil
}

// permitByPattern is permit for all but a whole chart, which is all that a declaration opens.
func (p *Cache) permitByPattern(repo string) (permission, error) {
	g, known := p.permissions.Get(repo)
	if !known {
		repo = strings.Clone(repo) // or it would keep a whole request line in memory
		g = p.matchPatterns(repo)
		p.permissions.Add(repo, g)
	}
	if g.remote == nil || p.Chosen(repo) {
		return permission{}, registry.ErrNotAllowed
	}
	return g, nil
}

// matchPatterns returns the zero permission if the config does not open repo.
func (p *Cache) matchPatterns(repo string) permission {
	_, rest, ok := strings.Cut(repo, "/")
	if !ok || !p.cfg.OnDemand.Allows(repo) || p.cfg.ConfiguresChart(repo) {
		return permission{}
	}
	g := permission{repo: repo, via: upstream.Via{Access: upstream.Anonymous}, classic: p.classicByPattern(path.Dir(repo))}
	if p.cfg.OnDemand.Explicit() {
		g.via.Access = upstream.Configured
	}
	host, _ := p.cfg.Names().Upstream(repo)
	g.remote = p.upstreams.Remote(naming.Image{Host: host, Path: rest}, g.via)
	return g
}

// open reports whether onDemand lets clients fetch repo.
func (p *Cache) open(repo string) bool {
	_, err := p.permitByPattern(repo)
	return err == nil
}

// classicByPattern returns the classic repository that onDemand lets folder be, or nil.
func (p *Cache) classicByPattern(folder string) *classicRepo {
	if !p.cfg.OnDemand.AllowsIndex(folder) {
		return nil
	}
	host, _ := p.cfg.Names().Upstream(folder)
	repo, err := naming.ParseChartRepo("https://" + host + "/" + p.cfg.OnDemand.UpstreamPath(folder))
	if err != nil || repo.Name() != folder {
		return nil // such as a folder that is itself called index.yaml
	}
	return &classicRepo{mirror.AsConfigured(p.cfg, repo), upstream.Via{Access: upstream.Configured}}
}

// declaration is a dependency that a stored chart declares.
type declaration struct {
	mirror.ChartName
	parent mirror.ChartRef
}

func (by declaration) via() upstream.Via {
	return upstream.Via{Access: upstream.Anonymous, NamedBy: by.NamedBy}
}

// declarations returns the dependencies that clients may fetch, and whose names at Atoll
// match. They are those of pulled-through charts: a synced chart's were stored before it was.
func (p *Cache) declarations(ctx context.Context, match func(stored string) bool) (found []declaration, err error) {
	charts, err := p.store.Catalog.Charts(ctx)
	for _, c := range slices.Concat(charts, p.unstoredCharts.Values()) {
		if c.Record.Origin != store.PulledThrough || !c.Record.FromUpstream() {
			continue
		}
		for _, dependency := range c.Record.Chart.Dependencies {
			if !match(dependency.Stored) || p.cfg.ConfiguresChart(dependency.Stored) || p.Chosen(dependency.Stored) {
				continue
			}
			if by, ok := declared(c, dependency); ok {
				found = append(found, by)
			}
		}
	}
	return found, err
}

func declared(c *store.Chart, dependency store.Dependency) (by declaration, ok bool) {
	repo, err := naming.ParseChartRepo(dependency.Repository)
	from, fromErr := naming.ParseChartRepo(c.Record.Chart.Repository)
	by.ChartName = mirror.ChartName{Chart: naming.Chart{Repo: repo, Name: dependency.Name}, NamedBy: from.Host()}
	by.parent.Chart = naming.Chart{Repo: from, Name: path.Base(c.Repo)}
	by.parent.Version = c.Metadata.Version
	return by, err == nil && fromErr == nil && by.Stored() == dependency.Stored
}
