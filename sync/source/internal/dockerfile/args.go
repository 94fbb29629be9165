package dockerfile

import (
	"cmp"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// maxWord bounds an ARG's value, which could double with each line.
const maxWord = 16 << 10

// platformArgs are set by the machine that builds: https://docs.docker.com/build/building/variables/#multi-platform-build-arguments
var platformArgs = []string{
	"BUILDPLATFORM", "BUILDOS", "BUILDOSVERSION", "BUILDARCH", "BUILDVARIANT",
	"TARGETPLATFORM", "TARGETOS", "TARGETOSVERSION", "TARGETARCH", "TARGETVARIANT",
}

// args are those before the first FROM. No others can reach a name: BuildKit refuses a variable in --from.
type args map[string]string

func (a args) Get(name string) (string, bool) {
	value, ok := a[name]
	return value, ok
}

func (a args) Keys() []string { return slices.Collect(maps.Keys(a)) }

func (w *walk) setArgs(declared []instructions.ArgCommand) error {
	w.args = args{"TARGETSTAGE": cmp.Or(w.Target, "default")}
	for _, name := range platformArgs {
		w.args[name] = site.Unknown(name)
		w.take(name, w.Vars)
		w.take(name, w.Args)
	}
	for _, command := range declared {
		for _, arg := range command.Args {
			if err := w.setArg(arg); err != nil {
				return parser.WithLocation(err, command.Location())
			}
		}
	}
	return nil
}

func (w *walk) take(name string, from map[string]string) {
	if value, ok := from[name]; ok {
		w.args[name] = value
	}
}

func (w *walk) setArg(arg instructions.KeyValuePairOptional) error {
	_, given := w.Args[arg.Key]
	_, set := w.args[arg.Key]
	switch {
	case given:
		w.take(arg.Key, w.Args)
	case arg.Value != nil:
		value, _, err := w.expand(*arg.Value)
		w.args[arg.Key] = value
		return err
	case !set:
		w.take(arg.Key, w.Vars)
	}
	return nil
}

var errTooLong = errors.New("too long")

func (w *walk) expand(word string) (value string, unset []string, err error) {
	if len(word) > maxWord {
		return "", nil, errTooLong
	}
	result, err := w.lexer.ProcessWordWithMatches(word, w.args)
	if len(result.Result) > maxWord {
		return "", nil, errTooLong
	}
	return result.Result, slices.Sorted(maps.Keys(result.Unmatched)), err
}

// baseName expands a FROM. An ARG with no value is empty there, which is a problem only if no name is left.
func (w *walk) baseName(index int) (string, error) {
	name, unset, err := w.expand(w.stages[index].BaseName)
	_, isStage := w.stageNamed(name, index)
	_, invalid := naming.ParseImageRepository(name)
	switch {
	case len(unset) > 0 && (err != nil || invalid != nil && !isStage):
		return "", problem.New("", "its FROM needs a value for %s", problem.List(unset)).
			Fix("declare it with ARG before the first FROM, and give it there, under the build's args or under the source's vars")
	case err != nil:
		return "", errInvalid
	}
	return name, nil
}

// stagesByPlatform returns all earlier stages that a name such as base-${TARGETARCH} may mean.
func (w *walk) stagesByPlatform(name string, before int) (indexes []int) {
	pattern := regexp.QuoteMeta(strings.ToLower(name))
	for _, arg := range platformArgs {
		pattern = strings.ReplaceAll(pattern, site.Unknown(arg), "[a-z0-9]*")
	}
	matcher, err := regexp.Compile("^" + pattern + "$")
	if err != nil {
		return nil
	}
	for i, stage := range w.stages[:before] {
		if stage.Name != "" && matcher.MatchString(stage.Name) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func errNoTarget(target string) error {
	if site.IsUnknown(target) {
		return problem.New("", "the build's target %s needs a variable that is not set", site.Readable(target)).
			Fix("give it under the source's vars")
	}
	return problem.New("", "the Dockerfile has no stage %s", target).Fix("correct the build's target")
}
