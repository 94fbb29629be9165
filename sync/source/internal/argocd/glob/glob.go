// Package glob finds files and folders by the kinds of pattern that Argo CD has.
package glob

import (
	"errors"
	"io/fs"
	"math"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

const (
	maxLength = 4096
	// maxAlternatives bounds the ways through a pattern's braces, each of which a match may try.
	maxAlternatives = 10_000
)

// Has reports whether a path is a pattern.
func Has(name string) bool { return strings.ContainsAny(name, "*?[") }

// Check refuses a pattern that would take too long to match.
func Check(pattern string) error {
	groups := float64(strings.Count(pattern, "{"))
	commas := float64(strings.Count(pattern, ","))
	// The product is largest if all groups have as many commas.
	if len(pattern) > maxLength || math.Pow(commas/max(groups, 1)+1, groups) > maxAlternatives {
		return problem.New("", "a pattern passes the limit of %d bytes or %d alternatives", maxLength, maxAlternatives).Fix("write a simpler one")
	}
	return nil
}

// Match reports whether name fits a pattern in which * also matches a slash. A malformed pattern matches nothing.
func Match(pattern, name string) bool {
	hideSlashes := func(text string) string { return strings.ReplaceAll(text, "/", "\x00") }
	matches, _ := doublestar.Match(hideSlashes(pattern), hideSlashes(name))
	return matches
}

// Walk returns the files under dir, and the folders there that enter allows. It follows no symbolic link to a folder.
func Walk(dir tree.Path, enter func(tree.Path) bool) (files, folders []tree.Path, err error) {
	err = fs.WalkDir(dir.Tree, dir.Name, func(name string, entry fs.DirEntry, err error) error {
		found := tree.Path{Tree: dir.Tree, Name: name}
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			if entry.Type().IsRegular() || !found.IsDir() {
				files = append(files, found)
			}
		case found == dir:
		case entry.Name() != ".git" && enter(found):
			folders = append(folders, found)
		default:
			return fs.SkipDir
		}
		return nil
	})
	return files, folders, err
}

// walkFrom is Walk for a folder that need not be there.
func walkFrom(dir tree.Path, enter func(tree.Path) bool) (files, folders []tree.Path, err error) {
	files, folders, err = Walk(dir, enter)
	if errors.Is(err, fs.ErrNotExist) {
		return files, folders, nil
	}
	return files, folders, err
}

// Relative returns the name of a path from a folder that it lies in.
func Relative(dir, inside tree.Path) string { return strings.TrimPrefix(inside.Name, dir.Name+"/") }

// Folders returns the names from top of those that match as for [path.Match], less the hidden ones.
func Folders(top tree.Path, pattern string) (names []string, err error) {
	base, _ := doublestar.SplitPattern(pattern)
	parts := strings.Split(pattern, "/")
	_, folders, err := walkFrom(top.Join(base), func(folder tree.Path) bool {
		name := Relative(top, folder)
		depth := min(strings.Count(name, "/")+1, len(parts))
		matches, _ := path.Match(strings.Join(parts[:depth], "/"), name)
		return matches && !strings.Contains("/"+name, "/.")
	})
	for _, folder := range folders {
		if name := Relative(top, folder); strings.Count(name, "/")+1 == len(parts) {
			names = append(names, name)
		}
	}
	return names, err
}

// Files returns those that match the name of pattern, in which only ** matches a slash.
func Files(pattern tree.Path) ([]tree.Path, error) {
	return filesMatching(pattern, func(name string) bool { return doublestar.MatchUnvalidated(pattern.Name, name) })
}

// Pathspec returns those of [Files], and those that git ls-files would list. Argo CD can be set to use either.
func Pathspec(pattern tree.Path) ([]tree.Path, error) {
	if !Has(pattern.Name) && !strings.Contains(pattern.Name, "{") {
		files, _, err := walkFrom(pattern, anyFolder)
		return files, err
	}
	return filesMatching(pattern, func(name string) bool {
		return Match(pattern.Name, name) || doublestar.MatchUnvalidated(pattern.Name, name)
	})
}

func anyFolder(tree.Path) bool { return true }

func filesMatching(pattern tree.Path, matches func(name string) bool) (matching []tree.Path, err error) {
	if err := Check(pattern.Name); err != nil {
		return nil, err
	}
	base, _ := doublestar.SplitPattern(pattern.Name)
	files, _, err := walkFrom(pattern.Tree.Root().Join(base), anyFolder)
	for _, file := range files {
		if matches(file.Name) {
			matching = append(matching, file)
		}
	}
	return matching, err
}
