package argocd

import (
	"cmp"
	"reflect"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/argocd/appset"
	"github.com/atoll/atoll/sync/source/internal/argocd/patch"
	"github.com/atoll/atoll/sync/source/internal/kustomize"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

type source struct {
	location
	tools
}

// location is the part of a source that no file in its folder can change.
type location struct {
	RepoURL        string `json:"repoURL"`
	TargetRevision string `json:"targetRevision"`
	Path           string `json:"path"`
	Chart          string `json:"chart"`
	Ref            string `json:"ref"`
}

// tools has the options for each way to make manifests. Argo CD takes empty ones for none, but for a plugin's.
type tools struct {
	Helm      helmOptions      `json:"helm"`
	Kustomize kustomizeOptions `json:"kustomize"`
	Directory directoryOptions `json:"directory"`
	Plugin    *pluginOptions   `json:"plugin"`
}

func isSet(options any) bool { return !reflect.ValueOf(options).IsZero() }

func (l location) checkReplaced() error {
	return cmp.Or(appset.CheckReplaced("its repoURL", l.RepoURL), appset.CheckReplaced("its targetRevision", l.TargetRevision),
		appset.CheckReplaced("its path", l.Path), appset.CheckReplaced("its chart", l.Chart))
}

func (app *application) read(fields map[string]any) error {
	src := &source{}
	if err := site.Decode(fields, src); err != nil {
		return err
	}
	if src.Ref != "" && src.Path == "" && src.Chart == "" {
		return nil // it is only there for other sources to read value files from
	}
	if err := src.checkReplaced(); err != nil {
		return err
	}
	if src.RepoURL == "" {
		return problem.New("", "one of its sources has no repoURL").Fix("add it")
	}
	if chart, ok := src.repositoryChart(); ok {
		app.checkPlugin(src)
		return app.addChart(src, chart, folder{})
	}
	in, err := app.open(src.location)
	if err != nil || app.scope.Excuses(site.At(in.dir, 0)) {
		return err
	}
	if _, err := in.dir.List(); err != nil {
		return err
	}
	src.tools, err = app.overridden(fields, in.dir)
	if err != nil {
		return err
	}
	return app.readFolder(src, in)
}

// overridden returns a source's options after https://argo-cd.readthedocs.io/en/stable/user-guide/parameters/#store-overrides-in-git
func (app *application) overridden(fields map[string]any, dir tree.Path) (options tools, err error) {
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + app.Name + ".yaml"} {
		file := dir.Join(name)
		if strings.Contains(name, "/") || !file.IsFile() {
			continue
		}
		file.Use()
		text, err := file.Text()
		if err != nil {
			return options, err
		}
		fields, err = patch.Merge(fields, file.String(), text)
		if err != nil {
			return options, err
		}
	}
	err = site.Decode(fields, &options)
	return options, err
}

func (app *application) readFolder(src *source, in folder) error {
	app.checkPlugin(src)
	asHelm := isSet(src.Helm)
	asKustomize := isSet(src.Kustomize)
	asDirectory := isSet(src.Directory)
	switch {
	case asHelm && asKustomize, asDirectory && (asHelm || asKustomize):
		return problem.New("", "a source has more than one of helm, kustomize and directory, which Argo CD refuses").Fix("keep one")
	case asDirectory:
		return app.readDirectory(src.Directory, in.dir)
	case asKustomize, !asHelm && kustomize.Has(in.dir):
		return app.build(src, in.dir)
	case asHelm, site.IsChart(in.dir):
		return app.addChart(src, site.Chart{Local: in.dir}, in)
	case src.Plugin != nil:
		return nil
	}
	return app.readDirectory(src.Directory, in.dir)
}
