package upstream

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/go-git/go-git/v5/storage/memory"
)

// What [GitRepository.Commit] takes in place of a file's content.
const (
	Deleted   = "\x00deleted"
	Submodule = "\x00submodule"

	symlinkPrefix = "\x00symlink "
)

// Symlink returns what [GitRepository.Commit] takes for a symbolic link.
func Symlink(target string) string { return symlinkPrefix + target }

const defaultBranch = "main"

// GitRepository is served by Git's smart HTTP protocol. Its default branch is main. The
// server's logins, script, Stop and Restart apply to it.
type GitRepository struct {
	server *Server
	name   string

	mu      sync.Mutex
	objects *memory.Storage
	refs    map[plumbing.ReferenceName]plumbing.Hash
	peeled  map[plumbing.Hash]plumbing.Hash     // the commits of annotated tags
	files   map[plumbing.Hash]map[string]string // by commit
	byHash  bool
}

// Git returns the repository with a name such as "team/apps", which is empty at first.
func (s *Server) Git(name string) *GitRepository {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.git[name] == nil {
		s.git[name] = &GitRepository{
			server:  s,
			name:    name,
			objects: memory.NewStorage(),
			refs:    map[plumbing.ReferenceName]plumbing.Hash{},
			peeled:  map[plumbing.Hash]plumbing.Hash{},
			files:   map[plumbing.Hash]map[string]string{},
		}
	}
	return s.git[name]
}

// URL returns the address to clone from. It also works without its ".git".
func (g *GitRepository) URL() string { return g.server.URL() + "/" + g.name + ".git" }

// AllowHashes lets clients ask for any commit, as GitHub does. By default, as for Git, they may
// ask only for what a ref points at.
func (g *GitRepository) AllowHashes() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.byHash = true
}

// Commit changes files on main, leaves its other files as they are, and returns the commit's hash.
func (g *GitRepository) Commit(files map[string]string) string {
	return g.CommitOn(defaultBranch, files)
}

// CommitOn is Commit for any branch. A new one starts from main.
func (g *GitRepository) CommitOn(branch string, changes map[string]string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	ref := plumbing.NewBranchReferenceName(branch)
	parent := cmp.Or(g.refs[ref], g.refs[plumbing.NewBranchReferenceName(defaultBranch)])
	files := map[string]string{}
	maps.Copy(files, g.files[parent])
	maps.Copy(files, changes)
	maps.DeleteFunc(files, func(_, content string) bool { return content == Deleted })

	commit := &object.Commit{Author: author(), Committer: author(), Message: "Change " + branch + "\n", TreeHash: g.putTree(files)}
	if !parent.IsZero() {
		commit.ParentHashes = []plumbing.Hash{parent}
	}
	hash := g.put(commit)
	g.refs[ref] = hash
	g.files[hash] = files
	return hash.String()
}

// Tag points a lightweight tag at a commit.
func (g *GitRepository) Tag(name, commit string) {
	g.SetRef(plumbing.NewTagReferenceName(name).String(), commit)
}

// AnnotatedTag is Tag with a tag object.
func (g *GitRepository) AnnotatedTag(name, commit string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	target := plumbing.NewHash(commit)
	tag := g.put(&object.Tag{Name: name, Tagger: author(), Message: name + "\n", TargetType: plumbing.CommitObject, Target: target})
	g.refs[plumbing.NewTagReferenceName(name)] = tag
	g.peeled[tag] = target
}

// SetRef points a full ref, such as "refs/pull/1/head", at a commit.
func (g *GitRepository) SetRef(ref, commit string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.refs[plumbing.ReferenceName(ref)] = plumbing.NewHash(commit)
}

func author() object.Signature {
	return object.Signature{Name: "Upstream", Email: "upstream@example.com", When: epoch()}
}

func (g *GitRepository) put(o object.Object) plumbing.Hash {
	encoded := g.objects.NewEncodedObject()
	check(o.Encode(encoded))
	return must(g.objects.SetEncodedObject(encoded))
}

func (g *GitRepository) putTree(files map[string]string) plumbing.Hash {
	var entries []object.TreeEntry
	folders := map[string]map[string]string{}
	for name, content := range files {
		first, rest, nested := strings.Cut(path.Clean(name), "/")
		if !nested {
			entries = append(entries, g.putFile(first, content))
			continue
		}
		if folders[first] == nil {
			folders[first] = map[string]string{}
		}
		folders[first][rest] = content
	}
	for name, inside := range folders {
		entries = append(entries, object.TreeEntry{Name: name, Mode: filemode.Dir, Hash: g.putTree(inside)})
	}
	slices.SortFunc(entries, func(a, b object.TreeEntry) int { return strings.Compare(sortName(a), sortName(b)) })
	return g.put(&object.Tree{Entries: entries})
}

// sortName is what Git orders a tree by.
func sortName(entry object.TreeEntry) string {
	if entry.Mode == filemode.Dir {
		return entry.Name + "/"
	}
	return entry.Name
}

func (g *GitRepository) putFile(name, content string) object.TreeEntry {
	if content == Submodule {
		return object.TreeEntry{Name: name, Mode: filemode.Submodule, Hash: plumbing.ComputeHash(plumbing.CommitObject, []byte(name))}
	}
	entry := object.TreeEntry{Name: name, Mode: filemode.Regular}
	content, isLink := strings.CutPrefix(content, symlinkPrefix)
	if isLink {
		entry.Mode = filemode.Symlink
	}
	blob := &plumbing.MemoryObject{}
	blob.SetType(plumbing.BlobObject)
	must(blob.Write([]byte(content)))
	entry.Hash = must(g.objects.SetEncodedObject(blob))
	return entry
}
