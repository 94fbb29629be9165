package pullthrough

import (
	"context"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/repoindex"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
)

// classicIndex is a classic repository's index.yaml.
type classicIndex struct {
	*repoindex.Index
	revision digest.Digest
	names    map[string]string // each chart's own name, by its repository at Atoll
}

func (p *Cache) classicIndex(ctx context.Context, from classicRepo, timeout time.Duration) (classicIndex, error) {
	return p.indexes.Get(ctx, from, timeout, func(ctx context.Context) (classicIndex, error) {
		parsed, err := p.session(from.via.Access).Index(ctx, from.repo, from.via.NamedBy)
		if err != nil {
			return classicIndex{}, err
		}
		index := classicIndex{Index: parsed, revision: parsed.Fingerprint(), names: map[string]string{}}
		for _, name := range parsed.Names() {
			stored := from.repo.ChartName(name)
			if path.Dir(stored) != from.repo.Name() {
				continue
			}
			// Of names that share a repository, such as "<web>" and "web", the one that spells it wins.
			if index.names[stored] == "" || name == path.Base(stored) {
				index.names[stored] = name
			}
		}
		return index, nil
	})
}

// chart returns the chart that g is for, if the index lists it.
func (x classicIndex) chart(g permission) (c offeredChart, listed bool) {
	name, listed := x.names[g.repo]
	c.Chart = naming.Chart{Repo: g.classic.repo, Name: name}
	c.NamedBy = g.via.NamedBy
	c.index = x.Index
	return c, listed
}

// listing is the charts that clients may fetch in one folder.
type listing struct {
	index classicIndex

	// versions has a key for each chart. Its value is nil if the index has the versions.
	versions map[string][]string
}

// Charts returns the charts that clients may fetch directly under folder.
func (p *Cache) Charts(ctx context.Context, folder string) (registry.Listing, error) {
	declared, err := p.declarations(ctx, func(stored string) bool { return path.Dir(stored) == folder })
	if err != nil {
		return nil, err
	}
	l := &listing{versions: map[string][]string{}}
	indexErr := p.offerIndexed(ctx, l, folder, declared)
	tagsErr := p.offerTagged(ctx, l, declared)
	switch {
	case indexErr == nil, len(l.versions) > 0:
		return l, nil
	case tagsErr != nil:
		return nil, tagsErr
	default:
		return nil, forClient(indexErr)
	}
}

// offerIndexed adds what may be fetched of the classic repository at folder.
func (p *Cache) offerIndexed(ctx context.Context, l *listing, folder string, declared []declaration) error {
	from := p.classicByPattern(folder)
	wanted := map[string]bool{}
	for _, by := range declared {
		wanted[by.Stored()] = true
		if from == nil && !by.Repo.OCI() {
			from = &classicRepo{by.Repo, by.via()}
		}
	}
	if from == nil {
		return store.ErrNotFound
	}
	stored, err := p.store.Catalog.RepositoriesIn(ctx, folder)
	if err != nil {
		return err
	}
	l.index, err = p.classicIndex(ctx, *from, timeoutFor(len(stored) > 0))
	if err != nil {
		return err
	}
	for stored, name := range l.index.names {
		if wanted[stored] || p.open(stored) {
			l.versions[name] = nil
		}
	}
	return nil
}

// offerTagged adds the dependencies that are in a registry. A registry has no index, but
// a parent that is rewritten in the classic style looks for them in one.
func (p *Cache) offerTagged(ctx context.Context, l *listing, declared []declaration) (failure error) {
	for _, by := range declared {
		if _, offered := l.versions[by.Name]; offered || !by.Repo.OCI() {
			continue
		}
		tags, err := p.Tags(ctx, by.Stored())
		if err != nil {
			failure = err
		}
		for _, tag := range tags {
			if naming.FullVersion(tag) && !slices.Contains(tags, "v"+tag) {
				l.versions[by.Name] = append(l.versions[by.Name], naming.Version(tag))
			}
		}
	}
	return failure
}

func (l *listing) Revision() string {
	return digest.FromString(fmt.Sprint(l.index.revision, l.versions)).Encoded()
}

func (l *listing) Names() []string { return slices.Sorted(maps.Keys(l.versions)) }

func (l *listing) Versions(name string) iter.Seq[*chart.Metadata] {
	return func(yield func(*chart.Metadata) bool) {
		tagged, offered := l.versions[name]
		for _, version := range tagged {
			if !yield(&chart.Metadata{APIVersion: chart.APIVersionV2, Name: name, Version: version}) {
				return
			}
		}
		if !offered || tagged != nil {
			return
		}
		entries, _ := l.index.Versions(name)
		for _, entry := range entries {
			if metadata, err := l.index.Metadata(name, entry.Version); err == nil && !yield(metadata) {
				return
			}
		}
	}
}
