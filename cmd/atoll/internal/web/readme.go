package web

import (
	"bytes"
	"cmp"
	"html/template"
	"regexp"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/microcosm-cc/bluemonday"
	"github.com/opencontainers/go-digest"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	rawhtml "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const keptReadmes = 16

// readmes turns one README at a time into HTML, and keeps the last few by their archive's digest.
type readmes struct {
	mu   sync.Mutex
	kept *lru.Cache[digest.Digest, template.HTML]
}

func newReadmes() *readmes {
	kept, _ := lru.New[digest.Digest, template.HTML](keptReadmes) // the size is positive
	return &readmes{kept: kept}
}

func (r *readmes) html(archive digest.Digest, markdown string) template.HTML {
	r.mu.Lock()
	defer r.mu.Unlock()
	made, ok := r.kept.Get(archive)
	if !ok {
		made = safeHTML(markdown)
		r.kept.Add(archive, made)
	}
	return made
}

// sanitiser keeps text, its structure, and links to the web. It keeps nothing that loads,
// runs or styles, and none of the elements that a page puts around a README.
var sanitiser = sync.OnceValue(func() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements(strings.Fields(`h3 h4 h5 h6 p br hr blockquote pre code kbd em i strong b del sub sup
		ul ol li dl dt dd table thead tbody tr th td details summary`)...)
	p.AllowAttrs("align").Matching(bluemonday.CellAlign).OnElements("th", "td")
	p.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	p.AllowAttrs("href").Matching(regexp.MustCompile(`(?i)^(https?://|mailto:)`)).OnElements("a")
	return p.AllowURLSchemes("http", "https", "mailto").RequireNoFollowOnLinks(true).RequireNoReferrerOnLinks(true)
})

func safeHTML(markdown string) template.HTML {
	plain := template.HTML("<pre>" + template.HTMLEscapeString(markdown) + "</pre>")
	if !linesWithinLimits(markdown) {
		return plain
	}
	table := extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))
	// Raw HTML is let through, since the sanitiser decides on it.
	md := goldmark.New(goldmark.WithExtensions(table, extension.Strikethrough, extension.Linkify), goldmark.WithRendererOptions(rawhtml.WithUnsafe()),
		goldmark.WithParserOptions(parser.WithInlineParsers(util.Prioritized(new(markLimit), 0))))
	document := md.Parser().Parse(text.NewReader([]byte(markdown)))
	fitIntoPage(document)
	var raw bytes.Buffer
	if !linksWithinLimit(document) {
		return plain
	}
	if err := md.Renderer().Render(&raw, []byte(markdown), document); err != nil || raw.Len() > maxHTMLBytes {
		return plain
	}

	// The sanitiser does not close what is left open, which would take in the rest of the page.
	nodes, err := html.ParseFragment(sanitiser().SanitizeReader(&raw), &html.Node{Type: html.ElementNode, Data: "article", DataAtom: atom.Article})
	var balanced strings.Builder
	for _, node := range nodes {
		err = cmp.Or(err, html.Render(&balanced, node))
	}
	if err != nil || balanced.Len() > maxHTMLBytes {
		return plain
	}
	return template.HTML(balanced.String())
}

// fitIntoPage puts a README's headings below the page's, and each image's description in its place.
func fitIntoPage(parent ast.Node) {
	for node := parent.FirstChild(); node != nil; node = node.NextSibling() {
		fitIntoPage(node)
		switch n := node.(type) {
		case *ast.Heading:
			n.Level = min(n.Level+2, 6)
		case *ast.Image:
			description := ast.NewEmphasis(1)
			for n.HasChildren() {
				description.AppendChild(description, n.FirstChild())
			}
			parent.ReplaceChild(parent, n, description)
			node = description
		}
	}
}

// Markdown's cost can grow with the square of its size, to minutes for one README.
// These limits keep it in proportion. A README that passes one is shown as plain text, but for maxMarks.
const (
	maxLine      = 8 << 10
	maxNesting   = 200
	maxCells     = 200_000 // a table's short rows are filled up to its longest
	maxRun       = 5_000   // lines with no blank one between them
	maxLinkBytes = 512 << 10
	maxHTMLBytes = 2 << 20
	maxMarks     = 200
)

func linesWithinLimits(markdown string) bool {
	var run, columns, cells int
	for line := range strings.Lines(markdown) {
		run++
		columns = max(columns, strings.Count(line, "|"))
		if strings.Trim(line, " \r\n") == "" {
			run = 0
			columns = 0
		}
		cells += columns
		if len(line) > maxLine || nesting(line) > maxNesting || run > maxRun || cells > maxCells {
			return false
		}
	}
	return true
}

// nesting is at least the depth of the quotes and lists that a line opens.
func nesting(line string) int {
	lead := strings.TrimSuffix(line, strings.TrimLeft(line, "> \t-*+.)0123456789"))
	return strings.Count(lead, ">") + strings.Count(lead, " ") + strings.Count(lead, "\t")
}

// linksWithinLimit counts a link's address at each use, since one definition can serve any number.
func linksWithinLimit(document ast.Node) bool {
	size := 0
	_ = ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) { // this walker cannot fail
		if link, ok := node.(*ast.Link); ok && entering {
			size += len(link.Destination) + len(link.Title)
		}
		return ast.WalkContinue, nil
	})
	return size <= maxLinkBytes
}

// markLimit runs before the other inline parsers, each of which may search a whole
// paragraph for a mark's partner. It takes all but a paragraph's first marks as text.
type markLimit struct {
	paragraph ast.Node
	marks     int
}

func (*markLimit) Trigger() []byte { return []byte("*_~`<![]") }

func (l *markLimit) Parse(paragraph ast.Node, reader text.Reader, _ parser.Context) ast.Node {
	if paragraph != l.paragraph {
		l.paragraph = paragraph
		l.marks = 0
	}
	l.marks++
	if l.marks <= maxMarks {
		return nil
	}
	_, rest := reader.PeekLine()
	reader.Advance(1)
	return ast.NewTextSegment(rest.WithStop(rest.Start + 1))
}
