package selection

import (
	"maps"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source"
)

// extraImagesOf returns the extraImages for a release: its own, or else those that its source gives its chart, or
// else those of the chart's entry under charts.
func extraImagesOf(cfg *config.Config, e *Entry) []string {
	if own := e.Found.Rendering.ExtraImages; own != nil {
		return own
	}
	if len(e.ExtraImagesByName) > 0 {
		if templates, ok := e.ExtraImagesByName[chartNameOf(e.Found)]; ok {
			return templates
		}
	}
	if e.Own != nil {
		return nil
	}
	version, _ := e.Versions.Exact()
	return cfg.ExtraImagesFor(e.Ref.Stored(), version)
}

func chartNameOf(release *source.Release) string {
	if release.Archive != nil {
		return mirror.NameOf(release.Archive)
	}
	return release.Chart.Name
}

// unusedExtraImages returns a warning for each name in a source's extraImages that none of its charts and objects has.
// While any place is unread, that may have it.
func (sel *Selection) unusedExtraImages() (notes []source.Note) {
	found := sel.reading.Found()
	if sel.Only != nil || len(found.Unresolved) > 0 {
		return nil
	}
	for _, in := range sel.Inputs {
		for _, name := range slices.Sorted(maps.Keys(in.Template.ExtraImagesByName)) {
			used := slices.ContainsFunc(found.Releases, func(release *source.Release) bool {
				return release.Source == in.Position && chartNameOf(release) == name
			})
			if !used && !slices.Contains(found.ExtraImagesUsed, source.ExtraImagesUse{Source: in.Position, Object: name}) {
				err := problem.New("", "extraImages names %q, which the source does not install", name).
					Fix("give a chart's own name, not its release's, or an object's KIND/NAME")
				notes = append(notes, source.Note{From: in.Position, Err: err})
			}
		}
	}
	return notes
}

// Operators returns the sources' objects that may start images which no manifest shows, less those that extraImages
// or a recording covers.
func (sel *Selection) Operators() []source.Operator {
	rehearsed := slices.Concat(sel.Rehearsed, sel.reading.Found().Rehearsed)
	isNew := func(image string) bool { return !rehearsed.HasImage(image) }
	isAnswered := func(chart string) bool {
		return slices.ContainsFunc(rehearsed, func(in config.Install) bool { return in.Name == chart }) ||
			slices.ContainsFunc(sel.Charts, func(e *Entry) bool { return e.Name == chart && e.ExtraImages != nil })
	}
	return slices.DeleteFunc(sel.reading.Operators(), func(operator source.Operator) bool {
		switch {
		case sel.Only != nil && operator.Release == nil:
			return true
		case len(operator.Images) > 0:
			return !slices.ContainsFunc(operator.Images, isNew)
		}
		return slices.ContainsFunc(operator.Charts, isAnswered)
	})
}
