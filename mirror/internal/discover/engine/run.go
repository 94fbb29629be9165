package engine

import (
	"path"
	"strings"
	"text/template"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
)

// Run returns the output of every template that is not a partial. A lenient run has no error.
func (t *Templates) Run(in Input) ([]File, error) {
	t.input = in
	if in.Basis != t.basis {
		t.basis = in.Basis
		clear(t.outputs)
	}
	scopes := map[*chart.Chart]chartutil.Values{}
	t.addScopes(scopes, t.root, in.Values)
	var files []File
	diverged := false // the values may by now differ from those of another run
	for _, name := range t.order {
		if isPartial(name) {
			continue
		}
		owner := t.sources[name].owner
		scope := scopes[owner]
		scope["Template"] = chartutil.Values{"Name": name, "BasePath": path.Join(owner.ChartFullPath(), "templates")}
		if text, ok := t.outputs[name]; ok && !diverged {
			files = append(files, File{Name: name, Text: text})
			continue
		}
		file, err := t.runFile(name, scope)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
		t.noteText(file.Text)
		diverged = diverged || t.effects.varies && t.effects.mutates
		if !diverged && !t.effects.varies && !t.effects.mutates {
			t.outputs[name] = file.Text
		}
	}
	return files, nil
}

func (t *Templates) runFile(name string, scope any) (File, error) {
	t.effects = effects{}
	clear(t.made)
	t.noteRun(name)
	if t.input.Lenient {
		return t.runLeniently(name, scope), nil
	}
	text, err := output(t.set.Lookup(name), scope)
	return File{Name: name, Text: text}, err
}

// output returns what a template wrote, also if it then failed.
func output(tmpl *template.Template, scope any) (string, error) {
	var text strings.Builder
	err := tmpl.Execute(&text, scope)
	return withoutNils(text.String()), err
}

// withoutNils drops what text/template prints for nil.
func withoutNils(text string) string { return strings.ReplaceAll(text, "<no value>", "") }

func (t *Templates) include(name string, scope any) (string, error) {
	if t.includes[name] > maxIncludes {
		return "", ErrRecursion
	}
	t.includes[name]++
	defer func() { t.includes[name]-- }()
	t.noteRun(name)
	var text strings.Builder
	err := t.set.ExecuteTemplate(&text, name, scope)
	return text.String(), err
}

func (t *Templates) tpl(text string, scope any) (string, error) {
	if !strings.Contains(text, "{{") {
		return withoutNils(text), nil
	}
	// What the text defines ends with the call. Copying the set for every call would take most of a render's time.
	if strings.Contains(text, "define") || strings.Contains(text, "block") {
		outer := t.set
		inner, err := outer.Clone()
		if err != nil {
			return "", err
		}
		t.set = inner.Option(missingIsNil)
		t.effects.varies = true // what is known of the templates holds only for the outer set
		defer func() { t.set = outer }()
	}
	tmpl, err := t.set.New(setName).Parse(text)
	if err != nil {
		return "", err
	}
	t.effects.varies = t.effects.varies || t.varies(tmpl.Root)
	return output(tmpl, scope)
}
