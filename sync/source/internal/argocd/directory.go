package argocd

import (
	"bytes"
	"cmp"
	"path"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/glob"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

type directoryOptions struct {
	Recurse                bool   `json:"recurse"`
	Include                string `json:"include"`
	Exclude                string `json:"exclude"`
	DisableExtensionFilter bool   `json:"disableExtensionFilter"`
}

// takes reports whether a file may be a manifest, by its path from the source's folder.
func (d directoryOptions) takes(name string) bool {
	hasExtension := slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name))
	return (hasExtension || d.DisableExtensionFilter) && !glob.Match(d.Exclude, name) && glob.Match(cmp.Or(d.Include, "*"), name)
}

// mayTakeFrom is takes for the files in a folder.
func (d directoryOptions) mayTakeFrom(folder string) bool {
	return d.Recurse && !glob.MatchesAllUnder(d.Exclude, folder) && glob.MayMatchUnder(cmp.Or(d.Include, "*"), folder)
}

func (app *application) readDirectory(options directoryOptions, dir tree.Path) error {
	err := cmp.Or(glob.Check(options.Include), glob.Check(options.Exclude), site.CheckKnown("its include", options.Include))
	if err != nil {
		return err
	}
	enter := func(folder tree.Path) bool {
		return options.mayTakeFrom(folder.From(dir)) && !app.scope.Excuses(site.At(folder, 0))
	}
	files, err := glob.Walk(dir, enter, app.scope.Unresolved)
	for _, file := range files {
		at := site.At(file, 0)
		if !options.takes(file.From(dir)) || app.scope.Excuses(at) {
			continue
		}
		objects, err := manifestsIn(file)
		app.apply(objects)
		if err != nil {
			app.scope.Unresolved(at, err)
		}
	}
	return err
}

const skipMark = "+argocd:skip-file-rendering"

func manifestsIn(file tree.Path) ([]*site.Object, error) {
	file.Use()
	text, err := file.Text()
	if err != nil || bytes.Contains(text, []byte(skipMark)) {
		return nil, err
	}
	if path.Ext(file.Name) == ".jsonnet" {
		return nil, problem.New("", "it is Jsonnet, and a source runs no program").
			Fix("add what it prints to sources with exec, and add %q to skip", file.Name)
	}
	objects, err := site.Parse(text, site.At(file, 0))
	if len(objects) > 0 || path.Ext(file.Name) == ".json" || looksLikeManifest(text) {
		return objects, err
	}
	return nil, nil
}

// looksLikeManifest is how Argo CD tells a broken manifest from another tool's file.
func looksLikeManifest(text []byte) bool {
	return bytes.Contains(text, []byte("apiVersion:")) && bytes.Contains(text, []byte("kind:")) && bytes.Contains(text, []byte("metadata:"))
}
