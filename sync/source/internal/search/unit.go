package search

import (
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/compose"
	"github.com/atoll/atoll/sync/source/internal/flux"
	"github.com/atoll/atoll/sync/source/internal/helmfile"
	"github.com/atoll/atoll/sync/source/internal/kustomize"
	"github.com/atoll/atoll/sync/source/internal/recording"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

type kind int

const (
	manifestUnit kind = iota
	kustomizeUnit
	chartUnit
	composeUnit
	helmfileUnit
	recordingUnit
	skippedUnit
)

// unit is a file or a folder that one tool reads as a whole.
type unit struct {
	kind kind
	path tree.Path
	// real is path with no symbolic link in it.
	real tree.Path
	// installs means that it has objects which apply other folders.
	installs bool
	// isPart means that another unit is made of it.
	isPart bool
	stage  Stage
}

// noteParts adds the files and folders that u is made of.
func (u *unit) noteParts(parts map[tree.Path]bool) {
	switch u.kind {
	case kustomizeUnit:
		parts[u.path] = parts[u.path] || kustomize.IsComponent(u.path)
		noteUses(parts, u.path, kustomize.Uses)
	case composeUnit:
		noteUses(parts, u.path, compose.Uses)
	case helmfileUnit:
		noteUses(parts, u.path, helmfile.Uses)
	}
}

func noteUses(parts map[tree.Path]bool, whole tree.Path, uses func(tree.Path) []tree.Path) {
	for _, part := range uses(whole) {
		if !parts[part] {
			parts[part] = true
			noteUses(parts, part, uses)
		}
	}
}

func (u *unit) read(top *site.Scope) {
	at := site.At(u.path, 0)
	s := top.In(u.path.Dir())
	var objects []*site.Object
	var err error
	switch u.kind {
	case manifestUnit:
		objects, err = site.ReadFile(u.path)
	case kustomizeUnit:
		s = top.In(u.path)
		objects, err = kustomize.Build(s, u.path, kustomize.Overlay{})
		objects = leaveToFlux(s, u.path, objects)
	case chartUnit:
		at = chartOrigin(u.path)
		err = top.In(u.path).AddChart(at, site.Chart{Local: u.path})
	case composeUnit:
		if !s.Unlisted() { // it has no objects
			compose.Read(s, u.path)
		}
	case helmfileUnit:
		helmfile.Read(s, u.path)
	case recordingUnit:
		recording.Read(s, u.path)
	}
	if err != nil {
		s.Unresolved(at, err)
	}
	apply(s, objects)
}

func chartOrigin(chart tree.Path) site.Origin {
	if chart.IsDir() {
		return site.At(chart.Join("Chart.yaml"), 1)
	}
	return site.At(chart, 0)
}

// leaveToFlux keeps only the flux-system Kustomization, if that applies dir itself with changes of its own.
func leaveToFlux(s *site.Scope, dir tree.Path, objects []*site.Object) []*site.Object {
	top, err := s.Checkout()
	if err != nil {
		return objects
	}
	appliesDir := func(o *site.Object) bool {
		changes := o.Get("spec", "postBuild") != nil || o.Get("spec", "patches") != nil || o.Get("spec", "images") != nil
		return changes && o.Name == flux.BootstrapName && slices.ContainsFunc(flux.Paths(o), func(to string) bool { return top.Join("./"+to) == dir })
	}
	if !slices.ContainsFunc(objects, appliesDir) {
		return objects
	}
	return slices.DeleteFunc(objects, func(o *site.Object) bool {
		return !appliesDir(o) && o.Type() != site.ConfigMap && o.Type() != site.Secret
	})
}

// apply puts the source's vars into objects that no Kustomization has substituted, and applies them.
func apply(s *site.Scope, objects []*site.Object) {
	s.Apply(flux.Substitute(objects, s.Vars())...)
}

var errNothingKnown = problem.New(problem.Misuse, "it has no Kubernetes objects, helmfile, Compose file or recording").
	Fix("check that the command prints YAML or JSON")

// ReadText reads what a command has printed. Relative paths in it start from dir, which may be zero.
func ReadText(s *site.Scope, text []byte, at site.Origin, dir tree.Path) {
	switch {
	case recording.IsText(text):
		recording.ReadText(s, text, at, dir)
	case helmfile.IsText(text):
		helmfile.ReadText(s, text, at, dir)
	case compose.IsText(text):
		if !s.Unlisted() {
			compose.ReadText(s, text, at, dir)
		}
	default:
		objects, err := site.Parse(text, at)
		if err != nil {
			s.Unresolved(at, err)
		} else if len(objects) == 0 && !site.HasObjects(text) {
			s.Unresolved(at, errNothingKnown)
		}
		apply(s, objects)
	}
}
