package gotemplate

import (
	"strings"
	"text/template/parse"
)

// instrument has the meter called at the start of each template and each turn of a loop, and for all that is printed.
func instrument(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		switch node := node.(type) {
		case *parse.ActionNode:
			if len(node.Pipe.Decl) == 0 {
				node.Pipe.Cmds = append(node.Pipe.Cmds, callMeter())
			}
		case *parse.IfNode:
			instrumentBranch(node.BranchNode)
		case *parse.WithNode:
			instrumentBranch(node.BranchNode)
		case *parse.RangeNode:
			instrumentBranch(node.BranchNode)
		}
	}
	// A text as long as the list makes a long body cost more than a short one.
	weight := &parse.StringNode{NodeType: parse.NodeString, Quoted: `""`, Text: strings.Repeat(" ", itemCost*len(list.Nodes))}
	step := &parse.IfNode{BranchNode: parse.BranchNode{NodeType: parse.NodeIf, List: &parse.ListNode{NodeType: parse.NodeList},
		Pipe: &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{callMeter(weight)}}}}
	list.Nodes = append([]parse.Node{step}, list.Nodes...)
}

func instrumentBranch(branch parse.BranchNode) {
	instrument(branch.List)
	instrument(branch.ElseList)
}

func callMeter(args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Args: append([]parse.Node{parse.NewIdentifier(meterName)}, args...)}
}
