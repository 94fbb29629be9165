package dockerfile

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/moby/buildkit/frontend/dockerfile/instructions"
	"github.com/moby/buildkit/frontend/dockerfile/parser"
	"github.com/moby/buildkit/frontend/dockerfile/shell"

	"github.com/atoll/atoll/config/problem"
)

const maxStages = 1000

// Build is what a build is told besides its Dockerfile.
type Build struct {
	// Args are given as with --build-arg.
	Args map[string]string
	// Vars fill the ARGs that have no other value, and the automatic ones such as TARGETARCH.
	Vars map[string]string
	// Target is the stage to build, or "" for the last.
	Target string
	// Contexts are the names of those given with --build-context. Each stands in for a stage or an image.
	Contexts []string
}

// Image is one that a build pulls, or what keeps it from being known.
type Image struct {
	// Reference may have a placeholder in it: see site.Unknown.
	Reference string
	Line      int
	Err       error
}

// Images returns those of the stages that the target needs, and the frontend that the syntax line names.
func Images(text []byte, build Build) []Image {
	text = bytes.TrimPrefix(text, []byte("\uFEFF"))
	w := &walk{Build: build, seen: map[int]bool{}}
	w.addFrontend(text)
	if err := w.parse(text); err != nil {
		return append(w.images, Image{Line: lineOfError(err), Err: errInvalid})
	}
	target, err := w.target()
	if err != nil {
		return append(w.images, Image{Line: 1, Err: err})
	}
	w.visit(target)
	w.addTriggersForOthers(target)
	return w.images
}

// errInvalid stands in for BuildKit's errors, which quote the line.
var errInvalid = problem.New("", "this is not a valid instruction of a Dockerfile").Fix("see what docker build --check says of it")

func (w *walk) addFrontend(text []byte) {
	frontend, _, place, _ := parser.DetectSyntax(text)
	given, _, _ := strings.Cut(strings.TrimSpace(w.Args["BUILDKIT_SYNTAX"]), " ")
	frontend = cmp.Or(given, frontend)
	if frontend != "" && frontend != "dockerfile.v0" { // that one is built in
		w.addImage(frontend, lineOf(place))
	}
}

func (w *walk) parse(text []byte) error {
	parsed, err := parser.Parse(bytes.NewReader(text))
	if err != nil {
		return err
	}
	for _, instruction := range parsed.AST.Children {
		dropOtherFlags(instruction)
	}
	stages, declared, err := instructions.Parse(parsed.AST, nil)
	if err != nil {
		return err
	}
	w.stages = stages
	w.lexer = shell.NewLex(parsed.EscapeToken)
	return w.setArgs(declared)
}

// dropOtherFlags keeps a flag that only a newer frontend knows from failing the file.
func dropOtherFlags(instruction *parser.Node) {
	var kept []string
	for _, flag := range instruction.Flags {
		if strings.HasPrefix(flag, "--from=") || strings.HasPrefix(flag, "--mount=") {
			kept = append(kept, flag)
		}
	}
	instruction.Flags = kept
}

func (w *walk) target() (int, error) {
	switch {
	case len(w.stages) == 0:
		return 0, problem.New("", "the Dockerfile has no FROM").Fix("add one")
	case len(w.stages) > maxStages:
		return 0, problem.New("", "the Dockerfile passes the limit of %d stages", maxStages).Fix("split it")
	case w.Target == "":
		return len(w.stages) - 1, nil
	}
	index, ok := w.stageNamed(w.Target, len(w.stages))
	if !ok {
		return 0, errNoTarget(w.Target)
	}
	return index, nil
}

func lineOf(place []parser.Range) int {
	if len(place) == 0 {
		return 1
	}
	return max(place[0].Start.Line, 1)
}

func lineOfError(err error) int {
	located, ok := errors.AsType[*parser.LocationError](err)
	if !ok || len(located.Locations) == 0 {
		return 1
	}
	return lineOf(located.Locations[0])
}
