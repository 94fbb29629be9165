package repoindex

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
)

var errOutline = fmt.Errorf("the index has more than %d MiB outside of its block lists, the limit for YAML in flow style; ask its owner to write it with helm repo index", maxPiece>>20)

// endsList matches a document's marker, and a key whose value is more than plain text. Any other
// line that is indented too little is of no use, or has strayed from a description.
var endsList = regexp.MustCompile(`^(---|\.\.\.|[?:])(\s|$)|:(\s+["'\[{|>&*!#].*)?$`)

// lineSplitter lifts the items out of the outermost block lists, by indentation alone, so that
// a syntax error stays inside its item. The outline that is left is small enough to parse whole.
type lineSplitter struct {
	outline

	line   int
	list   *listing // takes the item being gathered; nil between lists
	column int      // of that list's dashes
	start  int      // the item's first line
	item   []byte
}

func splitLines(r io.Reader) (*Index, error) {
	s := &lineSplitter{outline: outline{index: newIndex(), lifted: map[string]*listing{}}}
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
		if last {
			s.endItem()
		}
		if len(s.text) > maxPiece {
			return nil, errOutline
		}
		if err := s.index.checkParts(); err != nil {
			return nil, err
		}
		if last {
			return s.read()
		}
		midLine = tooLong
	}
}

func (s *lineSplitter) classify(line []byte) {
	s.line++
	column := len(line) - len(bytes.TrimLeft(line, " "))
	content := bytes.TrimRight(line[column:], " \t\r\n")
	switch {
	case len(content) == 0 || content[0] == '#' || content[0] == '\t':
	case s.list != nil && column > s.column:
	case content[0] == '-' && (len(content) == 1 || content[1] == ' ' || content[1] == '\t'):
		s.startItem(column)
	case endsList.Match(content):
		s.endItem()
		s.list = nil
	case s.list != nil:
		return
	}
	s.keep(line)
}

func (s *lineSplitter) keep(line []byte) {
	if s.list == nil {
		s.text = append(s.text, line...)
	} else if len(s.item) <= maxPiece {
		s.item = append(s.item, line...)
	}
}

func (s *lineSplitter) startItem(column int) {
	s.endItem()
	s.start = s.line
	if s.list == nil {
		word := fmt.Sprint("lifted", len(s.lifted))
		s.text = fmt.Appendf(s.text, "%*s- %s\n", column, "", word)
		s.list = &listing{}
		s.lifted[word] = s.list
		s.column = column
	}
}

func (s *lineSplitter) endItem() {
	if s.list == nil {
		return
	}
	p := s.index.store(yamlItem, s.item)
	p.line = s.start
	s.index.add(s.list, p)
	s.item = s.item[:0]
}
