package compose

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"strings"

	"github.com/compose-spec/compose-go/v2/consts"
	"github.com/compose-spec/compose-go/v2/template"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// The limits of interpolation, whose library needs more than linear time, and in which a value could double with each line.
const (
	maxVariables = 200
	maxExpanded  = 1 << 20
)

var errTooLarge = problem.New("", "this passes the limit of %d variables in a value, or of %d MiB once they are expanded", maxVariables, maxExpanded>>20).
	Fix("shorten it")

// environment is what a file is read with.
type environment struct {
	// dir is where relative paths start. It may be zero.
	dir  tree.Path
	vars map[string]string
}

// environment returns that of a project in dir, where the source's vars stand for the shell's variables.
func (p *project) environment(dir tree.Path) environment {
	env := environment{dir: dir, vars: map[string]string{"PWD": "."}}
	if p.scope != nil {
		maps.Copy(env.vars, p.scope.Vars())
	}
	return p.withEnvFiles(env, defaultEnvFiles(dir))
}

var variable = regexp.MustCompile(`\$(?:\{(\w+)(:?[-+])?|(\w+))`)

// neededIn returns the variables that text uses without saying what holds if they are not set.
func neededIn(text string) map[string]bool {
	needed := map[string]bool{}
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		name := match[1] + match[3]
		before, seen := needed[name]
		needed[name] = match[2] == "" && (before || !seen)
	}
	return needed
}

// lookup gives a placeholder for a needed variable, where Compose would take "" or fail.
func lookup(vars map[string]string, needed map[string]bool) func(string) (string, bool) {
	return func(name string) (string, bool) {
		value, set := vars[name]
		if !set && needed[name] {
			return site.Unknown(name), true
		}
		return value, set
	}
}

// expandedSize returns an upper bound, or an error if text passes a limit.
func expandedSize(text string, sizeOf func(name string) int) (int, error) {
	size := len(text)
	for _, match := range variable.FindAllStringSubmatch(text, -1) {
		size += sizeOf(match[1] + match[3])
	}
	if size > maxExpanded || strings.Count(text, "${") > maxVariables {
		return 0, errTooLarge
	}
	return size, nil
}

func (e environment) interpolate(text string) (string, error) {
	if _, err := expandedSize(text, func(name string) int { return len(e.vars[name]) }); err != nil {
		return "", err
	}
	result, err := template.Substitute(text, lookup(e.vars, neededIn(text)))
	if missing, ok := errors.AsType[*template.MissingRequiredError](err); ok {
		return site.Unknown(missing.Variable), nil
	}
	if err != nil { // its text quotes the value
		return "", problem.New("", `a "$" in this value begins no variable`).Fix(`write ${NAME}, or "$$" for the sign itself`)
	}
	return result, nil
}

// listedFiles returns those in COMPOSE_FILE.
func (e environment) listedFiles() (files []tree.Path) {
	separator := cmp.Or(e.vars[consts.ComposePathSeparator], ":")
	for name := range strings.SplitSeq(e.vars[consts.ComposeFilePath], separator) {
		if name != "" {
			files = append(files, e.dir.Resolve(name))
		}
	}
	return files
}

// path follows a name that a file spells. what is like "its context".
func (e environment) path(what, name string) (tree.Path, error) {
	switch {
	case site.IsUnknown(name):
		return tree.Path{}, errUnset(what, name)
	case e.dir.Tree == nil:
		return tree.Path{}, problem.New("", "%s is a path, and its source is no folder", what).Fix("add the project's folder to sources")
	}
	return e.dir.Resolve(name), nil
}
