package sync

import (
	"context"
	"io/fs"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/source"
)

// upstreamLookup fetches what the sources name elsewhere.
type upstreamLookup struct{ p *pass }

func (l upstreamLookup) Git(ctx context.Context, ref mirror.GitRef) (fs.FS, error) {
	l.p.remotes = append(l.p.remotes, selection.GitKey(ref))
	return l.p.session.Git(ctx, ref)
}

func (l upstreamLookup) Download(ctx context.Context, url, namedBy string) ([]byte, error) {
	l.p.remotes = append(l.p.remotes, selection.FileKey(url))
	return l.p.session.Download(ctx, url, namedBy)
}

// File returns the content of a wanted file. It waits for a download that is under way.
func (l upstreamLookup) File(ctx context.Context, wanted source.File) ([]byte, error) {
	file, err := l.p.fetchFile(ctx, wanted)
	switch {
	case file != nil: // the pass reports any error, as it takes the file
		return selection.ContentOf(ctx, l.p.session.Archives, file, wanted)
	case wanted.Read:
		return nil, err
	default:
		return nil, nil
	}
}

// Artifact reads the very manifest that the pass stores.
func (l upstreamLookup) Artifact(ctx context.Context, image config.Image, mediaType, namedBy string) (fs.FS, error) {
	d, err := l.Digest(ctx, selection.Image{Image: image, NamedBy: namedBy})
	if err != nil {
		return nil, err
	}
	image.Ref.Digest = d
	files, _, err := l.p.session.Artifact(ctx, image.Ref, mediaType, namedBy)
	return files, err
}

func (l upstreamLookup) Digest(ctx context.Context, image selection.Image) (digest.Digest, error) {
	l.p.listHosts(selection.Round{Images: []selection.Image{image}})
	refs, err := l.p.imageRefs(ctx, image)
	if err != nil {
		return "", err
	}
	taken, err := l.p.syncImage(ctx, refs[0], image.NamedBy, image.Position.String())
	if err != nil {
		return "", err
	}
	return taken.Digest, nil
}

func (l upstreamLookup) ChartNames(ctx context.Context, glob config.Chart) ([]string, error) {
	cfg := l.p.session.Config()
	if l.p.Lock != nil {
		return selection.NewPlanner(l.p.session.Archives).Lookup(l.p.Selection).ChartNames(ctx, glob)
	}
	names, err := l.p.session.ChartNames(ctx, glob.Repo)
	return slices.DeleteFunc(names, func(name string) bool {
		if !glob.MatchesName(name) {
			return true
		}
		_, _, err := l.p.session.Versions(ctx, selection.Matched(cfg, glob, name).ChartName(), glob.Versions)
		return problem.KindOf(err) == problem.Absent
	}), err
}
