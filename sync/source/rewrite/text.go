package rewrite

import (
	"cmp"
	"errors"
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config/yamledit"
)

const (
	// maxExpanded bounds a file with its aliases written out.
	maxExpanded = 2 * maxFileSize
	// maxDepth bounds patches inside patches.
	maxDepth = 4
)

var (
	errEntangled = errors.New("a URL cannot be changed without changing something else; write it out as a plain value of its own, with no anchor or tag")
	errAliases   = fmt.Errorf("its aliases expand past the limit of %d MiB", maxExpanded>>20)
)

// text is YAML: a file's, or that in one of its values, such as a patch.
type text struct {
	file *file
	doc  *yamledit.Document
	// holder is the value that it stands in. It is zero for a file's.
	holder value

	changes map[*yaml.Node]string
	inner   map[*yaml.Node]*text
}

func parseText(f *file, data []byte, masks []yamledit.Mask) (*text, error) {
	var first error
	for _, mask := range masks {
		doc, err := yamledit.ParseAll(data, mask)
		if err != nil {
			first = cmp.Or(first, err)
			continue
		}
		if yamledit.ExpandedSize(doc.Root, maxExpanded) > maxExpanded {
			return nil, errAliases
		}
		return &text{file: f, doc: doc, changes: map[*yaml.Node]string{}, inner: map[*yaml.Node]*text{}}, nil
	}
	return nil, first
}

// rewritten returns the text with its changes, or nil if it has none.
func (t *text) rewritten() ([]byte, error) {
	for node, inner := range t.inner {
		content, err := inner.rewritten()
		if err != nil {
			return nil, err
		}
		if content != nil {
			t.changes[node] = string(content)
		}
	}
	if len(t.changes) == 0 {
		return nil, nil
	}
	content, ok := t.doc.Replace(t.changes)
	if !ok {
		return nil, errEntangled
	}
	return content, nil
}

func (t *text) documents() []value { return value{t, t.doc.Root}.items() }

func (t *text) depth() int {
	if t.holder.in == nil {
		return 0
	}
	return 1 + t.holder.in.depth()
}
