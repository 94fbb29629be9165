// Package manual reads the project's Markdown pages, so that tests can check their examples.
package manual

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/atoll/atoll/e2e/harness"
)

// Page is one file of the manual.
type Page struct {
	// Name is its path in the repository.
	Name string

	// Anchors are those that GitHub gives its headings.
	Anchors []string

	// Blocks are fenced, Spans stand in a line, and a Link's text is where it leads.
	Blocks, Spans, Links []Excerpt
}

// Excerpt is a piece of a page.
type Excerpt struct {
	Place    string // FILE:LINE
	Heading  string // that a block stands under
	Language string // of a block
	Text     string
}

// Pages returns the Markdown files at the top of the repository and in docs.
func Pages(t testing.TB) (pages []Page) {
	t.Helper()
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		files, _ := filepath.Glob(filepath.Join(harness.Root(), pattern))
		if len(files) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, file := range files {
			pages = append(pages, read(t, filepath.Join(filepath.Dir(pattern), filepath.Base(file))))
		}
	}
	return pages
}

// Blocks returns the fenced blocks of all pages.
func Blocks(t testing.TB) (blocks []Excerpt) {
	t.Helper()
	for _, page := range Pages(t) {
		blocks = append(blocks, page.Blocks...)
	}
	return blocks
}

// Example returns the first block in a language under a heading of a page in docs, as in "kind.md#Older nodes".
func Example(t testing.TB, section, language string) string {
	t.Helper()
	name, heading, _ := strings.Cut(section, "#")
	for _, block := range read(t, filepath.Join("docs", name)).Blocks {
		if block.Heading == heading && block.Language == language {
			return block.Text
		}
	}
	t.Fatalf("%s has no %s example", section, language)
	return ""
}

func read(t testing.TB, name string) Page {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(harness.Root(), name))
	if err != nil {
		t.Fatal(err)
	}
	return parse(name, source)
}

func parse(name string, source []byte) Page {
	page := Page{Name: name}
	var heading string
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if !entering {
			return ast.WalkContinue, nil
		}
		place := fmt.Sprintf("%s:%d", name, 1+bytes.Count(source[:max(0, node.Pos())], []byte("\n")))
		switch node := node.(type) {
		case *ast.Heading:
			heading = plain(node, source)
			page.Anchors = append(page.Anchors, anchor(heading))
		case *ast.FencedCodeBlock:
			page.Blocks = append(page.Blocks, Excerpt{
				Place:    place,
				Heading:  heading,
				Language: string(node.Language(source)),
				Text:     string(node.Lines().Value(source)),
			})
		case *ast.CodeSpan:
			page.Spans = append(page.Spans, Excerpt{Place: place, Text: plain(node, source)})
		case *ast.Link:
			page.Links = append(page.Links, Excerpt{Place: place, Text: string(node.Destination)})
		case *ast.Image:
			page.Links = append(page.Links, Excerpt{Place: place, Text: string(node.Destination)})
		}
		return ast.WalkContinue, nil
	})
	return page
}

// plain returns a node's text with no markup.
func plain(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var all strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(plain(child, source))
	}
	return all.String()
}

func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', r == '_', unicode.IsLetter(r), unicode.IsDigit(r):
			return unicode.ToLower(r)
		default:
			return -1
		}
	}, heading)
}
