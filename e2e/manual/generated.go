package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/atoll/atoll/e2e/harness"
)

// generatedMark ends the part of a page that is written by hand.
const generatedMark = "<!-- The rest is generated: make reference -->\n"

// ExpectGenerated checks that a page ends with text, or with -update makes it so.
func ExpectGenerated(t *testing.T, page, text string) {
	t.Helper()
	file := filepath.Join(harness.Root(), page)
	content, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	written, generated, found := strings.Cut(string(content), generatedMark)
	switch {
	case !found:
		t.Errorf("%s lacks the line %q", page, generatedMark)
	case generated == text:
	case !*harness.Update:
		t.Errorf("%s is out of date; run make reference", page)
	default:
		if err := os.WriteFile(file, []byte(written+generatedMark+text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Table returns rows as Markdown, after a blank line, or "" if there are none.
func Table(heading []string, rows [][]string) string {
	if len(rows) == 0 {
		return ""
	}
	table := "\n" + tableRow(heading) + strings.Repeat("| --- ", len(heading)) + "|\n"
	for _, row := range rows {
		table += tableRow(row)
	}
	return table
}

func tableRow(cells []string) string {
	row := "|"
	for _, cell := range cells {
		row += " " + strings.ReplaceAll(cell, "|", `\|`) + " |"
	}
	return row + "\n"
}

// literal matches what Markdown could take for emphasis or a link: text in quotes, and URLs.
var literal = regexp.MustCompile(`"[^"]*"|\w+(\(s\))?://([^\s,;)]*[^\s,;).])?`)

// Text returns plain text as Markdown.
func Text(plain string) string {
	return literal.ReplaceAllString(plain, "`$0`")
}
