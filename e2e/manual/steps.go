package manual

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Step is one thing that a page tells its reader to do: save a file, or run a command.
type Step struct {
	Place   string
	Heading string

	File    string
	Content string

	Command string
	Output  []string // the lines that the page shows, in which … is any text
}

// Steps returns what a page tells its reader to do, in order. That is to save each block of
// YAML, as the file that its first line names, and to run the commands in its console blocks.
func Steps(t testing.TB, page string) (steps []Step) {
	t.Helper()
	for _, block := range read(t, page).Blocks {
		step := Step{Place: block.Place, Heading: block.Heading}
		switch block.Language {
		case "yaml":
			comment, _, _ := strings.Cut(block.Text, "\n")
			step.File = strings.TrimPrefix(comment, "# ")
			step.Content = block.Text
			steps = append(steps, step)
		case "console":
			for _, typed := range strings.Split("\n"+block.Text, "\n$ ")[1:] {
				lines := linesOf(typed)
				step.Command = lines[0]
				step.Output = lines[1:]
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// Fails reports whether the page shows the command failing, which Atoll says last and after its name.
func (s Step) Fails() bool {
	return len(s.Output) > 0 && strings.HasPrefix(s.Output[len(s.Output)-1], "atoll: ")
}

// Shows reports whether output is what the page shows, where a line of only … stands for any others.
// The order does not count, since work goes on side by side.
func (s Step) Shows(output string) bool {
	left := linesOf(output)
	for _, shown := range s.Output {
		if shown == "…" {
			continue
		}
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*") + "$")
		i := slices.IndexFunc(left, pattern.MatchString)
		if i < 0 {
			return false
		}
		left = slices.Delete(left, i, i+1)
	}
	return len(left) == 0 || slices.Contains(s.Output, "…")
}

// linesOf leaves out the empty ones.
func linesOf(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
