package registry

import (
	"context"
	"net/http"
	"path"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/internal/transparent"
	"github.com/atoll/atoll/registry/store"
)

// The guard asks for the repository that a request names before anything is looked up. Where a
// request may mean several, those that the caller may not pull are taken as not stored.

// ociRepository returns the stored name of an OCI route's repository, however the request spells it.
func (l *locator) ociRepository(r *http.Request) string {
	route, _ := parseRoute(r.URL.Path)
	at, err := l.named(r, route)
	switch {
	case err != nil:
		return route.name // which the handler refuses
	case !route.writes(r) && l.meansDefaultUpstream(r.Context(), at):
		return l.underDefaultUpstream(at.repo)
	default:
		return at.repo
	}
}

// meansDefaultUpstream reports whether a bare name can only be the default upstream's to this caller, who may
// not pull it as a local one. Where a rule singles the name out, or a login may follow, a stranger's image must not
// stand in for it.
func (l *locator) meansDefaultUpstream(ctx context.Context, at location) bool {
	rights := auth.RightsOf(ctx)
	return l.mayFallBack(at) && !rights.MayPull(at.repo) && auth.Identified(ctx) && !rights.SingledOut(at.repo)
}

// pingedHost returns the folder of the upstream for which a client takes Atoll, or "".
func pingedHost(r *http.Request) string {
	if !transparent.Is(r) {
		return ""
	}
	return naming.HostSegment(r.URL.Query().Get("ns"))
}

// fileRepository returns that of a plain file, or the path itself if that is no file's.
func (l *locator) fileRepository(r *http.Request) string {
	if file, ok := l.fileOf(r); ok {
		return file.repo
	}
	return naming.Folder(r.URL.Path[min(1, len(r.URL.Path)):])
}

// archiveRepository returns a chart or a plain file that a path may stand for, and if it can one that the caller may pull.
func (l *locator) archiveRepository(r *http.Request) string {
	stem, _, _ := chartFile(path.Base(r.URL.Path))
	var repos []string
	found := archiveReadings(l.folderOf(r), stem)
	for _, c := range found {
		// An unlikely reading must not keep a client from being asked for its login.
		if c.version == found[0].version || auth.Identified(r.Context()) {
			repos = append(repos, c.at.repo)
		}
	}
	if file, _ := l.fileOf(r); file.mirrored || len(repos) == 0 {
		repos = append(repos, l.fileRepository(r))
	}
	return repos[max(0, slices.IndexFunc(repos, auth.RightsOf(r.Context()).MayPull))]
}

// repositoriesIn returns those directly in folder that the caller may pull.
func (s *server) repositoriesIn(ctx context.Context, folder string) ([]string, error) {
	repos, err := s.store.Catalog.RepositoriesIn(ctx, folder)
	return pullableNames(ctx, repos), err
}

func pullableNames(ctx context.Context, repos []string) []string {
	return auth.Pullable(auth.RightsOf(ctx), repos, func(repo string) string { return repo })
}

// rootCharts leaves hidden repositories out first, so that none keeps a chart of the same name from the index.
func (s *server) rootCharts(ctx context.Context) ([]*store.Chart, error) {
	repos, err := s.store.Catalog.All(ctx)
	charts, _ := store.RootCharts(auth.Pullable(auth.RightsOf(ctx), repos, func(r store.Repository) string { return r.Name }))
	return charts, err
}

// pullableListing is an upstream's listing less the charts that a caller may not pull.
type pullableListing struct {
	Listing
	folder string
	rights *auth.Rights
}

func (l pullableListing) Names() []string {
	return auth.Pullable(l.rights, l.Listing.Names(), func(name string) string { return naming.Join(l.folder, name) })
}
