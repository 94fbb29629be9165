package manual

import (
	"path"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// Call is one use of a program in the manual.
type Call struct {
	Place string
	Args  []string

	// Whole is set for an example in a block. A mention in a sentence may leave out arguments.
	Whole bool
}

// Calls returns each use of a program in shell blocks and in spans of code.
// A block that Bash could not parse fails the test.
func Calls(t testing.TB, program string) (calls []Call) {
	t.Helper()
	for _, page := range Pages(t) {
		for _, block := range page.Blocks {
			found, err := callsIn(script(block), program)
			if err != nil {
				t.Errorf("%s: %v", block.Place, err)
			}
			for _, args := range found {
				calls = append(calls, Call{Place: block.Place, Args: args, Whole: true})
			}
		}
		for _, span := range page.Spans {
			found, _ := callsIn(strings.NewReplacer("[", "", "]", "", "\n", " ").Replace(span.Text), program) // most are no shell
			for _, args := range found {
				calls = append(calls, Call{Place: span.Place, Args: args})
			}
		}
	}
	if len(calls) == 0 {
		t.Fatalf("the manual never runs %s", program)
	}
	return calls
}

// script returns the commands in a block.
func script(block Excerpt) string {
	var commands strings.Builder
	for line := range strings.Lines(block.Text) {
		if command, typed := strings.CutPrefix(line, "$ "); block.Language == "sh" || block.Language == "console" && typed {
			commands.WriteString(command)
		}
	}
	return commands.String()
}

func callsIn(script, program string) (calls [][]string, err error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	syntax.Walk(file, func(node syntax.Node) bool {
		if call, ok := node.(*syntax.CallExpr); ok {
			words := ownCommand(call.Args)
			if len(words) > 1 && path.Base(words[0]) == program {
				calls = append(calls, words[1:])
			}
		}
		return true
	})
	return calls, nil
}

// ownCommand returns a command's words, less those of a program that only runs it.
func ownCommand(call []*syntax.Word) (words []string) {
	settings := &expand.Config{
		Env:       expand.FuncEnviron(func(name string) string { return name }),
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return "PIPE", nil },
	}
	for _, word := range call {
		text, err := expand.Literal(settings, word)
		if err != nil {
			text = "OUTPUT" // of a command
		}
		words = append(words, text)
	}
	switch joined := strings.Join(words, " "); {
	case slices.Contains(words, "--") && (words[0] == "runuser" || words[0] == "kubectl"):
		return words[slices.Index(words, "--")+1:]
	case strings.HasPrefix(joined, "docker exec "), strings.HasPrefix(joined, "sudo -u "):
		return words[3:]
	case strings.HasPrefix(joined, "sudo "):
		return words[1:]
	default:
		return words
	}
}
