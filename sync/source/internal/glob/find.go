package glob

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Expand returns the files and folders that match, as [fs.Glob] does. That would pass over a folder that cannot be read.
func Expand(pattern tree.Path, report Report) (matches []tree.Path, err error) {
	if !fs.ValidPath(pattern.Name) {
		_, err := pattern.Stat()
		return nil, err
	}
	matches = []tree.Path{pattern.Tree.Root()}
	for part := range strings.SplitSeq(pattern.Name, "/") {
		var deeper []tree.Path
		for _, folder := range matches {
			found, err := entriesMatching(folder, part, report)
			if err != nil {
				return nil, err
			}
			deeper = append(deeper, found...)
		}
		matches = deeper
	}
	return matches, nil
}

// entriesMatching finds nothing in a file, and nothing for a malformed pattern.
func entriesMatching(folder tree.Path, pattern string, report Report) (matching []tree.Path, err error) {
	if !folder.IsDir() {
		return nil, nil
	}
	entries, err := folder.List()
	if err != nil {
		return nil, report.unreadable(folder, err)
	}
	for _, entry := range entries {
		if matches, _ := path.Match(pattern, entry.Name()); matches {
			matching = append(matching, folder.Join(entry.Name()))
		}
	}
	return matching, nil
}

// Folders returns those under top that match as for [path.Match], less the hidden ones.
func Folders(top tree.Path, pattern string, report Report) (folders []tree.Path, err error) {
	base, _ := doublestar.SplitPattern(pattern)
	parts := strings.Split(pattern, "/")
	_, err = walkFrom(top.Join(base), func(folder tree.Path) bool {
		name := folder.From(top)
		depth := min(strings.Count(name, "/")+1, len(parts))
		matches, _ := path.Match(strings.Join(parts[:depth], "/"), name)
		if !matches || strings.Contains("/"+name, "/.") {
			return false
		}
		if depth == len(parts) {
			folders = append(folders, folder)
		}
		return depth < len(parts)
	}, report)
	return folders, err
}

// Files returns those that match the name of pattern, in which only ** matches a slash.
func Files(pattern tree.Path, report Report) ([]tree.Path, error) {
	if err := Check(pattern.Name); err != nil {
		return nil, err
	}
	files, err := walkFrom(baseOf(pattern), func(folder tree.Path) bool { return mayHold(pattern.Name, folder.Name) }, report)
	return slices.DeleteFunc(files, func(file tree.Path) bool { return !doublestar.MatchUnvalidated(pattern.Name, file.Name) }), err
}

// Pathspec returns those of [Files], and those that git ls-files would list. Argo CD can be set to use either.
func Pathspec(pattern tree.Path, report Report) ([]tree.Path, error) {
	if err := Check(pattern.Name); err != nil {
		return nil, err
	}
	ifItMatters := func(folder site.Origin, err error) {
		// git ls-files lists nothing in a submodule.
		if !errors.Is(err, mirror.ErrSubmodule) || folder.Path == pattern || mayHold(pattern.Name, folder.Path.Name) {
			report(folder, err)
		}
	}
	if !Has(pattern.Name) && !strings.Contains(pattern.Name, "{") {
		return walkFrom(pattern, AnyFolder, ifItMatters)
	}
	files, err := walkFrom(baseOf(pattern), AnyFolder, ifItMatters)
	return slices.DeleteFunc(files, func(file tree.Path) bool {
		return !Match(pattern.Name, file.Name) && !doublestar.MatchUnvalidated(pattern.Name, file.Name)
	}), err
}

// baseOf returns the folder before a pattern's first wildcard.
func baseOf(pattern tree.Path) tree.Path {
	base, _ := doublestar.SplitPattern(pattern.Name)
	return pattern.Tree.Root().Join(base)
}
