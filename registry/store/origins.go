package store

import (
	"context"
	"strings"
	"sync"

	"github.com/atoll/atoll/config/naming"
)

// Origins is where the content of a store came from, at one moment. It is shared and must not be changed.
type Origins struct {
	// Segments are the first segments of the repositories' names. Those of mirrored content stand for hosts.
	Segments map[string]bool

	// ArchiveHosts are those that classic charts were downloaded from, by [naming.Host].
	ArchiveHosts map[string]bool

	archives map[archiveURL]*Chart
}

// archiveURL leaves out the scheme. Some repositories tell their charts apart by the query alone.
type archiveURL struct{ hostAndPath, queryHash string }

// ChartAt returns the chart whose archive was downloaded from name, or nil.
func (o *Origins) ChartAt(name naming.File) *Chart {
	return o.archives[archiveURL{name.Served()[1:], name.QueryHash()}]
}

// originsCache keeps the last [Origins], with the catalog's revision from before they were read.
type originsCache struct {
	mu       sync.Mutex
	revision uint64
	origins  *Origins
}

// Origins returns where the stored content came from. It is worked out once after each change.
func (c *Catalog) Origins(ctx context.Context) (*Origins, error) {
	revision := c.revision.Load()
	if known := c.origins.at(revision); known != nil {
		return known, nil
	}
	repos, err := c.All(ctx)
	if err != nil {
		return nil, err
	}
	origins := originsOf(repos)
	c.origins.keep(revision, origins)
	return origins, nil
}

func (c *originsCache) at(revision uint64) *Origins {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.revision != revision {
		return nil
	}
	return c.origins
}

func (c *originsCache) keep(revision uint64, origins *Origins) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.revision = revision
	c.origins = origins
}

func originsOf(repos []Repository) *Origins {
	o := &Origins{Segments: map[string]bool{}, ArchiveHosts: map[string]bool{}, archives: map[archiveURL]*Chart{}}
	for _, repo := range repos {
		o.Segments[naming.First(repo.Name)] = true
		for _, chart := range repo.Charts {
			o.addArchive(chart)
		}
	}
	return o
}

func (o *Origins) addArchive(chart *Chart) {
	if !chart.Record.FromUpstream() {
		return
	}
	_, place, known := strings.Cut(chart.Record.Chart.URL, "://")
	url := archiveURL{place, chart.Record.Chart.Query}
	// Where a URL such as app-latest.tgz has given several versions, it stands for the newest, which comes first.
	if known && o.archives[url] == nil {
		o.archives[url] = chart
		o.ArchiveHosts[naming.Host(naming.First(place))] = true
	}
}
