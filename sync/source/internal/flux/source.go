package flux

import (
	"cmp"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

const (
	// BootstrapName is that of the source which flux bootstrap makes for the site's own repository.
	BootstrapName = "flux-system"
	// instanceLabel is on the source that the operator makes for the same, under any name.
	instanceLabel = operatorGroup + "/name"
	// maxSources bounds those that one source is made of.
	maxSources = 64
)

// SourceRef names a source.
type SourceRef struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// In returns the reference as an object in namespace means it.
func (r SourceRef) In(namespace string) SourceRef {
	r.Namespace = cmp.Or(r.Namespace, namespace)
	return r
}

// Ref returns what it names.
func (r SourceRef) Ref() site.Ref {
	return site.Ref{Type: site.Type{Group: SourceGroup, Kind: r.Kind}, Namespace: r.Namespace, Name: r.Name}
}

// Path returns a file or a folder in the source.
func (r SourceRef) Path(s *site.Scope, name string) (tree.Path, error) {
	top, err := (&resolver{scope: s, wanted: fromRoot(name)}).named(r)
	if err != nil {
		return top, err
	}
	return within(top, name)
}

func (r SourceRef) top(s *site.Scope) (tree.Path, error) { return (&resolver{scope: s}).named(r) }

// PathIn is [SourceRef.Path] for a source that another tool's object has inline.
func PathIn(s *site.Scope, owner *site.Object, kind string, spec map[string]any, name string) (tree.Path, error) {
	source := generated(owner, site.Type{Group: SourceGroup, Kind: kind}, map[string]any{"name": owner.Name}, spec)
	top, err := (&resolver{scope: s}).files(source)
	if err != nil {
		return top, err
	}
	return within(top, name)
}

func within(top tree.Path, name string) (tree.Path, error) {
	return top.Join(fromRoot(name)), site.CheckKnown("its path", name)
}

// resolver finds the files of one source, which may be made of others.
type resolver struct {
	scope   *site.Scope
	sources int
	// wanted is the path that is asked of the first source, if one is.
	wanted string
}

func (r *resolver) named(ref SourceRef) (tree.Path, error) {
	r.sources++
	if r.sources > maxSources {
		return tree.Path{}, problem.New("", "its source is made of more than %d others, which is the limit", maxSources).
			Fix("look for one that includes itself")
	}
	if ref.Name == BootstrapName && r.hasCheckout() {
		// It is not waited for, since it is often in no file, and matters only for what it includes.
		if o, _ := r.scope.FindOptional(ref.Ref()); o == nil {
			return r.scope.Checkout()
		}
	}
	o, err := r.scope.Find(ref.Ref())
	if err != nil {
		return tree.Path{}, err
	}
	return r.files(o)
}

func (r *resolver) hasCheckout() bool {
	_, err := r.scope.Checkout()
	return err == nil
}

func (r *resolver) isCheckout(o *site.Object) bool {
	bootstraps := o.Name == BootstrapName || o.String("metadata", "labels", instanceLabel) != ""
	return bootstraps && r.hasCheckout()
}

func (r *resolver) files(o *site.Object) (tree.Path, error) {
	switch {
	case o.Kind == GitRepository:
		return r.git(o)
	case o.Kind == externalArtifact && o.Get("spec", "copy") != nil:
		return r.generate(o)
	case r.isCheckout(o):
		return r.scope.Checkout()
	case o.Kind == OCIRepository:
		artifact, err := artifactOf(o)
		if err != nil {
			return tree.Path{}, err
		}
		return r.scope.Artifact(o.Origin, artifact)
	}
	return tree.Path{}, problem.New("", "its source is the %s %s, which Atoll cannot read", o.Kind, o.Name).
		Fix("add a folder with its files to sources")
}

// decodeSource names the source in its error, which is listed for the object that uses it.
func decodeSource(o *site.Object, spec any) error {
	if err := o.DecodeSpec(spec); err != nil {
		return problem.New("", "%s %s at %s: %w", o.Kind, o.Name, o.Origin.Position, err)
	}
	return nil
}
