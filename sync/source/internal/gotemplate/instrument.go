package gotemplate

import (
	"fmt"
	"slices"
	"text/template"
	"text/template/parse"
)

// The functions that instrument adds calls of.
const (
	spendFunction = "_spend"
	printFunction = "_print"
)

// callFactor makes a template that calls itself run out of budget before it runs out of stack.
const callFactor = 32

func (e *Engine) spend(cost int) (string, error) { return "", e.budget.Spend(cost) }

func (e *Engine) beforePrint(value any) (any, error) { return value, e.budget.SpendOn(value) }

// instrument changes t so that each call of a template, each turn of a loop and each printed value is counted. It
// returns the size of t.
func instrument(t *template.Template) (size int) {
	var m costCounter
	costs := map[*parse.ListNode]int{}
	for _, defined := range t.Templates() {
		costs[defined.Root] = m.list(defined.Root)
	}
	for root, cost := range costs {
		size += cost
		if m.calls {
			charge(root, cost*callFactor)
		}
	}
	return size
}

type costCounter struct {
	// calls is set once a call of a template has been seen.
	calls bool
}

// list returns the cost of running one once.
func (m *costCounter) list(list *parse.ListNode) (cost int) {
	if list == nil {
		return 0
	}
	for _, node := range list.Nodes {
		cost += stepCost + m.node(node)
	}
	return cost
}

func (m *costCounter) node(node parse.Node) (cost int) {
	switch node := node.(type) {
	case *parse.ActionNode:
		cost = len(node.Pipe.String())
		if len(node.Pipe.Decl) == 0 {
			node.Pipe.Cmds = append(node.Pipe.Cmds, command(printFunction))
		}
	case *parse.IfNode:
		cost = m.branch(&node.BranchNode)
	case *parse.WithNode:
		cost = m.branch(&node.BranchNode)
	case *parse.RangeNode:
		cost = m.branch(&node.BranchNode)
		charge(node.List, cost)
	case *parse.TemplateNode:
		cost = len(node.String())
		m.calls = true
	}
	return cost
}

func (m *costCounter) branch(branch *parse.BranchNode) int {
	return stepCost + len(branch.Pipe.String()) + m.list(branch.List) + m.list(branch.ElseList)
}

func charge(list *parse.ListNode, cost int) {
	amount := &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(cost), Text: fmt.Sprint(cost)}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{command(spendFunction, amount)}}
	list.Nodes = slices.Insert(list.Nodes, 0, parse.Node(&parse.ActionNode{NodeType: parse.NodeAction, Pipe: pipe}))
}

func command(function string, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Args: append([]parse.Node{parse.NewIdentifier(function)}, args...)}
}
