package helmfile

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"regexp"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/glob"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// filesOf returns the files that a path or a glob names. ifMissing is a missingFileHandler.
func (h *helmfile) filesOf(e *entry, ifMissing string) []tree.Path {
	name := h.expand(h.context(), e.at, e.node.Value)
	if site.IsUnknown(name) {
		h.fail(e.at, errTemplated)
		return nil
	}
	files, err := h.glob(e.at, name)
	isExcused := errors.Is(err, fs.ErrNotExist) && cmp.Or(ifMissing, "Error") != "Error"
	if err != nil && !isExcused {
		h.fail(e.at, err)
	}
	return files
}

func (h *helmfile) glob(at site.Origin, name string) (files []tree.Path, err error) {
	pattern, err := h.locate(at, name)
	if err != nil {
		return nil, err
	}
	_, err = pattern.Stat()
	if err == nil {
		return []tree.Path{pattern}, nil
	}
	if !errors.Is(err, fs.ErrNotExist) && !glob.Has(pattern.Name) {
		return nil, err
	}
	files, failure := glob.Expand(pattern, h.fail)
	if len(files) == 0 {
		return nil, cmp.Or(failure, err)
	}
	return files, nil
}

// gitURL has the forms of go-getter and of the helm-git plugin: git::URL@PATH?ref=REF, with "//" for "@", or git+URL@PATH?ref=REF.
var gitURL = regexp.MustCompile(`^git(?:::|\+)((?:\w+://[^/]+/|[\w.-]+@[^:/]+:)[^?@]+?)(?:(?:@|//)([^?]*))?(?:\?(.*))?$`)

func isRemote(name string) bool { return strings.Contains(name, "://") || strings.Contains(name, "::") }

// locate follows a path or a Git URL.
func (h *helmfile) locate(at site.Origin, name string) (tree.Path, error) {
	match := gitURL.FindStringSubmatch(name)
	switch {
	case match != nil:
		return h.fetch(at, match[1], match[2], match[3])
	case isRemote(name):
		return tree.Path{}, problem.New("", "it names a URL that is no Git repository and no chart repository, which Atoll does not read").
			Fix("keep a copy in the repository")
	case h.dir.Tree == nil:
		return tree.Path{}, problem.New("", "it names the path %s, and its source is no folder", name).
			Fix("add its folder to sources, or have helmfile build print values with --embed-values")
	}
	return h.dir.Resolve(name), nil
}

func (h *helmfile) fetch(at site.Origin, repository, inside, rawQuery string) (tree.Path, error) {
	if h.scope == nil {
		return tree.Path{}, site.ErrRemote
	}
	query, _ := url.ParseQuery(rawQuery) // it returns what is valid
	top, err := h.scope.Git(at, mirror.GitRef{URL: repository, Name: query.Get("ref")})
	if err != nil {
		return tree.Path{}, err
	}
	return top.Join(strings.ReplaceAll(strings.TrimLeft(inside, "/"), "@", "/")), nil
}

// use notes a file of values, unless only the helmfiles are asked for.
func (h *helmfile) use(file tree.Path) {
	if h.scope != nil {
		file.Use()
	}
}
