package gitrepo

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/filetree"
)

// ErrSubmodule is what a read inside a submodule fails with.
var ErrSubmodule error = problem.New("", "it is in a Git submodule, which Atoll does not fetch").
	Fix("check the repository out with its submodules, and list that folder under sources")

// lister lists a commit's files. Their content stays in the pack.
type lister struct {
	pack *pack
	tree *filetree.Tree
	size int64
}

func listFiles(p *pack, tip plumbing.Hash) (*filetree.Tree, error) {
	root, err := rootTree(p, tip)
	if err != nil {
		return nil, err
	}
	l := lister{pack: p, tree: filetree.New()}
	return l.tree, l.addFolder("", root)
}

// rootTree returns the top folder of a commit, or of the one that a tag leads to.
func rootTree(p *pack, hash plumbing.Hash) (plumbing.Hash, error) {
	for {
		o, err := p.object(hash)
		if err != nil {
			return hash, err
		}
		if o.Type() == plumbing.CommitObject {
			var commit object.Commit
			err := commit.Decode(o)
			return commit.TreeHash, err
		}
		var tag object.Tag
		if tag.Decode(o) != nil {
			return hash, errors.New("it does not lead to a commit")
		}
		hash = tag.Target
	}
}

func (l *lister) addFolder(prefix string, hash plumbing.Hash) error {
	o, err := l.pack.object(hash)
	if err != nil {
		return err
	}
	var folder object.Tree
	if err := folder.Decode(o); err != nil {
		return fmt.Errorf("object %s: %w", hash, err)
	}
	for _, entry := range folder.Entries {
		// Git allows any bytes in a name, but no YAML file can name one that is not UTF-8.
		if err := l.add(prefix+strings.ToValidUTF8(entry.Name, "\uFFFD"), entry); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) add(name string, entry object.TreeEntry) error {
	switch entry.Mode {
	case filemode.Submodule:
		return l.tree.AddUnreadable(name, ErrSubmodule)
	case filemode.Dir:
		if err := l.tree.AddDir(name); err != nil {
			return err
		}
		return l.addFolder(name+"/", entry.Hash)
	}
	size, err := l.pack.size(entry.Hash)
	l.size += size
	switch {
	case err != nil:
		return err
	case l.size > maxUnpacked:
		return errUnpackedTooMuch
	case entry.Mode == filemode.Symlink && size <= filetree.MaxPath:
		target, err := l.pack.read(entry.Hash)
		return errors.Join(err, l.tree.AddLink(name, string(target)))
	}
	return l.tree.AddFile(name, size, func() ([]byte, error) { return l.pack.read(entry.Hash) })
}
