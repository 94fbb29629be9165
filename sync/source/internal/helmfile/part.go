package helmfile

import (
	"bytes"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// part is what helmfile renders at once: the text between two "---" lines.
type part struct {
	text []byte
	file site.Origin
	// offset is the number of lines before it.
	offset int
}

func split(src source) (parts []part) {
	var offset int
	for text := range bytes.SplitAfterSeq(src.text, []byte("\n---\n")) {
		parts = append(parts, part{text: bytes.TrimSuffix(text, []byte("---\n")), file: src.at, offset: offset})
		offset += bytes.Count(text, []byte("\n"))
	}
	return parts
}

// documents returns nodes that have the file's line numbers, and whose aliases are safe to follow.
func (p part) documents() ([]*yaml.Node, error) {
	documents, err := site.Documents(p.file.File, p.text)
	for _, document := range documents {
		walk(document, func(node *yaml.Node) { node.Line += p.offset })
	}
	if mistake, ok := errors.AsType[*config.Error](err); ok {
		mistake.Position.Line += p.offset
	}
	return documents, err
}

// walk follows no alias.
func walk(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		walk(child, visit)
	}
}

// parse returns a part's documents. Before helmfile 1.0 each file was a template, so one is taken for that if it is nothing else.
func (h *helmfile) parse(p part) []*yaml.Node {
	documents, err := p.documents()
	first := bytes.Index(p.text, []byte("{{"))
	isTemplate := first >= 0 && (strings.HasSuffix(p.file.File, ".gotmpl") || err != nil)
	if !isTemplate {
		if err != nil {
			h.fail(p.file, err)
		}
		return documents
	}
	at := p.file
	at.Line = p.offset + 1 + bytes.Count(p.text[:first], []byte("\n"))
	h.fail(at, errTemplated)
	masked := mask(p, h.context())
	h.hidesKeys = h.hidesKeys || masked.hidesKeys
	documents, err = masked.documents()
	if err != nil {
		masked.text = withoutValues(masked.text)
		documents, _ = masked.documents() // it has been said that the file is not read in full
	}
	for _, document := range documents {
		masked.hideConditionalInItems(document)
	}
	return documents
}

// withoutValues puts spaces for what is under each indented "values:". Branches that are no YAML together are mostly there.
func withoutValues(text []byte) (kept []byte) {
	var column int // of the key whose lines are being blanked, or 0
	for line := range bytes.Lines(text) {
		content := bytes.TrimLeft(line, " ")
		indent := len(line) - len(content)
		isInside := indent > column || indent == column && bytes.HasPrefix(content, []byte("-"))
		content = bytes.TrimSpace(content)
		if len(content) == 0 || content[0] == '#' || column > 0 && isInside {
			kept = append(kept, filled(string(line), ' ')...)
			continue
		}
		column = 0
		if string(content) == "values:" {
			column = indent
		}
		kept = append(kept, line...)
	}
	return kept
}

// hideConditionalInItems calls hideConditional for each release or other item on its own, so that one which a
// template may leave out is still listed.
func (m masked) hideConditionalInItems(document *yaml.Node) {
	if document.Kind != yaml.MappingNode {
		return
	}
	for pair := range slices.Chunk(document.Content, 2) {
		for _, item := range pair[1].Content {
			m.hideConditional(item, m.blockOf(item))
		}
	}
}
