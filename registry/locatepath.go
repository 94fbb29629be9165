package registry

import (
	"context"
	"net/http"
	"path"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/internal/helmindex"
	"github.com/atoll/atoll/registry/store"
)

// askedFile is the plain file that a request's path stands for.
type askedFile struct {
	name naming.File
	location
	original  bool // it is asked for under original/
	likeChart bool // a chart repository has such paths too
}

// fileOf returns false if r's path is no /HOST/PATH.
func (l *locator) fileOf(r *http.Request) (askedFile, bool) {
	escaped := r.URL.EscapedPath()
	parse := func() (askedFile, error) { return l.parseFile(escaped), nil }
	var file askedFile
	if len(r.RequestURI) > maxCachedURI {
		file = l.parseFile(escaped)
	} else { // each request for a chart comes by here
		file, _ = l.files.Get(escaped, parse)
	}
	return file, file.repo != ""
}

func (l *locator) parseFile(escaped string) askedFile {
	name, ok := l.cfg.Names().FileAt(escaped)
	if !ok {
		return askedFile{}
	}
	file := askedFile{name: name, location: location{repo: name.Stored()}, original: naming.First(escaped[1:]) == naming.Original}
	_, file.mirrored = l.cfg.Names().Upstream(file.repo)
	base := path.Base(name.Path())
	_, _, archive := chartFile(base)
	file.likeChart = archive || base == indexFile
	return file
}

// folderOf returns the chart repository that r asks for a file.
func (l *locator) folderOf(r *http.Request) location {
	folder, _ := path.Split(r.URL.Path)
	return l.folderAt(r, strings.Trim(folder, "/"))
}

// folderAt returns the chart repository at a path, as r's client spells it.
func (l *locator) folderAt(r *http.Request, folder string) location {
	at := l.view(r, folder)
	at.repo = naming.Folder(at.repo)
	_, at.mirrored = l.cfg.Names().Upstream(at.repo)
	return at
}

// chartFile reads a name such as STEM.tgz or STEM.tgz.prov.
func chartFile(name string) (stem string, provenance, ok bool) {
	name, provenance = strings.CutSuffix(name, provenanceSuffix)
	stem, ok = strings.CutSuffix(name, ".tgz")
	return stem, provenance, ok
}

type reading struct {
	at      location
	version string
}

// readings returns the charts in folder that NAME-VERSION may stand for, the likeliest first.
func readings(folder location, stem string) []reading {
	var found []reading
	for _, r := range helmindex.Readings(stem) {
		at := folder
		at.repo = path.Join(folder.repo, r.Base)
		if naming.Valid(at.repo) {
			found = append(found, reading{at, r.Version})
		}
	}
	return found
}

// archiveReadings adds those of the folder above a local PATH/charts. ChartMuseum has the
// archives of PATH there, and clients keep its index, and URLs from it, long after a move.
//
// If PATH/charts has that version itself, that one is served. So both should belong to one team.
func archiveReadings(folder location, stem string) []reading {
	found := readings(folder, stem)
	if above, ok := strings.CutSuffix(folder.repo, "/charts"); ok && !folder.mirrored {
		folder.repo = above
		found = append(found, readings(folder, stem)...)
	}
	return found
}

// ChartVersion is a version of the chart in a repository.
type ChartVersion struct{ Repo, Version string }

// Stored reports whether s serves it.
func (c ChartVersion) Stored(ctx context.Context, s *store.Store) bool {
	contents, err := s.Contents(ctx, c.Repo)
	return err == nil && contents.Chart(c.Version) != nil
}

// ChartsAt returns the charts whose archive or provenance a file's path may stand for, the likeliest first.
func ChartsAt(name naming.File) []ChartVersion {
	stem, _, ok := chartFile(path.Base(name.Path()))
	if !ok {
		return nil
	}
	var charts []ChartVersion
	for _, r := range readings(location{repo: naming.Folder(path.Dir(name.Key()))}, stem) {
		charts = append(charts, ChartVersion{r.at.repo, r.version})
	}
	return charts
}
