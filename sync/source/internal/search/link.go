package search

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// links holds the symbolic links that a search has met, by what they lead to.
type links map[tree.Path][]tree.Path

// namesOf returns the paths by which something else may use u.
func (l links) namesOf(u *unit) []tree.Path {
	names := []tree.Path{u.path, u.real}
	for at := u.real; at != at.Dir(); at = at.Dir() {
		for _, link := range l[at] {
			names = append(names, link.Join("."+strings.TrimPrefix(u.real.Name, at.Name)))
		}
	}
	return names
}

// follow returns the real name of a symbolic link, and whether that is a folder.
func (w *walker) follow(link tree.Path, owner *unit) (target tree.Path, isFolder bool) {
	info, err := link.Stat()
	if err == nil {
		target = link.Real()
		w.links[target] = append(w.links[target], link)
		return target, info.IsDir()
	}
	// Its owner reports it if it needs it, and so does the reading of a known file.
	if owner == nil && !HasKnownExtension(link.Name) && !errors.Is(err, fs.ErrNotExist) {
		err = problem.New("", "it is a symbolic link that leads out of the source's root or cannot be followed, so it is not searched").
			Fix("add the folder that it leads to under sources, or the link to skip")
		w.unfollowed = append(w.unfollowed, unreadable{path: link, err: err})
	}
	return link, false
}
