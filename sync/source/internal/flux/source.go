package flux

import (
	"cmp"
	"errors"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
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
		return tree.Path{}, problem.New("", "its source is made of more than %d others, which is the limit", maxSources).Fix("look for one that includes itself")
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
	return tree.Path{}, problem.New("", "its source is the %s %s, which Atoll cannot read", o.Kind, o.Name).Fix("add a folder with its files to sources")
}

type gitSpec struct {
	URL string `json:"url"`
	Ref struct {
		Commit string `json:"commit"`
		Name   string `json:"name"`
		Semver string `json:"semver"`
		Tag    string `json:"tag"`
		Branch string `json:"branch"`
	} `json:"ref"`
	RecurseSubmodules bool `json:"recurseSubmodules"`
	Include           []struct {
		Repository SourceRef `json:"repository"`
		FromPath   string    `json:"fromPath"`
		ToPath     string    `json:"toPath"`
	} `json:"include"`
}

// revision keeps the field that outranks the others: https://fluxcd.io/flux/components/source/gitrepositories/#reference
func (g gitSpec) revision() mirror.GitRef {
	switch ref := g.Ref; {
	case ref.Commit != "":
		return mirror.GitRef{URL: g.URL, Commit: ref.Commit, Branch: ref.Branch}
	case ref.Name != "":
		return mirror.GitRef{URL: g.URL, Name: ref.Name}
	case ref.Semver != "":
		return mirror.GitRef{URL: g.URL, Semver: ref.Semver}
	case ref.Tag != "":
		return mirror.GitRef{URL: g.URL, Tag: ref.Tag}
	default:
		return mirror.GitRef{URL: g.URL, Branch: cmp.Or(ref.Branch, "master")}
	}
}

func (r *resolver) git(o *site.Object) (tree.Path, error) {
	var spec gitSpec
	if err := decodeSource(o, &spec); err != nil {
		return tree.Path{}, err
	}
	top, err := r.clone(o, spec)
	if err != nil {
		return top, err
	}
	own := tree.Mount{From: top, To: "."}
	// Flux, too, fetches no submodule unless it is told to.
	if !spec.RecurseSubmodules && top.Tree.Host != "" && top.Join(".gitmodules").IsFile() {
		own.Excludes = isSubmodule
	}
	if own.Excludes == nil && len(spec.Include) == 0 {
		return top, nil
	}
	mounts := []tree.Mount{own}
	for _, include := range spec.Include {
		name := include.Repository.Name
		other, err := r.named(SourceRef{Kind: GitRepository, Namespace: o.Namespace, Name: name})
		if err != nil {
			return other, err
		}
		mounts = append(mounts, tree.Mount{From: other.Join(fromRoot(include.FromPath)), To: fromRoot(cmp.Or(include.ToPath, name))})
	}
	return tree.Assemble(o.Kind+"/"+o.Name, mounts), nil
}

func isSubmodule(p tree.Path) bool {
	_, err := p.Join(".git").Stat()
	return errors.Is(err, mirror.ErrSubmodule)
}

func (r *resolver) clone(o *site.Object, spec gitSpec) (tree.Path, error) {
	if r.isCheckout(o) {
		return r.scope.Checkout()
	}
	if r.sources > 1 || len(spec.Include) > 0 { // what is wanted may lie in another
		return r.scope.Git(o.Origin, spec.revision())
	}
	return r.scope.GitWith(o.Origin, spec.revision(), r.wanted)
}

// decodeSource names the source in its error, which is listed for the object that uses it.
func decodeSource(o *site.Object, spec any) error {
	if err := o.DecodeSpec(spec); err != nil {
		return problem.New("", "%s %s at %s: %w", o.Kind, o.Name, o.Origin.Position, err)
	}
	return nil
}
