package selection

import (
	"context"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source"
)

func (sel *Selection) addFiles() {
	wanted := sel.reading.Found().WantedFiles
	if sel.Only == nil {
		sel.Files = append(sel.Files, wanted[sel.taken.files:]...)
	}
	sel.taken.files = len(wanted)
}

// finish searches the files, and completes the reading unless they install charts.
func (sel *Selection) finish(ctx context.Context) []*source.Release {
	for _, file := range sel.Files[sel.searched:] {
		sel.reading.Search(ctx, file)
	}
	sel.searched = len(sel.Files)
	if releases := sel.reading.Next(ctx); len(releases) > 0 {
		return releases
	}
	return sel.reading.Finish(ctx)
}

// RestOfLockedFiles returns the files that the lock pins, and that following sel has not led to.
func (sel *Selection) RestOfLockedFiles() (rest []source.File) {
	reached := map[string]bool{}
	for _, file := range sel.Files {
		reached[file.Name.Key()] = true
	}
	for _, file := range sel.Lock.Files() {
		if !reached[file.Name.Key()] {
			rest = append(rest, source.File{File: file})
		}
	}
	return rest
}

// ContentOf returns what [source.Remote] gives of a wanted file.
func ContentOf(ctx context.Context, a *mirror.Archives, file *mirror.File, wanted source.File) ([]byte, error) {
	if !wanted.Read {
		isYAML, err := a.IsYAML(ctx, file)
		if err != nil || !isYAML {
			return nil, err
		}
	}
	return a.ReadFile(ctx, file)
}
