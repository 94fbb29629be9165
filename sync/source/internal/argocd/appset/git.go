package appset

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/glob"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

type gitGenerator struct {
	RepoURL         string            `json:"repoURL"`
	Revision        string            `json:"revision"`
	Directories     []gitPattern      `json:"directories"`
	Files           []gitPattern      `json:"files"`
	PathParamPrefix string            `json:"pathParamPrefix"`
	Values          map[string]string `json:"values"`
}

type gitPattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

func (s *set) git(g *gitGenerator, at place) (rows []row, failure error) {
	if len(g.Directories)+len(g.Files) == 0 {
		return nil, problem.New("", "its git generator has neither directories nor files").Fix("add one of them")
	}
	err := cmp.Or(CheckReplaced("its Git repository", g.RepoURL), CheckReplaced("its Git revision", g.Revision))
	if err != nil {
		return nil, err
	}
	top, err := s.scope.Git(s.object.Origin, mirror.GitRef{URL: g.RepoURL, Name: g.Revision})
	if err != nil {
		return nil, err
	}
	if len(g.Directories) > 0 {
		rows, failure = s.directories(g, top)
	} else {
		rows, failure = s.files(g, top)
	}
	for _, r := range rows {
		if err := s.addValues(r.params, g.Values, at.outer); err != nil {
			return nil, err
		}
	}
	return rows, failure
}

// finder returns what a pattern matches under top.
type finder func(top tree.Path, pattern string, report glob.Report) ([]tree.Path, error)

func findFiles(top tree.Path, pattern string, report glob.Report) ([]tree.Path, error) {
	return glob.Pathspec(top.Join(pattern), report)
}

// selected returns the names that a pattern finds and none excludes, sorted.
func (s *set) selected(top tree.Path, patterns []gitPattern, find finder) ([]string, error) {
	excluded := map[string]bool{}
	for _, pattern := range patterns {
		err := cmp.Or(CheckReplaced("its generator's path", pattern.Path), site.CheckKnown("its generator's path", pattern.Path))
		if err != nil {
			return nil, err
		}
		report := s.scope.Unresolved
		if pattern.Exclude {
			report = func(site.Origin, error) {} // nothing was found there that could be excluded
		}
		matches, err := find(top, pattern.Path, report)
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			name := match.From(top)
			excluded[name] = excluded[name] || pattern.Exclude
		}
	}
	maps.DeleteFunc(excluded, func(_ string, isExcluded bool) bool { return isExcluded })
	return slices.Sorted(maps.Keys(excluded)), nil
}

func (s *set) directories(g *gitGenerator, top tree.Path) (rows []row, err error) {
	names, err := s.selected(top, g.Directories, glob.Folders)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		rows, err = s.appendRow(rows, row{params: s.pathParams(g.PathParamPrefix, name, "")})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// files goes on after a file that cannot be read.
func (s *set) files(g *gitGenerator, top tree.Path) (rows []row, failure error) {
	names, err := s.selected(top, g.Files, findFiles)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		entries, err := s.entriesOf(top.Join(name))
		if errors.Is(err, tree.ErrLimit) {
			return nil, err
		}
		failure = cmp.Or(failure, err)
		for _, entry := range entries {
			params := s.inSyntax(site.Clone(entry))
			maps.Copy(params, s.pathParams(g.PathParamPrefix, path.Dir(name), path.Base(name)))
			rows, err = s.appendRow(rows, row{params: params})
			if err != nil {
				return nil, err
			}
		}
	}
	return rows, failure
}

// entriesOf reads a file that has one mapping, a list of them, or nothing.
func (s *set) entriesOf(file tree.Path) ([]map[string]any, error) {
	if s.scope.Excuses(site.At(file, 0)) {
		return nil, nil
	}
	file.Use()
	text, err := file.Text()
	if err != nil {
		return nil, err
	}
	documents, err := config.ParseDocuments(file.String(), text)
	if len(documents) == 0 && err != nil {
		return nil, err
	}
	var value any
	if len(documents) > 0 {
		value, err = site.Value(documents[0], file.String())
	}
	if err != nil {
		return nil, err
	}
	if _, isList := value.([]any); !isList {
		value = []any{value}
	}
	var entries []map[string]any
	if site.Decode(value, &entries) != nil {
		return nil, problem.New("", `%s is neither "key: value" lines nor a list of such`, file).
			Fix("correct it, or exclude it from the generator")
	}
	return entries, nil
}

// pathParams describes a folder, and a file in it unless filename is "".
func (s *set) pathParams(prefix, folder, filename string) map[string]any {
	about := map[string]any{"basename": path.Base(folder), "basenameNormalized": normalize(path.Base(folder))}
	if filename != "" {
		about["filename"] = filename
		about["filenameNormalized"] = normalize(filename)
	}
	segments := strings.Split(folder, "/")
	if !s.GoTemplate {
		name := strings.TrimPrefix(prefix+".path", ".")
		params := s.inSyntax(map[string]any{name: about})
		params[name] = folder
		for i, segment := range segments {
			params[fmt.Sprintf("%s[%d]", name, i)] = segment
		}
		return params
	}
	about["path"] = folder
	about["segments"] = segments
	if prefix != "" {
		return map[string]any{prefix: map[string]any{"path": about}}
	}
	return map[string]any{"path": about}
}
