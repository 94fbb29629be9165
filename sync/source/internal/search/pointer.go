package search

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/sync/source/internal/argocd"
	"github.com/atoll/atoll/sync/source/internal/flux"
	"github.com/atoll/atoll/sync/source/internal/glob"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// pointer is a reference from a Kustomization or an Application to a folder that it applies.
type pointer struct {
	from *unit
	// to counts from the top of the repository, and may be a glob.
	to string
	// inCheckout means that the repository is surely the source's own.
	inCheckout bool
	// url is that of the repository, if the object has it.
	url string
}

func (w *walker) notePointers(u *unit, file tree.Path, text []byte) {
	if !hasInstaller.Match(text) {
		return
	}
	if u.kind == chartUnit {
		u.installs = u.installs || strings.Contains(file.Name, "templates/")
		return
	}
	if !hasPath.Match(text) {
		return
	}
	objects, _ := site.Parse(text, site.At(file, 0)) // reading it reports that
	for _, o := range objects {
		for _, to := range slices.Concat(flux.Paths(o), argocd.Paths(o)) {
			u.installs = true
			// The top of a repository is most often that of another one.
			to = path.Join(".", to)
			if to != "." || o.Name == flux.BootstrapName {
				inCheckout := o.String("spec", "sourceRef", "name") == flux.BootstrapName
				w.pointers = append(w.pointers, pointer{from: u, to: to, inCheckout: inCheckout, url: argocd.Repository(o)})
			}
		}
	}
}

// pointed holds the folders that are pointed at, and by which units.
type pointed struct {
	folders map[string][]*unit
	globs   []pointer
	top     tree.Path
}

func pointedAt(pointers []pointer, top tree.Path) pointed {
	p := pointed{folders: map[string][]*unit{}, top: top}
	for _, pointer := range pointers {
		pointer.to = path.Join(top.Name, pointer.to)
		if glob.Has(pointer.to) {
			p.globs = append(p.globs, pointer)
		} else {
			p.folders[pointer.to] = append(p.folders[pointer.to], pointer.from)
		}
	}
	return p
}

// covers reports whether another unit than u points at that name of it, or at a folder above.
func (p pointed) covers(u *unit, name tree.Path) bool {
	other := func(from *unit) bool { return from.real != u.real }
	for at := name; ; at = at.Dir() {
		matches := func(pattern pointer) bool {
			return other(pattern.from) && doublestar.MatchUnvalidated(pattern.to, at.Name)
		}
		if slices.ContainsFunc(p.folders[at.Name], other) || slices.ContainsFunc(p.globs, matches) {
			return true
		}
		if at == at.Dir() {
			return false
		}
	}
}

// Top returns the folder, at or above start, from which most pointers lead somewhere. It is taken for the top of a
// repository that was copied without its .git.
func (f *Search) Top(start tree.Path) tree.Path {
	best := start
	most := 0
	for at := start; ; at = at.Dir() {
		reached := f.reachedFrom(at)
		if reached > most {
			best = at
			most = reached
		}
		if at == at.Dir() {
			return best
		}
	}
}

// MissesTop reports whether there are pointers into the source's own repository, and none leads anywhere from top.
func (f *Search) MissesTop(top tree.Path) bool {
	return slices.ContainsFunc(f.pointers, func(p pointer) bool { return p.inCheckout && p.to != "." }) && f.reachedFrom(top) == 0
}

func (f *Search) reachedFrom(top tree.Path) (reached int) {
	for _, pointer := range f.pointers {
		if pointer.leadsFrom(top) {
			reached++
		}
	}
	return reached
}

func (p pointer) leadsFrom(top tree.Path) bool {
	folder, _ := doublestar.SplitPattern(p.to + "/")
	return folder != "." && top.Join(folder).IsDir()
}
