// Package gotemplate runs an ApplicationSet's Go templates, which may be a stranger's, within a budget.
package gotemplate

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/atoll/atoll/config/problem"
)

// Engine runs the templates of one set.
type Engine struct {
	budget    *Budget
	options   []string
	functions template.FuncMap
	parsed    map[string]*template.Template
}

var knownOptions = []string{"missingkey=default", "missingkey=invalid", "missingkey=zero", "missingkey=error"}

// New returns an engine with the options of text/template.
func New(budget *Budget, options []string) (*Engine, error) {
	for _, option := range options {
		if !slices.Contains(knownOptions, option) {
			return nil, problem.New("", "Go's templates have no option %q", option).Fix("correct goTemplateOptions")
		}
	}
	return &Engine{budget: budget, options: options, functions: template.FuncMap{}, parsed: map[string]*template.Template{}}, nil
}

var mutates = regexp.MustCompile(`\b(set|unset|merge|mergeOverwrite|mustMerge|mustMergeOverwrite)\b`)

// Execute returns the output of text, and leaves params as they are. Its error repeats no value.
func (e *Engine) Execute(text string, params map[string]any) (string, error) {
	t, err := e.parse(text)
	if err != nil {
		return "", explain(err)
	}
	if mutates.MatchString(text) {
		if err := e.budget.SpendOn(params); err != nil {
			return "", err
		}
		params = Clone(params)
	}
	out := output{budget: e.budget}
	if err := t.Execute(&out, params); err != nil {
		return "", explain(err)
	}
	return out.text.String(), nil
}

var word = regexp.MustCompile(`\w+`)

func (e *Engine) parse(text string) (*template.Template, error) {
	if err := e.budget.Spend(len(text)); err != nil {
		return nil, err
	}
	if t := e.parsed[text]; t != nil {
		return t, nil
	}
	if len(text) > maxValue {
		return nil, ErrLimit
	}
	// Copying all of Sprig into each template would take longer than running it.
	t, err := template.New("").Option(e.options...).Funcs(e.named(word.FindAllString(text, -1))).Parse(text)
	if err != nil {
		return nil, err
	}
	t.Funcs(template.FuncMap{spendFunction: e.spend, printFunction: e.beforePrint})
	for _, defined := range t.Templates() {
		size := meter(defined.Root)
		if len(t.Templates()) > 1 || strings.Contains(text, "template") {
			charge(defined.Root, size*callFactor)
		}
	}
	e.parsed[text] = t
	return t, nil
}

// The functions that meter adds calls of.
const (
	spendFunction = "_spend"
	printFunction = "_print"
)

// callFactor makes a template that calls itself run out of budget before it runs out of stack.
const callFactor = 32

func (e *Engine) spend(cost int) (string, error) { return "", e.budget.Spend(cost) }

func (e *Engine) beforePrint(value any) (any, error) { return value, e.budget.SpendOn(value) }

// meter makes each turn of a loop and each printed value cost, and returns the cost of running list once.
func meter(list *parse.ListNode) (cost int) {
	if list == nil {
		return 0
	}
	for _, node := range list.Nodes {
		cost += stepCost
		switch node := node.(type) {
		case *parse.ActionNode:
			cost += len(node.Pipe.String())
			if len(node.Pipe.Decl) == 0 {
				node.Pipe.Cmds = append(node.Pipe.Cmds, command(printFunction))
			}
		case *parse.IfNode:
			cost += meterBranch(&node.BranchNode)
		case *parse.WithNode:
			cost += meterBranch(&node.BranchNode)
		case *parse.RangeNode:
			turn := meterBranch(&node.BranchNode)
			charge(node.List, turn)
			cost += turn
		case *parse.TemplateNode:
			cost += len(node.String())
		}
	}
	return cost
}

func meterBranch(branch *parse.BranchNode) int {
	return stepCost + len(branch.Pipe.String()) + meter(branch.List) + meter(branch.ElseList)
}

func charge(list *parse.ListNode, cost int) {
	amount := &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(cost), Text: fmt.Sprint(cost)}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{command(spendFunction, amount)}}
	list.Nodes = slices.Insert(list.Nodes, 0, parse.Node(&parse.ActionNode{NodeType: parse.NodeAction, Pipe: pipe}))
}

func command(function string, args ...parse.Node) *parse.CommandNode {
	return &parse.CommandNode{NodeType: parse.NodeCommand, Args: append([]parse.Node{parse.NewIdentifier(function)}, args...)}
}

type output struct {
	budget *Budget
	text   strings.Builder
}

func (o *output) Write(part []byte) (int, error) {
	if o.text.Len()+len(part) > maxValue {
		return 0, ErrLimit
	}
	if err := o.budget.Spend(len(part)); err != nil {
		return 0, err
	}
	return o.text.Write(part)
}

// harmless matches the parts of text/template's messages that hold only names.
var harmless = regexp.MustCompile(`map has no entry for key "[\w./-]*"$|function "\w+" not defined$|error calling \w+|can't evaluate field \w+|unclosed action|unexpected EOF`)

func explain(err error) error {
	if errors.Is(err, ErrLimit) {
		return ErrLimit
	}
	reason := strings.TrimSuffix("its template fails: "+harmless.FindString(err.Error()), ": ")
	return problem.New("", "%s", reason).Fix("correct it; argocd appset generate shows the whole error")
}
