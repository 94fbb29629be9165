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
	errFileOfChart    = noFile("this path is a chart repository's, so it is not fetched as a file")
	errFileNeedsLogin = noFile("it is not to be had without its host's login: to let all clients read it with that, add {files: HOST/FOLDER} to onDemand")
	errOddPath        = problem.Of(registry.ErrNotAllowed).Fix("%s", `servers differ on a path with \, ;, %, ? or # in it, so no pattern covers it: list its URL under files in the config`)
)

// permitFile returns an error that is store.ErrNotFound unless the config opens name.
func (p *Cache) permitFile(name naming.File) error {
	chosen := func(c registry.ChartVersion) bool { return p.cfg.ConfiguresChart(c.Repo) || p.Chosen(c.Repo) }
	switch {
	case !config.PlainPath(name):
		return errOddPath
	case !p.cfg.OnDemand.AllowsFile(name):
		return registry.ErrNotAllowed
	case p.loginInURL(name.Host()) && !p.cfg.OnDemand.AllowsLoginFor(name):
		return errFileNeedsLogin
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

// fileSession returns a session with the login, if any, that a client's file may be fetched with.
func (p *Cache) fileSession(name naming.File) *mirror.Session {
	if p.cfg.OnDemand.AllowsLoginFor(name) {
		return p.session(upstream.Configured)
	}
	return p.session(upstream.Anonymous)
}

// withholdsLogin reports whether the config has a login for a file's host, and does not let clients use it.
func (p *Cache) withholdsLogin(name naming.File) bool {
	return p.cfg.HasLogin(name.Host()) && !p.cfg.OnDemand.AllowsLoginFor(name)
}

// loginInURL reports whether even an anonymous request to host would carry a token, as a part of its url.
func (p *Cache) loginInURL(host string) bool {
	standIn := p.cfg.Upstreams[host].URL
	return standIn != nil && standIn.RawQuery != ""
}
