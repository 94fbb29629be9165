package problem_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/atoll/atoll/config/problem"
)

func absent() *problem.Error {
	return problem.New(problem.Absent, "not found: %w", io.EOF).About("image app").Fix("add it to %s", "skipImages")
}

func fields(p *problem.Error) [4]string {
	return [4]string{string(p.Kind), p.Subject, p.Text, p.Remedy}
}

func TestAProblemReadsSubjectTextAndRemedy(t *testing.T) {
	for want, p := range map[string]*problem.Error{
		"image app: not found: EOF; add it to skipImages": absent(),
		"not found: EOF; add it to skipImages":            absent().About(""),
		"image app: not found: EOF":                       absent().Fix(""),
	} {
		if p.Error() != want {
			t.Errorf("got %q, want %q", p, want)
		}
	}
}

func TestWrappingKeepsTheKindTheRemedyAndTheCause(t *testing.T) {
	const text, remedy = "image app: not found: EOF", "add it to skipImages"
	for name, tt := range map[string]struct {
		err  error
		want [4]string
	}{
		"as it is":          {absent(), [4]string{"absent", "image app", "not found: EOF", remedy}},
		"with no words":     {fmt.Errorf("%w", absent()), [4]string{"absent", "image app", "not found: EOF", remedy}},
		"with words before": {fmt.Errorf("chart web: %w", absent()), [4]string{"absent", "", "chart web: " + text, remedy}},
		"with words after":  {fmt.Errorf("%w (twice)", absent()), [4]string{"absent", "", text + "; " + remedy + " (twice)", ""}},
		"in a new problem":  {problem.New("", "chart web: %w", absent()), [4]string{"absent", "", "chart web: " + text, remedy}},
		"in another kind":   {problem.New(problem.Failed, "%w", absent()), [4]string{"failed", "", text, remedy}},
	} {
		p := problem.Of(tt.err)
		if fields(p) != tt.want || p.Error() != tt.err.Error() || problem.KindOf(tt.err) != p.Kind || !errors.Is(p, io.EOF) {
			t.Errorf("%s: got %q, want %q", name, fields(p), tt.want)
		}
	}
}

func TestAPlainErrorHasOnlyAText(t *testing.T) {
	p := problem.Of(io.EOF)
	if fields(p) != [4]string{"", "", "EOF", ""} || !errors.Is(p, io.EOF) || problem.KindOf(io.EOF) != "" || problem.KindOf(nil) != "" {
		t.Errorf("got %q", fields(p))
	}
	if errors.Is(p, problem.New("", "another")) {
		t.Error("two problems of no kind match")
	}
}

func TestAProblemIsNotChangedOnceMade(t *testing.T) {
	p := absent()
	derived := []*problem.Error{p.About("other"), p.Fix("other"), problem.New(problem.Failed, "%w", p), problem.Of(fmt.Errorf("other: %w", p))}
	if fields(p) != fields(absent()) {
		t.Errorf("making %q left it as %q", derived, fields(p))
	}
}

func TestAProblemSurvivesJSON(t *testing.T) {
	text, err := json.Marshal(absent())
	if want := `{"kind":"absent","subject":"image app","text":"not found: EOF","remedy":"add it to skipImages"}`; err != nil || string(text) != want {
		t.Fatalf("got %s (%v), want %s", text, err, want)
	}
	var back *problem.Error
	if err := json.Unmarshal(text, &back); err != nil || fields(back) != fields(absent()) {
		t.Fatalf("it came back as %v (%v)", back, err)
	}
	if !errors.Is(back, problem.New(problem.Absent, "another")) || errors.Is(back, problem.New(problem.Denied, "another")) {
		t.Error("it does not match by its kind")
	}
}

func TestAListSpellsOutFiveNames(t *testing.T) {
	for names, want := range map[string]string{"": "", "a": "a", "a b c d e": "a, b, c, d, e", "a b c d e f g": "a, b, c, d, e and 2 more"} {
		if got := problem.List(strings.Fields(names)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
