package engine

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

// Snippet is a template from outside a chart. Unlike a chart's own, it fails where it would print
// a value that is missing. It may still ask for one, as with `if` and `default`.
type Snippet struct{ tmpl *template.Template }

// Missing is the error of a snippet that would print a value which is not there. It holds the action.
type Missing string

func (m Missing) Error() string { return "{{ " + string(m) + " }} has no value" }

// ErrEmpty is the error of a snippet that prints nothing, though nothing in it is conditional.
var ErrEmpty = errors.New("its result is empty")

const (
	snippetName = "snippet"
	present     = "atollPresent" // the function that ends each action of a snippet
)

// ParseSnippet reads a snippet that runs with no chart.
func ParseSnippet(text string) (*Snippet, error) {
	return newTemplates(Helm3).parseSnippet(text)
}

// parseSnippet keeps the snippet out of t's set, so that it can redefine nothing there.
func (t *Templates) parseSnippet(text string) (*Snippet, error) {
	functions := t.functions()
	functions[present] = func(action string, value any) (any, error) {
		if value == nil {
			return nil, Missing(action)
		}
		return value, nil
	}
	tmpl, err := template.New(snippetName).Option(missingIsNil).Funcs(functions).Parse(text)
	if err != nil {
		return nil, err
	}
	requireValues(tmpl.Root)
	return &Snippet{tmpl}, nil
}

// requireValues pipes what each action prints through [present].
func requireValues(list *parse.ListNode) {
	if list == nil {
		return
	}
	for _, node := range list.Nodes {
		if action, ok := node.(*parse.ActionNode); ok && len(action.Pipe.Decl) == 0 {
			check := literal(action.Pipe.String())[0]
			check.Args = slices.Insert(check.Args, 0, parse.Node(parse.NewIdentifier(present)))
			action.Pipe.Cmds = append(action.Pipe.Cmds, check)
		}
		if branch := branchOf(node); branch != nil {
			requireValues(branch.List)
			requireValues(branch.ElseList)
		}
	}
}

// Run returns what the snippet prints.
func (s *Snippet) Run(scope any) (string, error) {
	text, err := output(s.tmpl, scope)
	if missing, ok := errors.AsType[Missing](err); ok {
		return "", missing
	}
	if err != nil {
		return "", err
	}
	conditional := slices.ContainsFunc(s.tmpl.Root.Nodes, func(node parse.Node) bool { return branchOf(node) != nil })
	if strings.TrimSpace(text) == "" && !conditional {
		return "", ErrEmpty
	}
	return text, nil
}

// RunSnippet runs text as if it were a template of owner, which is the chart or one of its dependencies.
// It also sees owner's values.yaml as .Defaults.
func (t *Templates) RunSnippet(text string, owner *chart.Chart, in Input) (string, error) {
	snippet, err := t.parseSnippet(text)
	if err != nil {
		return "", err
	}
	t.input = in
	scopes := map[*chart.Chart]chartutil.Values{}
	t.addScopes(scopes, t.root, in.Values)
	scope, ok := scopes[owner]
	if !ok {
		return "", fmt.Errorf("%s is no part of the chart", owner.Name())
	}
	scope["Template"] = chartutil.Values{"Name": snippetName, "BasePath": path.Join(owner.ChartFullPath(), "templates")}
	scope["Defaults"] = owner.Values
	return snippet.Run(scope)
}
