package dockerfile

import (
	"slices"
	"strconv"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// walk goes from the target through the stages that it needs.
type walk struct {
	Build
	stages []instructions.Stage
	lexer  *shell.Lex
	args   args

	seen   map[int]bool
	images []Image
}

// source is what a COPY or a mount takes files from: a stage, a context or an image.
type source struct {
	name string
	line int
}

func (w *walk) visit(index int) {
	stage := w.stages[index]
	if w.seen[index] || w.isContext(stage.Name) {
		return
	}
	w.seen[index] = true
	w.visitBase(index)
	for _, command := range stage.Commands {
		for _, name := range sourcesOf(command) {
			w.visitSource(source{name: name, line: lineOf(command.Location())})
		}
	}
}

func (w *walk) visitBase(index int) {
	line := lineOf(w.stages[index].Location)
	name, err := w.baseName(index)
	if err != nil {
		w.images = append(w.images, Image{Line: line, Err: err})
		return
	}
	bases := w.basesNamed(name, index)
	if len(bases) == 0 {
		w.addImage(name, line)
	}
	for _, base := range bases {
		w.visit(base)
		for _, from := range triggersOf(w.stages[base]) {
			w.visitSource(from)
		}
	}
}

func (w *walk) basesNamed(name string, before int) []int {
	if site.IsUnknown(name) {
		return w.stagesByPlatform(name, before)
	}
	if index, ok := w.stageNamed(name, before); ok {
		return []int{index}
	}
	return nil
}

func (w *walk) visitSource(from source) {
	index, isStage := w.stageNamed(from.name, len(w.stages))
	number, notNumber := strconv.Atoi(from.name)
	switch {
	case isStage:
		w.visit(index)
	case strings.Contains(from.name, "$"):
		err := problem.New("", "BuildKit expands no variable in --from").
			Fix("name the image in a FROM of its own, and copy from that stage")
		w.images = append(w.images, Image{Line: from.line, Err: err})
	case notNumber != nil:
		w.addImage(from.name, from.line)
	case number >= 0 && number < len(w.stages):
		w.visit(number)
	default:
		w.images = append(w.images, Image{Line: from.line, Err: problem.New("", "the Dockerfile has no stage %d", number).
			Fix("correct --from")})
	}
}

// addTriggersForOthers adds what the target's ONBUILD pulls in a build on top of it. A bare name
// there is likely a stage of that other Dockerfile.
func (w *walk) addTriggersForOthers(target int) {
	for _, from := range triggersOf(w.stages[target]) {
		if strings.ContainsAny(from.name, "/:@") {
			w.visitSource(from)
		}
	}
}

func (w *walk) addImage(name string, line int) {
	if name != "scratch" && !w.isContext(name) {
		w.images = append(w.images, Image{Reference: name, Line: line})
	}
}

// stageNamed returns the last stage of a name before an index.
func (w *walk) stageNamed(name string, before int) (int, bool) {
	for i, stage := range slices.Backward(w.stages[:before]) {
		if stage.Name != "" && strings.EqualFold(stage.Name, name) {
			return i, true
		}
	}
	return 0, false
}

func (w *walk) isContext(name string) bool {
	return name != "" && slices.ContainsFunc(w.Contexts, func(context string) bool { return familiar(context) == familiar(name) })
}

// familiar returns the short form in which BuildKit compares an image with the contexts' names.
func familiar(name string) string {
	name = strings.TrimPrefix(name, "docker.io/")
	name = strings.TrimPrefix(name, "library/")
	return strings.TrimSuffix(name, ":latest")
}

func sourcesOf(command instructions.Command) (names []string) {
	switch command := command.(type) {
	case *instructions.CopyCommand:
		names = append(names, command.From)
	case *instructions.RunCommand:
		for _, mount := range instructions.GetMounts(command) {
			names = append(names, mount.From)
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// triggersOf returns the sources of a stage's ONBUILD instructions.
func triggersOf(stage instructions.Stage) (sources []source) {
	for _, command := range stage.Commands {
		trigger, ok := command.(*instructions.OnbuildCommand)
		if !ok {
			continue
		}
		for _, name := range sourcesOf(parseTrigger(trigger.Expression)) {
			sources = append(sources, source{name: name, line: lineOf(command.Location())})
		}
	}
	return sources
}

// parseTrigger returns nil for an instruction that would fail the build before it pulls anything.
func parseTrigger(expression string) instructions.Command {
	parsed, err := parser.Parse(strings.NewReader(expression))
	if err != nil || len(parsed.AST.Children) != 1 {
		return nil
	}
	dropOtherFlags(parsed.AST.Children[0])
	command, _ := instructions.ParseCommand(parsed.AST.Children[0])
	return command
}
