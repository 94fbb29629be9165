package kustomize

import (
	"cmp"
	"errors"
	"sync"

	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// parseSchema fills a global of kustomize's, which it reads with no lock. Nothing changes it afterwards.
var parseSchema = sync.OnceValue(openapi.Schema)

// builder holds what the layers of one build share.
type builder struct {
	scope *site.Scope
	// caller stands for the place of what the overlay says, which only the caller knows.
	caller site.Origin
	loaded map[tree.Path]*layer
	// chain has the folders that are being loaded, the outermost first.
	chain  []tree.Path
	schema *schema

	callersErr error
	// fatal ends the build.
	fatal error
}

// Build returns the objects of a folder's kustomization, or of one that is generated as Flux does if
// there is none, and adds its charts to the scope. A mistake in a file is unresolved there, and the build
// goes on without that part. The error is for the folder, a limit or the overlay, and may come with objects.
func Build(s *site.Scope, dir tree.Path, overlay Overlay) ([]*site.Object, error) {
	if s.Excuses(site.At(dir, 0)) {
		return nil, nil
	}
	if err := checkFolder(dir); err != nil {
		return nil, err
	}
	parseSchema()
	b := &builder{scope: s, caller: site.At(dir, 0), loaded: map[tree.Path]*layer{}}
	top := b.loadTop(dir, overlay)
	clear(b.loaded)
	built := b.build(top)
	built.updateReferences()
	built.expandVars()
	if b.stopped() {
		return nil, b.fatal
	}
	built.addCharts()
	objects := built.export()
	return objects, b.callersErr
}

func checkFolder(dir tree.Path) error {
	info, err := dir.Stat()
	if err == nil && !info.IsDir() {
		return problem.New("", "%s is no folder", dir).Fix("name the folder that holds it")
	}
	return err
}

func (b *builder) stopped() bool {
	b.fatal = cmp.Or(b.fatal, b.scope.Context().Err())
	return b.fatal != nil
}

// report lists an error at its place, or ends the build at a limit. It does nothing for a nil error.
func (b *builder) report(at site.Origin, err error) {
	switch {
	case err == nil, errors.Is(err, errSkipped):
	case errors.Is(err, tree.ErrLimit):
		b.fatal = cmp.Or(b.fatal, err)
	case at.Path == b.caller.Path:
		b.callersErr = cmp.Or(b.callersErr, err)
	default:
		b.scope.Unresolved(at, err)
	}
}
