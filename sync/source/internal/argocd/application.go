package argocd

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

type applicationSpec struct {
	Project string `json:"project"`
	// Each source is decoded alone, since files in its folder may change it, and so that a wrong one drops no other.
	Source         map[string]any   `json:"source"`
	Sources        []map[string]any `json:"sources"`
	SourceHydrator struct {
		DrySource map[string]any `json:"drySource"`
	} `json:"sourceHydrator"`
	Destination struct {
		Namespace string `json:"namespace"`
	} `json:"destination"`
}

func (spec applicationSpec) sources() []map[string]any {
	switch {
	case spec.SourceHydrator.DrySource != nil:
		return []map[string]any{spec.SourceHydrator.DrySource}
	case len(spec.Sources) == 0 && spec.Source != nil:
		return []map[string]any{spec.Source}
	}
	return spec.Sources
}

// application is one reading of an Application.
type application struct {
	applicationSpec
	*site.Object
	// scope is that of what it installs.
	scope *site.Scope
}

func readApplication(s *site.Scope, o *site.Object) (err error) {
	app := &application{Object: o}
	if err := o.DecodeSpec(&app.applicationSpec); err != nil {
		return err
	}
	if len(app.sources()) == 0 {
		return problem.New("", "it has no source").Fix("add source or sources to its spec")
	}
	app.scope, err = s.Enter("Application " + o.Name + " " + site.Text(o.Get("spec")))
	if app.scope == nil {
		return err
	}
	return site.ReadEach(app.scope, o.Origin, app.sources(), app.read)
}

// report lists err, if there is one, and lets the reading go on.
func (app *application) report(err error) {
	if err != nil {
		app.scope.Unresolved(app.Origin, err)
	}
}

func (app *application) warn(err error) { app.scope.Warn(app.Origin, err) }

// apply puts the objects that have no namespace into the destination's.
func (app *application) apply(objects []*site.Object) {
	namespace := app.Destination.Namespace
	if site.IsUnknown(namespace) || namespace == "*" {
		namespace = ""
	}
	for _, o := range objects {
		placed := *o
		placed.Namespace = cmp.Or(o.Namespace, namespace)
		app.scope.Apply(&placed)
	}
}

// expand fills in the build environment: https://argo-cd.readthedocs.io/en/stable/user-guide/build-environment/
func (app *application) expand(src *source, text string) string {
	return os.Expand(text, func(name string) string {
		given, ok := app.scope.Vars()[name]
		if ok && strings.HasPrefix(name, "ARGOCD_APP_") {
			return given
		}
		return app.variable(src, name)
	})
}

func (app *application) variable(src *source, name string) string {
	switch name {
	case "$":
		return "$"
	case "ARGOCD_APP_NAME":
		return app.Name
	case "ARGOCD_APP_NAMESPACE":
		return app.Destination.Namespace
	case "ARGOCD_APP_PROJECT_NAME":
		return app.Project
	case "ARGOCD_APP_SOURCE_PATH":
		return src.Path
	case "ARGOCD_APP_SOURCE_REPO_URL":
		return src.RepoURL
	case "ARGOCD_APP_SOURCE_TARGET_REVISION":
		return src.TargetRevision
	case "ARGOCD_APP_REVISION":
		return src.revision(name, len(src.TargetRevision))
	case "ARGOCD_APP_REVISION_SHORT":
		return src.revision(name, 7)
	case "ARGOCD_APP_REVISION_SHORT_8":
		return src.revision(name, 8)
	}
	return ""
}

var (
	commit       = regexp.MustCompile(`^[0-9a-f]{40}$`)
	exactVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+]\S*)?$`)
)

// revision returns the start of what the target resolves to, which is known only if it is pinned.
func (src *source) revision(variable string, length int) string {
	target := src.TargetRevision
	if commit.MatchString(target) || src.Chart != "" && exactVersion.MatchString(target) {
		return target[:min(length, len(target))]
	}
	return site.Unknown(variable)
}
