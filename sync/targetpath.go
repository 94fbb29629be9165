package sync

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/source"
)

// Path is a source as a person names it on the command line.
type Path struct {
	// Name is a file or a folder, from Dir if it is relative. With Text it is only shown.
	Name string `json:"name"`
	// Dir is the working folder.
	Dir string `json:"dir"`
	// Text, if not nil, came on standard input.
	Text []byte `json:"text"`

	// These add to what the config says, if it has an entry with this path. Root is absolute.
	Root        string            `json:"root,omitempty"`
	Vars        map[string]string `json:"vars,omitempty"`
	Skip        []string          `json:"skip,omitempty"`
	KubeVersion string            `json:"kubeVersion,omitempty"`
}

// addTo gives sel each of the config's sources that has this path. If there is none, it gives it one with the
// defaults, and configured is false. For a path that is in a source, the other sources are read too.
func (p *Path) addTo(sel *selection.Selection, cfg *config.Config) (configured bool) {
	path := filepath.Clean(p.Name)
	shown := p.Dir
	if !filepath.IsAbs(path) {
		path = filepath.Join(p.Dir, path)
		shown = ""
	}
	var entries []config.Source
	var others []source.Input
	inSource := false
	for _, input := range source.Inputs(cfg) {
		name, holds := input.NameOf(path)
		holds = holds && p.Text == nil
		inSource = inSource || holds
		switch {
		case !holds:
			others = append(others, input.Unlisted(""))
		case name == ".":
			entries = append(entries, input.Source)
		default:
			others = append(others, input.Unlisted(name))
		}
	}
	if inSource {
		sel.Others = others
	}
	configured = len(entries) > 0
	if !configured {
		entries = []config.Source{config.DefaultSource(cfg, config.Position{File: p.Name})}
	}
	for _, entry := range entries {
		entry.Path = path
		entry.Root = cmp.Or(p.Root, entry.Root)
		entry.Skip = slices.Concat(entry.Skip, p.Skip)
		entry.Template.KubeVersion = cmp.Or(p.KubeVersion, entry.Template.KubeVersion)
		vars := map[string]string{}
		maps.Copy(vars, entry.Vars)
		maps.Copy(vars, p.Vars)
		entry.Vars = vars
		sel.Inputs = append(sel.Inputs, source.Input{Source: entry, Dir: p.Dir, Shown: shown, Text: p.Text})
	}
	return configured
}

// selection selects what the path names. It has the config's lock if the path is one of the config's sources.
func (p *Path) selection(ctx context.Context, planner *selection.Planner) (*selection.Selection, error) {
	all, err := planner.Configured(ctx)
	if err != nil {
		return nil, err
	}
	sel := &selection.Selection{Withheld: all.Withheld, Synced: all.Synced, Rehearsed: planner.Rehearsed(ctx, all.Synced)}
	configured := p.addTo(sel, planner.Config())
	if configured {
		sel.Lock = all.Lock
	}
	return sel, nil
}
