package engine

import (
	"slices"
	"strings"
	"text/template/parse"
)

// A chart is run for several clusters and revisions, which few of its files can tell apart.
// The others run once for each [Input.Basis].

// effects is what the file that is running has done, besides writing its output.
type effects struct {
	// varies means that it may do something else for another cluster or revision, or in a lenient run.
	varies bool
	// mutates means that it has changed a mapping or a list, which later files may read.
	mutates bool
}

// hasChart is false for a lone snippet. That may run in many goroutines, and so must note no effects.
func (t *Templates) hasChart() bool { return t.root != nil }

// noteRun is told of each named template that is about to run.
func (t *Templates) noteRun(name string) {
	t.effects.varies = t.effects.varies || t.templateVaries(name)
}

func (t *Templates) templateVaries(name string) bool {
	tmpl := t.set.Lookup(name)
	if tmpl == nil || tmpl.Tree == nil {
		return false
	}
	varies, known := t.varying[tmpl.Tree]
	if !known {
		t.varying[tmpl.Tree] = true // for one that calls itself
		varies = t.varies(tmpl.Root)
		t.varying[tmpl.Tree] = varies
	}
	return varies
}

// varies reports whether a node may read the revision or the API versions. What include and
// tpl run is noted as it runs, and so are the reads that [Templates.watchIndirectReads] sees.
func (t *Templates) varies(node parse.Node) bool {
	switch node := node.(type) {
	case *parse.ListNode:
		return node != nil && slices.ContainsFunc(node.Nodes, t.varies)
	case *parse.ActionNode:
		return t.varies(node.Pipe)
	case *parse.TemplateNode:
		return t.varies(node.Pipe) || t.templateVaries(node.Name)
	case *parse.PipeNode:
		return node != nil && t.commandsVary(node.Cmds)
	case *parse.FieldNode:
		return fieldsVary(node.Ident)
	case *parse.VariableNode:
		return fieldsVary(node.Ident)
	case *parse.ChainNode:
		return fieldsVary(node.Field) || t.varies(node.Node)
	case *parse.StringNode: // a key for index or get, or a path that a helper splits
		return fieldsVary(strings.Split(node.Text, "."))
	}
	branch := branchOf(node)
	return branch != nil && (t.varies(branch.Pipe) || t.varies(branch.List) || t.varies(branch.ElseList))
}

func (t *Templates) commandsVary(commands []*parse.CommandNode) bool {
	for i, command := range commands {
		if slices.ContainsFunc(command.Args, t.varies) || hasComputedIndex(command, i > 0) {
			return true
		}
	}
	return false
}

// hasComputedIndex reports whether a command calls index with a key that is no literal. That function
// is built into text/template and not exported, so its keys cannot be watched.
func hasComputedIndex(command *parse.CommandNode, piped bool) bool {
	function, ok := command.Args[0].(*parse.IdentifierNode)
	if !ok || function.Ident != "index" {
		return false
	}
	keys := command.Args[min(2, len(command.Args)):]
	return piped || slices.ContainsFunc(keys, func(key parse.Node) bool {
		return key.Type() != parse.NodeString && key.Type() != parse.NodeNumber
	})
}

// fieldsVary reports whether a chain of fields leads to what varies, or ends at an object that holds it.
func fieldsVary(fields []string) bool {
	for i, field := range fields {
		switch field {
		case "APIVersions", "IsInstall", "IsUpgrade", "Revision":
			return true
		case "PathValue", "YAML": // methods of the root object
			return true
		case "Capabilities", "Release":
			if i == len(fields)-1 {
				return true
			}
		}
	}
	return false
}
