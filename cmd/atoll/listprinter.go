package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"

	"github.com/urfave/cli/v2"
)

// listPrinter is printResult for a Result whose first field is a list of Items too long to hold.
type listPrinter[Result, Item any] struct {
	c     *cli.Context
	field string // the list's name in JSON
	text  func(io.Writer, []Item)
	count int
}

// print writes more of the list: in text as a table of its own, and in JSON with an item a line.
func (p *listPrinter[Result, Item]) print(items []Item) error {
	if len(items) == 0 {
		return nil
	}
	if !p.c.Bool("json") {
		p.count += len(items)
		return printTable(p.c, items, p.text)
	}
	var out bytes.Buffer
	for _, item := range items {
		text, err := json.Marshal(item)
		if err != nil {
			return err
		}
		separator := ","
		if p.count == 0 {
			separator = p.opening()
		}
		fmt.Fprintf(&out, "%s\n%s", separator, text)
		p.count++
	}
	_, err := out.WriteTo(p.c.App.Writer)
	return err
}

func (p *listPrinter[Result, Item]) opening() string { return fmt.Sprintf("{%q:[", p.field) }

// end writes the other fields of rest, whose list is nil, or else has text sum up.
func (p *listPrinter[Result, Item]) end(rest Result, text func(count int)) error {
	if !p.c.Bool("json") {
		text(p.count)
		return nil
	}
	fields, err := json.Marshal(rest)
	if err != nil {
		return err
	}
	fields = bytes.TrimPrefix(fields, fmt.Appendf(nil, "{%q:null", p.field))
	before := "\n"
	if p.count == 0 {
		before = p.opening()
	}
	_, err = fmt.Fprintf(p.c.App.Writer, "%s]%s\n", before, fields)
	return err
}
