package pullthrough

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/flight"
	"github.com/atoll/atoll/mirror/internal/repoindex"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry"
)

var (
	errFileOfChart = noFile("this path is a chart repository's, so it is not fetched as a file")
	errOddPath     = problem.Of(registry.ErrNotAllowed).Fix("%s", `servers differ on a path with \, ;, %, ? or # in it, so no pattern covers it: list its URL under files in the config`)
)

// permitFile returns an error that is store.ErrNotFound unless the config opens name.
func (p *Cache) permitFile(name naming.File) error {
	chosen := func(c registry.ChartVersion) bool { return p.cfg.ConfiguresChart(c.Repo) || p.Chosen(c.Repo) }
	switch {
	case !config.PlainPath(name):
		return errOddPath
	case !p.cfg.OnDemand.AllowsFile(name):
		return registry.ErrNotAllowed
	case slices.ContainsFunc(registry.ChartsAt(name), chosen):
		return errFileOfChart
	default:
		return nil
	}
}

// checkNoChart keeps a chart or an index that pull-through has refused, or could not get,
// from being served as a file: unchecked, and with its upstream's URLs in it.
func (p *Cache) checkNoChart(ctx context.Context, name naming.File) error {
	charts := registry.ChartsAt(name)
	isIndex := path.Base(name.Path()) == "index.yaml"
	folder := p.classicByPattern(naming.Folder(path.Dir(name.Key())))
	if folder == nil || len(charts) == 0 && !isIndex {
		return nil
	}
	index, err := p.classicIndex(ctx, *folder, flight.Forever)
	listed := func(c registry.ChartVersion) bool { return index.names[c.Repo] != "" && p.open(c.Repo) }
	switch {
	case err == nil && (isIndex || slices.ContainsFunc(charts, listed)):
		return errFileOfChart
	case upstream.Temporary(err):
		return err
	case isIndex && !errors.Is(err, repoindex.ErrNoIndex) && !errors.Is(err, upstream.ErrNotFound): // the folder may have capitals
		return err
	default:
		return nil
	}
}

// fileSession returns a session with the login that a client's file may be fetched with. A registry
// also serves its tokens and its API's secrets as files, and a pattern for all its images does not mean those.
func (p *Cache) fileSession(ctx context.Context, name naming.File) (*mirror.Session, error) {
	if p.cfg.OnDemand.NamesFolderOf(name) {
		return p.session(upstream.Configured), nil
	}
	isRegistry, err := p.registries.Get(ctx, name.Host(), flight.Forever, func(ctx context.Context) (bool, error) {
		return p.upstreams.LogsInToRegistry(ctx, name.Host())
	})
	switch {
	case err != nil:
		return nil, err
	case isRegistry:
		return p.session(upstream.Anonymous), nil
	default:
		return p.session(upstream.Configured), nil
	}
}
