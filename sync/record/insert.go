package record

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config"
)

// Entries go in as lines of text, since an encoder would lay out the rest of the file anew.

const header = `# What clients pulled through Atoll and nothing else selected. Review it, and list it under sources.
# atoll record adds to this file, and keeps your edits.
`

// otherLineBreaks are those that YAML counts beside "\n", so that its line numbers would not be ours.
const otherLineBreaks = "\r\u0085\u2028\u2029"

var (
	formatLine = fmt.Sprintf("recording: %d", config.RecordingFormat)
	itemLine   = regexp.MustCompile(`^( *)-( |$)`)
	markerLine = regexp.MustCompile(`^(---|\.\.\.)(\s|$)`)

	errForm = errors.New("the document is no mapping of lists")
)

// document is a recording's lines, and the top node that they have.
type document struct {
	lines []string
	whole yaml.Node
	root  *yaml.Node
	// added holds what goes in before each line, counted from 0.
	added map[int][]string
}

// insert returns a recording with more entries, each where it sorts among those of its list.
func insert(text []byte, more Lists) ([]byte, error) {
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte(header)
	}
	d, err := unfolded(text, more)
	if err != nil {
		return nil, err
	}
	if d.keyIndex("recording") < 0 {
		d.add(d.top(), formatLine)
	}
	var missing []string
	for _, key := range keys {
		entries := *more.at(key)
		if i := d.keyIndex(key); i >= 0 {
			d.addTo(i, entries)
		} else if len(entries) > 0 {
			missing = append(missing, "", key+":")
			for _, e := range entries {
				missing = append(missing, "  "+e.line())
			}
		}
	}
	d.add(d.bottom(), missing...)
	return d.text(), nil
}

func parse(text []byte) (*document, error) {
	d := &document{
		lines: strings.Split(strings.TrimSuffix(string(text), "\n"), "\n"),
		root:  &yaml.Node{},
		added: map[int][]string{},
	}
	if bytes.ContainsAny(text, otherLineBreaks) {
		return nil, errForm
	}
	if err := yaml.Unmarshal(text, &d.whole); err != nil {
		return nil, err
	}
	if len(d.whole.Content) == 0 || d.whole.Content[0].Tag == "!!null" {
		return d, nil
	}
	d.root = d.whole.Content[0]
	if d.root.Kind != yaml.MappingNode {
		return nil, errForm
	}
	return d, nil
}

func (d *document) keyIndex(key string) int {
	for i := 0; i < len(d.root.Content); i += 2 {
		if d.root.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// top returns the line before which the first key goes.
func (d *document) top() int {
	if len(d.root.Content) == 0 {
		return len(d.lines)
	}
	return d.root.Content[0].Line - 1
}

// bottom returns the line before which the document ends.
func (d *document) bottom() int {
	for line := d.top(); line < len(d.lines); line++ {
		if markerLine.MatchString(d.lines[line]) {
			return line
		}
	}
	return len(d.lines)
}

// endOf returns the line before which the value ends whose key is the root's node i.
func (d *document) endOf(i int) int {
	if i+2 < len(d.root.Content) {
		return d.root.Content[i+2].Line - 1
	}
	return d.bottom()
}

func (d *document) add(before int, lines ...string) {
	d.added[before] = append(d.added[before], lines...)
}

// addTo adds sorted entries to the list whose key is the root's node i.
func (d *document) addTo(i int, entries []Entry) {
	items := d.root.Content[i+1].Content
	indent := "  "
	if len(items) > 0 {
		_, indent = d.dashOf(items[0])
	}
	end := d.endOf(i)
	for _, e := range entries {
		for len(items) > 0 && entryOf(items[0]).key() < e.key() {
			items = items[1:]
		}
		before := end
		if len(items) > 0 {
			before, _ = d.dashOf(items[0])
		}
		d.add(d.aboveComments(before, indent), indent+e.line())
	}
}

// dashOf returns the line on which an item begins.
func (d *document) dashOf(item *yaml.Node) (line int, indent string) {
	for line = min(item.Line, len(d.lines)) - 1; line > 0; line-- {
		if match := itemLine.FindStringSubmatch(d.lines[line]); match != nil {
			return line, match[1]
		}
	}
	return 0, ""
}

// aboveComments moves up past blank lines and the comments that belong to a line. One that is
// indented further belongs to the item before.
func (d *document) aboveComments(line int, indent string) int {
	for ; line > 0; line-- {
		above := d.lines[line-1]
		isIndented := strings.TrimSpace(above) != "" && strings.HasPrefix(above, indent+" ")
		if !isBlankOrComment(above) || isIndented {
			break
		}
	}
	return line
}

// entryOf returns as much of an item as says where it sorts.
func entryOf(item *yaml.Node) Entry {
	fields := map[string]string{}
	for pair := range slices.Chunk(item.Content, 2) {
		fields[pair[0].Value] = pair[len(pair)-1].Value
	}
	return Entry{
		Image:    item.Value,
		URL:      fields["url"],
		Repo:     fields["repo"],
		Name:     fields["name"],
		Versions: fields["versions"],
		Digest:   digest.Digest(fields["digest"]),
	}
}

func (d *document) text() []byte {
	var lines []string
	for i, line := range d.lines {
		lines = append(lines, d.added[i]...)
		lines = append(lines, line)
	}
	lines = append(lines, d.added[len(d.lines)]...)
	return []byte(strings.Join(lines, "\n") + "\n")
}
