package selection

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/source"
)

// NamedIn returns the images and the stored charts among roots that a line of a plain file asks for.
func NamedIn(name naming.File, roots []*graph.Root) store.Needs {
	var named []store.Needs
	linePrefix := name.String() + ":"
	for _, root := range roots {
		line, inFile := strings.CutPrefix(root.By, linePrefix)
		switch {
		case !inFile:
		case root.SourceImage():
			image := *root.Image
			image.From = "line " + line
			named = append(named, store.Needs{Images: []store.NeededImage{image}})
		case root.Repo == "": // a chart that stands in the file itself
			named = append(named, store.Needs{Images: root.Needs.Images})
		case root.Version != "":
			named = append(named, store.Needs{Charts: []store.Dependency{{Name: path.Base(root.Repo), Version: root.Version, Stored: root.Repo}}})
		}
	}
	return Union(named...)
}

// SearchFile gives the root of a stored file that has no entry the needs that it would have with one.
func (p *Planner) SearchFile(ctx context.Context, root *graph.Root, name naming.File) {
	sel := &Selection{Files: []source.File{{File: config.DefaultFile(name, config.Position{})}}}
	roots := p.Selected(ctx, sel)
	root.Needs = NamedIn(name, roots)
	for _, named := range roots {
		if named.Err != nil && named.Tag != name.Tag() {
			root.Unknown = cmp.Or(root.Unknown, fmt.Errorf("%s: %w", named.Subject, named.Err))
		}
	}
	for _, note := range sel.Found().Unresolved {
		root.Unknown = cmp.Or(root.Unknown, note.Err)
	}
	for _, note := range sel.Found().Warnings {
		root.Needs.Warnings = append(root.Needs.Warnings, problem.Of(note.Err))
	}
}

// findImportedNeeds gives an imported file the needs that its exporter recorded. With no such record the file is
// searched, unless it is among selected.
func (p *Planner) findImportedNeeds(ctx context.Context, root *graph.Root, name naming.File, selected []*graph.Root) {
	d, err := p.Store().Tags.Resolve(ctx, root.Repo, root.Tag)
	if err != nil {
		return // the walk reports the error
	}
	record, _ := p.Store().Manifests.Record(ctx, root.Repo, d) // the walk reports an error
	switch {
	case record.File != nil && record.File.Needs.Known():
		root.Needs = record.File.Needs
	case !slices.ContainsFunc(selected, func(other *graph.Root) bool { return other.Tag == root.Tag }):
		p.SearchFile(ctx, root, name)
	}
}
