package engine

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"
)

// maxSkipped bounds the failing actions of one file, each of which costs another run of it.
const maxSkipped = 64

// nothing yields nil, which every kind of action takes.
var nothing = []*parse.CommandNode{{NodeType: parse.NodeCommand, Args: []parse.Node{parse.NewIdentifier("coalesce")}}}

// runLeniently runs a file again and again, each time without the action that failed,
// since text/template has no way to go on after an error.
func (t *Templates) runLeniently(name string, scope any) File {
	skipped := map[*parse.PipeNode][]*parse.CommandNode{}
	defer func() {
		for pipe, commands := range skipped {
			pipe.Cmds = commands
		}
	}()
	t.incomplete = false
	var first error
	for {
		text, err := output(t.set.Lookup(name), scope)
		if err == nil {
			return File{Name: name, Text: text, Incomplete: t.incomplete, Skipped: first}
		}
		t.effects.varies = true
		pipe, isAction := t.failedPipe(err)
		if pipe == nil || skipped[pipe] != nil || len(skipped) == maxSkipped {
			return File{Name: name, Text: text, Incomplete: true, Err: err}
		}
		skipped[pipe] = pipe.Cmds
		if t.input.Unknown != "" && isAction && !yieldsBlock.MatchString(pipe.String()) {
			pipe.Cmds = literal(t.input.Unknown)
			continue
		}
		pipe.Cmds = nothing
		t.incomplete = true
		first = cmp.Or(first, err)
	}
}

// yieldsBlock matches a pipeline that may stand for more than a single value.
var yieldsBlock = regexp.MustCompile(`\b(include|tpl|n?indent|(must)?[tT]o(Yaml|\w*Json)\w*|from(Yaml|Json)\w*|set|(must)?[mM]erge\w*)\b`)

func literal(text string) []*parse.CommandNode {
	node := &parse.StringNode{NodeType: parse.NodeString, Quoted: strconv.Quote(text), Text: text}
	return []*parse.CommandNode{{NodeType: parse.NodeCommand, Args: []parse.Node{node}}}
}

// failedPipe returns the innermost pipeline of the chart's own files that err came from, or nil.
// It is an action's if it decides no if, with, range or template.
func (t *Templates) failedPipe(err error) (pipe *parse.PipeNode, isAction bool) {
	for _, position := range slices.Backward(Positions(err)) {
		source, known := t.sources[position.File]
		if known {
			pipe = t.pipeAt(position.File, parse.Pos(position.Offset(source.text)))
			return pipe, pipe != nil && !keyword.MatchString(actionBefore(source.text, pipe.Pos))
		}
	}
	return nil, false
}

var keyword = regexp.MustCompile(`\b(if|with|range|template|block)\b`)

// actionBefore returns what an action has in front of its pipeline.
func actionBefore(text string, pipe parse.Pos) string {
	text = text[:min(int(pipe), len(text))]
	return text[max(strings.LastIndex(text, "{{"), 0):]
}

func (t *Templates) pipeAt(file string, offset parse.Pos) (last *parse.PipeNode) {
	for _, tmpl := range t.set.Templates() {
		if tmpl.Tree == nil || tmpl.ParseName != file {
			continue
		}
		for _, pipe := range pipesIn(tmpl.Root) {
			if pipe.Pos <= offset && (last == nil || pipe.Pos > last.Pos) {
				last = pipe
			}
		}
	}
	return last
}

// pipesIn returns the pipeline of every action, at any depth.
func pipesIn(list *parse.ListNode) (pipes []*parse.PipeNode) {
	if list == nil {
		return nil
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			pipes = append(pipes, node.Pipe)
		case *parse.TemplateNode:
			if node.Pipe != nil {
				pipes = append(pipes, node.Pipe)
			}
		}
		if branch := branchOf(node); branch != nil {
			pipes = slices.Concat(pipes, []*parse.PipeNode{branch.Pipe}, pipesIn(branch.List), pipesIn(branch.ElseList))
		}
	}
	return pipes
}

// branchOf returns what an if, a with and a range have in common, and nil for any other node.
func branchOf(node parse.Node) *parse.BranchNode {
	switch node := node.(type) {
	case *parse.IfNode:
		return &node.BranchNode
	case *parse.WithNode:
		return &node.BranchNode
	case *parse.RangeNode:
		return &node.BranchNode
	}
	return nil
}
