package selection

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync/source"
)

// GitKey stands for a revision in [Synced.Remotes].
func GitKey(ref mirror.GitRef) digest.Digest {
	return digest.FromString(fmt.Sprintln(source.WithoutLogin(ref.URL), ref.Name, ref.Branch, ref.Tag, ref.Semver, ref.Commit))
}

// FileKey stands for a file in [Synced.Remotes].
func FileKey(url string) digest.Digest { return digest.FromString(source.WithoutLogin(url)) }

// storedLookup answers from the store, and from what the last sync has fetched.
type storedLookup struct {
	planner *Planner
	sel     *Selection
}

// Lookup returns the [Lookup] by which sel is followed with no network.
func (p *Planner) Lookup(sel *Selection) Lookup { return storedLookup{planner: p, sel: sel} }

func (l storedLookup) Git(ctx context.Context, ref mirror.GitRef) (fs.FS, error) {
	files, err := l.planner.Git(ctx, ref)
	return files, l.unlessImported(GitKey(ref), err)
}

func (l storedLookup) Download(ctx context.Context, url, namedBy string) ([]byte, error) {
	content, err := l.planner.Download(ctx, url, namedBy)
	return content, l.unlessImported(FileKey(url), err)
}

func (l storedLookup) unlessImported(key digest.Digest, err error) error {
	if errors.Is(err, mirror.ErrNotFetched) && l.planner.Config().Offline && slices.Contains(l.sel.Synced.Remotes, key) {
		return source.ErrReadByExporter
	}
	return err
}

func (l storedLookup) Artifact(ctx context.Context, image config.Image, mediaType, namedBy string) (fs.FS, error) {
	d, err := l.Digest(ctx, Image{Image: image})
	if err != nil {
		return nil, err
	}
	image.Ref.Digest = d
	files, _, err := l.planner.Artifact(ctx, image.Ref, mediaType, namedBy)
	return files, err
}

func (l storedLookup) Digest(ctx context.Context, image Image) (digest.Digest, error) {
	root := l.planner.imageRoots(ctx, l.sel, image)[0]
	if _, err := graph.Walk(ctx, l.planner.source, []*graph.Root{root}, graph.Only()); err != nil {
		return "", err
	}
	if root.To == nil {
		return "", root.Err
	}
	return root.To.Digest, nil
}

func (l storedLookup) ChartNames(ctx context.Context, glob config.Chart) (names []string, err error) {
	repos, err := l.planner.Store().Catalog.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	repos = slices.AppendSeq(slices.Clone(repos), maps.Keys(l.sel.Withheld))
	if l.sel.Lock != nil {
		repos = l.sel.Lock.repositories()
	}
	slices.Sort(repos)
	for _, repo := range slices.Compact(repos) {
		name, matches := glob.MatchesStored(repo)
		if !matches {
			continue
		}
		_, _, err := l.planner.entryVersions(ctx, l.sel, Matched(l.planner.Config(), glob, name))
		if kind := problem.KindOf(err); kind != problem.NotStored && kind != problem.NotLocked {
			names = append(names, name)
		}
	}
	return names, nil
}
