package store

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// Repositories returns the name of every repository, sorted. The slice is shared.
func (c *Catalog) Repositories(ctx context.Context) ([]string, error) {
	for {
		if err := c.load(ctx); err != nil {
			return nil, err
		}
		if names, ok := c.sorted(); ok {
			return names, nil
		}
	}
}

// Listed returns the repositories that hold more than plain files, sorted.
func (c *Catalog) Listed(ctx context.Context) ([]string, error) {
	names, err := c.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	return c.listed(ctx, names)
}

func (c *Catalog) listed(ctx context.Context, names []string) ([]string, error) {
	undecided := slices.DeleteFunc(slices.Clone(names), func(repo string) bool {
		cached, _ := c.find(repo)
		return cached != nil && cached.noFileTag.Load() && !cached.tags.wasRead()
	})
	onlyFiles, err := gather(ctx, undecided, c.onlyFiles)
	return slices.DeleteFunc(slices.Clone(names), func(repo string) bool { return onlyFiles[repo] }), err
}

// onlyFiles is [Contents.OnlyFiles]. For images and charts the names of the tags tell, so none is read.
func (c *Catalog) onlyFiles(ctx context.Context, repo string) (bool, error) {
	cached, _ := c.find(repo)
	if cached != nil && !cached.tags.wasRead() {
		tags, err := c.files.list(ctx, tagsPath(repo))
		if err != nil {
			return false, err
		}
		if !slices.ContainsFunc(tags, naming.FileTag) {
			cached.noFileTag.Store(true)
			return false, nil
		}
	}
	contents, err := c.contents(ctx, repo)
	return err == nil && contents.OnlyFiles(), err
}

// RepositoriesIn returns those of [Catalog.Listed] that are directly under folder.
func (c *Catalog) RepositoriesIn(ctx context.Context, folder string) ([]string, error) {
	all, err := c.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	first, _ := slices.BinarySearch(all, folder+"/")
	var repos []string
	for _, repo := range all[first:] {
		name, under := strings.CutPrefix(repo, folder+"/")
		if !under {
			break
		}
		if !strings.Contains(name, "/") {
			repos = append(repos, repo)
		}
	}
	return c.listed(ctx, repos)
}

// MayHaveUnder is false if it is known that no repository lies under folder. It reads nothing.
func (c *Catalog) MayHaveUnder(folder string) bool {
	names, complete := c.sorted()
	first, _ := slices.BinarySearch(names, folder+"/")
	return !complete || first < len(names) && strings.HasPrefix(names[first], folder+"/")
}

// HasMoreThan reports whether the store has more than so many manifests. It stops counting once it knows.
func (c *Catalog) HasMoreThan(ctx context.Context, manifests int) (bool, error) {
	for pending := []string{""}; len(pending) > 0 && manifests >= 0; {
		repo := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if repo != "" && !storable(repo) {
			continue
		}
		names, err := c.files.list(ctx, path.Join(reposPath, repo))
		if err != nil {
			return false, err
		}
		for _, name := range names {
			pending = append(pending, path.Join(repo, name))
		}
		if slices.Contains(names, "_manifests") {
			revisions, err := c.manifests.Revisions(ctx, repo)
			if err != nil {
				return false, err
			}
			manifests -= len(revisions)
		}
	}
	return manifests < 0, nil
}

// Repository is a name with what it holds.
type Repository struct {
	Name string
	*Contents
}

// All returns every repository, sorted by name.
func (c *Catalog) All(ctx context.Context) ([]Repository, error) {
	names, err := c.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	// Those that nobody has read yet are read side by side. In a bucket each costs several round trips.
	unread := slices.DeleteFunc(slices.Clone(names), func(repo string) bool {
		cached, _ := c.find(repo)
		return cached != nil && cached.tags.wasRead()
	})
	if _, err := gather(ctx, unread, c.contents); err != nil {
		return nil, err
	}
	repos := make([]Repository, len(names))
	for i, name := range names {
		contents, err := c.contents(ctx, name)
		if err != nil {
			return nil, err
		}
		repos[i] = Repository{name, contents}
	}
	return repos, nil
}

// Charts returns every stored version of every chart, vendored fallbacks too.
func (c *Catalog) Charts(ctx context.Context) ([]*Chart, error) {
	repos, err := c.All(ctx)
	var charts []*Chart
	for _, repo := range repos {
		charts = append(charts, repo.AllCharts()...)
	}
	return charts, err
}
