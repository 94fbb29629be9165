package repoindex

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

var errOutline = fmt.Errorf("the index has more than %d MiB outside of its block lists, the limit for YAML in flow style; ask its owner to write it with helm repo index", maxPiece>>20)

// endsList matches a document's marker, and a key whose value is more than plain text. Any other
// line that is indented too little is of no use, or has strayed from a description.
var endsList = regexp.MustCompile(`^(---|\.\.\.|[?:])(\s|$)|:(\s+["'\[{|>&*!#].*)?$`)

// otherBreaks end a line in YAML 1.1, so Helm writes a block scalar's indentation after them.
const otherBreaks = "\u2028\u2029"

// lineSplitter lifts the items out of the outermost block lists, by indentation alone, so that
// a syntax error stays inside its item. The outline that is left is small enough to parse whole.
type lineSplitter struct {
	index   *Index
	outline []byte
	lifted  map[string][]piece
	items   int // counts towards maxParts

	line   int32
	list   string // the word for the list that takes the item being gathered; "" between lists
	column int    // of that list's dashes
	start  int32  // the item's first line
	item   []byte
}

func splitLines(r io.Reader) (*Index, error) {
	s := &lineSplitter{index: newIndex(), lifted: map[string][]piece{}}
	lines := bufio.NewReaderSize(r, maxPiece)
	midLine := false
	for {
		line, err := lines.ReadSlice('\n')
		tooLong := errors.Is(err, bufio.ErrBufferFull)
		last := errors.Is(err, io.EOF)
		if err != nil && !tooLong && !last {
			return nil, err
		}
		if midLine {
			s.keep(line)
		} else {
			s.classify(line)
		}
		switch {
		case len(s.outline) > maxPiece:
			return nil, errOutline
		case s.items > maxParts:
			return nil, errTooMany
		case last:
			s.endItem()
			return s.index.readOutline(s.outline, s.lifted)
		}
		midLine = tooLong
	}
}

func (s *lineSplitter) classify(line []byte) {
	s.line++
	indented := bytes.TrimLeft(line, otherBreaks)
	column := len(indented) - len(bytes.TrimLeft(indented, " "))
	content := bytes.TrimRight(indented[column:], " \t\r\n")
	switch {
	case len(content) == 0 || content[0] == '#' || content[0] == '\t':
	case s.list != "" && column > s.column:
	case content[0] == '-' && (len(content) == 1 || content[1] == ' ' || content[1] == '\t'):
		s.startItem(column)
	case endsList.Match(content):
		s.endItem()
		s.list = ""
	case s.list != "":
		return
	}
	s.keep(line)
}

func (s *lineSplitter) keep(line []byte) {
	if s.list == "" {
		s.outline = append(s.outline, line...)
	} else if len(s.item) <= maxPiece {
		s.item = append(s.item, line...)
	}
}

func (s *lineSplitter) startItem(column int) {
	s.endItem()
	s.start = s.line
	if s.list == "" {
		s.list = fmt.Sprint("lifted", len(s.lifted))
		s.outline = fmt.Appendf(s.outline, "%*s- %s\n", column, "", s.list)
		s.column = column
	}
}

func (s *lineSplitter) endItem() {
	if s.list == "" {
		return
	}
	s.lifted[s.list] = append(s.lifted[s.list], s.index.store(s.item, s.start))
	s.items++
	s.item = s.item[:0]
}

// readOutline takes in the YAML that is parsed whole: a small index, or a large one less its
// entries. Those are in lifted, by the word that stands for them in text.
func (x *Index) readOutline(text []byte, lifted map[string][]piece) (*Index, error) {
	root, err := parseYAML(text, 1)
	if errors.Is(err, io.EOF) {
		return nil, errEmpty
	}
	if err != nil {
		return nil, fmt.Errorf("the file is not a chart repository's index, since %w; %s", err, checkURL)
	}
	var keys rootKeys
	err = eachPair(root, func(key string, charts *yaml.Node) error {
		if !keys.see(key) {
			return nil
		}
		return eachPair(charts, func(name string, value *yaml.Node) error { return x.addChart(name, value, lifted) })
	})
	return x, cmp.Or(err, keys.check())
}

func (x *Index) addChart(name string, value *yaml.Node, lifted map[string][]piece) error {
	list := follow(value)
	if list.Kind != yaml.SequenceNode && !isEmpty(list) {
		return x.add(name, piece{problem: errNoList})
	}
	for _, item := range list.Content {
		pieces, ok := lifted[item.Value]
		if !ok {
			pieces = []piece{x.storeNode(item, list != value)}
		}
		if err := x.add(name, pieces...); err != nil {
			return err
		}
	}
	return x.add(name) // it is listed even with no entry
}

// eachPair visits a mapping in order, repeated keys included. It takes null and []
// for an empty one.
func eachPair(node *yaml.Node, visit func(key string, value *yaml.Node) error) error {
	node = follow(node)
	if node.Kind != yaml.MappingNode && !isEmpty(node) {
		return ErrNoIndex
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if err := visit(follow(pair[0]).Value, pair[1]); err != nil {
			return err
		}
	}
	return nil
}

func isEmpty(node *yaml.Node) bool {
	return len(node.Content) == 0 && (node.Kind != yaml.ScalarNode || node.ShortTag() == "!!null")
}

func follow(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
