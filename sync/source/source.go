package source

import (
	"context"
	"maps"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/argocd"
	"github.com/atoll/atoll/sync/source/internal/flux"
	"github.com/atoll/atoll/sync/source/internal/k0rdent"
	"github.com/atoll/atoll/sync/source/internal/k0s"
	"github.com/atoll/atoll/sync/source/internal/k3s"
	"github.com/atoll/atoll/sync/source/internal/search"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sveltos"
)

// What a reading finds, and what it needs.
type (
	// Found holds all that follows.
	Found = site.Found
	// Release is an install of a chart.
	Release = site.Release
	// Image is an image that is named outside any chart.
	Image = site.Image
	// File is a plain file that is wanted.
	File = site.WantedFile
	// Note is a place that is unresolved, warned of or excused.
	Note = site.Note
	// Operator is an object outside any chart that may start images which no manifest shows.
	Operator = site.Operator
	// ExtraImagesUse is an object for which its source gives extraImages.
	ExtraImagesUse = site.ExtraImagesUse
	// Remote has the content that is not on this machine.
	Remote = site.Remote
)

// ErrReadByExporter stands for content that does not travel in bundles, since it may hold secrets.
var ErrReadByExporter = site.ErrReadByExporter

// CheckKnown returns an error if name has the placeholder of a value that could not be had. what is like "its image".
func CheckKnown(what, name string) error { return site.CheckKnown(what, name) }

// Readable returns text with ${NAME} for each such placeholder.
func Readable(text string) string { return site.Readable(text) }

// WithoutLogin returns a URL less its user and password.
func WithoutLogin(url string) string { return site.WithoutLogin(url) }

func readers() map[site.Type]site.Reader {
	all := map[site.Type]site.Reader{}
	for _, tool := range []map[site.Type]site.Reader{flux.Readers, argocd.Readers, sveltos.Readers, k0rdent.Readers, k3s.Readers, k0s.Readers} {
		maps.Copy(all, tool)
	}
	return all
}

// Reading is one run over some sources. It is not safe for concurrent use.
type Reading struct {
	cfg   *config.Config
	site  *site.Site
	files Files

	searches []scopedSearch
	stage    search.Stage
	taken    int // how many of the site's releases have gone to fresh or unlisted
	fresh    []*Release
	// unlisted are held back, since they are worth a render only if an object is missing.
	unlisted []*Release
}

type scopedSearch struct {
	*search.Search
	scope *site.Scope
}

// Read begins a reading. With a nil remote, what is not on this machine is unresolved.
func Read(ctx context.Context, cfg *config.Config, inputs []Input, remote Remote) *Reading {
	r := &Reading{
		cfg:   cfg,
		site:  site.New(cfg, readers(), remote),
		stage: search.First,
		files: Files{starts: map[string]string{}},
	}
	for _, input := range inputs {
		r.open(ctx, input)
	}
	return r
}

// Next returns the releases that have come since its last call. The caller applies what each
// of them renders before it asks again.
func (r *Reading) Next(ctx context.Context) []*Release {
	r.settle(ctx)
	for len(r.fresh) == 0 && r.stage < search.Stages {
		for _, s := range r.searches {
			s.Read(s.scope, r.stage)
		}
		r.stage++
		r.settle(ctx)
	}
	return drain(&r.fresh)
}

// Finish is [Reading.Next] for when that has found none, and no chart is left to render. What
// still waits for an object is unresolved then. The reading is complete once this returns none.
func (r *Reading) Finish(ctx context.Context) []*Release {
	if len(r.unlisted) > 0 && r.site.ListedWaits() {
		return drain(&r.unlisted)
	}
	r.site.Finish(ctx)
	r.takeReleases()
	return drain(&r.fresh)
}

func (r *Reading) settle(ctx context.Context) {
	r.site.Settle(ctx)
	r.takeReleases()
}

func (r *Reading) takeReleases() {
	for _, release := range r.site.Releases[r.taken:] {
		if release.Unlisted {
			r.unlisted = append(r.unlisted, release)
		} else {
			r.fresh = append(r.fresh, release)
		}
	}
	r.taken = len(r.site.Releases)
}

func drain(releases *[]*Release) []*Release {
	all := *releases
	*releases = nil
	return all
}

// Search reads a wanted file as a source's manifests are, if it is YAML.
func (r *Reading) Search(ctx context.Context, file File) { r.site.SearchFile(ctx, file) }

// Found returns all that has been found so far.
func (r *Reading) Found() Found { return r.site.Found }

// Operators returns the objects so far that may start images which no manifest shows.
func (r *Reading) Operators() []Operator { return r.site.Operators() }

// ReleaseOfEntry returns the release of one version of an entry under charts, to apply what that renders.
func (r *Reading) ReleaseOfEntry(ctx context.Context, chart config.Chart, version string) *Release {
	return r.site.ReleaseOfEntry(ctx, chart, version)
}
