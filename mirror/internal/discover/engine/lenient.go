package engine

import (
	"slices"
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
	t.excused = false
	for {
		text, err := output(t.set.Lookup(name), scope)
		if err == nil {
			return File{Name: name, Text: text, Incomplete: t.excused}
		}
		t.excused = true
		pipe := t.failedPipe(err)
		if pipe == nil || skipped[pipe] != nil || len(skipped) == maxSkipped {
			return File{Name: name, Text: text, Incomplete: true, Err: err}
		}
		skipped[pipe] = pipe.Cmds
		pipe.Cmds = nothing
	}
}

// failedPipe returns the innermost pipeline of the chart's own files that err came from, or nil.
func (t *Templates) failedPipe(err error) *parse.PipeNode {
	for _, position := range slices.Backward(Positions(err)) {
		source, known := t.sources[position.File]
		if known {
			return t.pipeAt(position.File, parse.Pos(position.Offset(source.text)))
		}
	}
	return nil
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
		case *parse.IfNode:
			pipes = append(pipes, pipesOfBranch(node.BranchNode)...)
		case *parse.WithNode:
			pipes = append(pipes, pipesOfBranch(node.BranchNode)...)
		case *parse.RangeNode:
			pipes = append(pipes, pipesOfBranch(node.BranchNode)...)
		case *parse.TemplateNode:
			if node.Pipe != nil {
				pipes = append(pipes, node.Pipe)
			}
		}
	}
	return pipes
}

func pipesOfBranch(branch parse.BranchNode) []*parse.PipeNode {
	return slices.Concat([]*parse.PipeNode{branch.Pipe}, pipesIn(branch.List), pipesIn(branch.ElseList))
}
