package selection

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source"
)

// Lookup answers what following a selection asks, from the upstreams or from the store.
type Lookup interface {
	source.Remote
	// Digest returns that of the manifest under a tag.
	Digest(ctx context.Context, image Image) (digest.Digest, error)
	// ChartNames returns the charts that a glob matches, and that have a version which it selects.
	ChartNames(ctx context.Context, glob config.Chart) ([]string, error)
}

// Round is what has newly come to a selection.
type Round struct {
	Charts []*Entry
	Images []Image
	Files  []source.File
}

// install is one version of an entry's chart.
type install struct {
	entry   *Entry
	version string
}

// Follow reads the sources, and yields what is selected. The loop's body renders the round's
// charts, with [Entry.Needs] or [Entry.Rendered], and what those install is the next round.
// With a nil lookup, nothing is asked of any upstream or store. A selection is followed once.
func (sel *Selection) Follow(ctx context.Context, cfg *config.Config, lookup Lookup) iter.Seq[Round] {
	return func(yield func(Round) bool) {
		sel.reading = source.Read(ctx, cfg, slices.Concat(sel.Inputs, sel.Others), lookup)
		rehearsed := slices.Concat(sel.Rehearsed, sel.reading.Found().Rehearsed)
		sel.rendered = map[*source.Release]install{}
		for _, glob := range sel.Globs {
			sel.Charts = append(sel.Charts, entriesMatching(ctx, cfg, lookup, glob)...)
		}
		sel.Charts = slices.DeleteFunc(sel.Charts, sel.leavesOut)
		var charts, images, files int // how many of each have been yielded
		for ctx.Err() == nil {
			sel.readMore(ctx, cfg, lookup, len(sel.Charts) > charts, files)
			round := Round{
				Charts: slices.Clip(sel.Charts[charts:]),
				Images: slices.Clip(sel.Images[images:]),
				Files:  slices.Clip(sel.Files[files:]),
			}
			for _, e := range round.Charts {
				e.rehearsed = rehearsed
				e.names = cfg.Names()
				if sel.Adjust != nil && !e.nested() {
					sel.Adjust(e)
				}
			}
			charts = len(sel.Charts)
			images = len(sel.Images)
			files = len(sel.Files)
			if !yield(round) || len(round.Charts)+len(round.Files) == 0 {
				return
			}
			for _, e := range round.Charts {
				sel.apply(ctx, e)
			}
		}
	}
}

func (sel *Selection) leavesOut(e *Entry) bool {
	return sel.Only != nil && !e.nested() && !sel.Only(e)
}

// Unlisted reports whether an entry is to be rendered only for the objects that it applies.
func (e *Entry) Unlisted() bool { return e.Found != nil && e.Found.Unlisted }

func (e *Entry) nested() bool { return e.Found != nil && e.Found.Parent != nil }

// readMore adds what the reading finds until that is a chart, or until it is complete.
// If charts are waiting for their render already, it must not be completed yet. Nor may it
// while files are new: they are searched last, so that their downloads hold up nothing else.
func (sel *Selection) readMore(ctx context.Context, cfg *config.Config, lookup Lookup, waiting bool, yieldedFiles int) {
	before := len(sel.Charts)
	for {
		releases := sel.reading.Next(ctx)
		sel.addFiles()
		if len(releases) == 0 && !waiting && len(sel.Files) == yieldedFiles {
			releases = sel.finish(ctx)
			sel.addFiles()
		}
		for _, release := range releases {
			sel.addRelease(ctx, cfg, lookup, release)
		}
		if len(releases) == 0 || len(sel.Charts) > before {
			break
		}
	}
	sel.addImages(cfg)
}

func (sel *Selection) addRelease(ctx context.Context, cfg *config.Config, lookup Lookup, release *source.Release) {
	e := entryOf(cfg, release.Chart)
	e.Found = release
	e.Own = release.Archive
	e.NamedBy = release.NamedBy
	e.Values = release.Rendering.Values
	e.KubeVersion = release.Rendering.KubeVersion
	e.Namespace = release.Rendering.Namespace
	e.Release = release.Rendering.Release
	e.ExtraImages = extraImagesOf(cfg, e)
	if sel.leavesOut(e) {
		return
	}
	if release.Tag != "" && lookup != nil {
		// Only an image can be under a tag that is no version, and its digest then tells the chart.
		tagged := Image{Image: config.Image{Position: e.Position, Ref: e.Ref.Image()}, NamedBy: e.NamedBy}
		tagged.Ref.Tag = release.Tag
		if !release.Unlisted {
			sel.Images = append(sel.Images, tagged)
		}
		e.Digest, e.Err = lookup.Digest(ctx, tagged)
	}
	if parent, ok := sel.rendered[release.Parent]; ok {
		earlier := parent.entry.installs[parent.version]
		parent.entry.installs = setKey(parent.entry.installs, parent.version, append(earlier, e))
	}
	sel.Charts = append(sel.Charts, e)
}

func (sel *Selection) addImages(cfg *config.Config) {
	found := sel.reading.Found()
	for _, image := range found.Images[sel.taken.images:] {
		if sel.Only == nil || image.Release != nil {
			sel.addImage(cfg, image)
		}
	}
	for _, artifact := range found.Artifacts[sel.taken.artifacts:] {
		if sel.Only == nil {
			sel.Images = append(sel.Images, Image{Image: artifact.Image, NamedBy: artifact.NamedBy})
		}
	}
	sel.taken.images = len(found.Images)
	sel.taken.artifacts = len(found.Artifacts)
}

func (sel *Selection) addImage(cfg *config.Config, image source.Image) {
	need := needOf(cfg, image.Entry, image.FoundImage)
	need.OtherPlatform = need.OnlyOn.Excludes(cfg.Platforms)
	ref, err := naming.ParseImage(need.Image)
	switch {
	case image.Entry.Images == config.ImagesNone:
		sel.skipped = append(sel.skipped, source.Note{From: image.From, Err: errors.New("its images are left out by images: none")})
	case need.Excuse != "":
		sel.skipped = append(sel.skipped, source.Note{From: image.From, Err: problem.New("", "image %s is left out by skipImages", need.Image)})
	case err == nil: // the reading has parsed it before
		sel.Images = append(sel.Images, Image{
			Image:   config.Image{Position: image.From, Ref: ref},
			NamedBy: image.NamedBy,
			Need:    &need,
		})
	}
}

// apply gives the reading what an entry's versions have rendered.
func (sel *Selection) apply(ctx context.Context, e *Entry) {
	for _, version := range slices.Sorted(maps.Keys(e.outputs)) {
		release := e.Found
		if release == nil {
			chart := e.Chart
			chart.Position.File = cmp.Or(chart.Position.File, e.By)
			release = sel.reading.ReleaseOfEntry(ctx, chart, version)
		}
		sel.rendered[release] = install{entry: e, version: version}
		release.Apply(e.outputs[version].objects)
		for _, err := range e.outputs[version].unresolved {
			release.Unresolved(err)
		}
	}
}
