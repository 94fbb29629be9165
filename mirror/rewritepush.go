package mirror

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/store"
)

// RewriteFor returns a chart whose dependencies point at another registry, or nil if nothing in it changes.
// urlOf gives the URL there of a folder at Atoll. The chart's record alone says what a repository
// means, so that a store and a bundle give the same bytes under any config.
func RewriteFor(archive []byte, record *store.ChartRecord, urlOf func(folder string) string, annotations map[string]string) (*Artifact, error) {
	rewritten, changed, err := chartfile.Rewrite(archive, func(name, repository string) string {
		folder, ok := recordedFolder(record, name, cmp.Or(record.Aliases[repository], repository))
		if !ok || naming.Segment(name) != name { // Helm puts the name into an oci:// URL as it is
			return repository
		}
		return urlOf(folder)
	})
	if err != nil {
		return nil, problem.New(problem.InvalidChart, "%w", err)
	}
	if !changed {
		return nil, nil
	}
	file, err := chartfile.Read(rewritten)
	if err != nil {
		return nil, problem.New(problem.InvalidChart, "%w", err)
	}
	return wrap(file.Metadata, rewritten, nil, annotations)
}

// recordedFolder is folderOf with no config. A repository points at an Atoll if the dependency is stored under its path alone.
func recordedFolder(record *store.ChartRecord, name, repository string) (folder string, ok bool) {
	u, err := url.Parse(repository)
	if err != nil || u.Scheme == "file" {
		return "", false
	}
	repo, err := naming.ParseChartRepo(repository)
	if err != nil {
		return "", false
	}
	holds := func(folder string) bool {
		stored := strings.TrimPrefix(naming.Join(folder, name), "/")
		return slices.ContainsFunc(record.Dependencies, func(d store.Dependency) bool { return d.Stored == stored })
	}
	local, _ := naming.CutOriginal(strings.Trim(u.Path, "/"))
	if atAtoll := naming.Folder(local); !holds(repo.Name()) && holds(atAtoll) {
		return atAtoll, true
	}
	return repo.Name(), true
}
