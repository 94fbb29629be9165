package flux

import (
	"cmp"
	"errors"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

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
