package flux

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/gotemplate"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// resourceSetSpec is in https://fluxoperator.dev/docs/crd/resourceset/
type resourceSetSpec struct {
	resourceStep
	Steps         []resourceStep `json:"steps"`
	Inputs        []input        `json:"inputs"`
	InputsFrom    []providerRef  `json:"inputsFrom"`
	InputStrategy struct {
		Name string `json:"name"`
	} `json:"inputStrategy"`
}

type resourceStep struct {
	Resources         []map[string]any `json:"resources"`
	ResourcesTemplate string           `json:"resourcesTemplate"`
}

func (r resourceSetSpec) templates() (texts []string) {
	for _, step := range slices.Concat([]resourceStep{r.resourceStep}, r.Steps) {
		for _, resource := range step.Resources {
			text, _ := yaml.Marshal(resource) // it came from JSON
			texts = append(texts, string(text))
		}
		if step.ResourcesTemplate != "" {
			texts = append(texts, step.ResourcesTemplate)
		}
	}
	return texts
}

func readResourceSet(s *site.Scope, o *site.Object) error {
	var spec resourceSetSpec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	inner, err := s.Enter(o.Kind + " " + o.Namespace + "/" + o.Name)
	if inner == nil {
		return err
	}
	inputs, err := spec.inputs(s, o)
	if err != nil {
		return err
	}
	templates := spec.templates()
	if len(templates)*len(inputs) > maxExpansions {
		return errExpansions
	}
	set := newResourceSet(inner, o)
	for _, text := range templates {
		for _, in := range inputs {
			err = cmp.Or(err, set.expand(text, in))
			if errors.Is(err, gotemplate.ErrLimit) || set.size > maxExpanded {
				return cmp.Or(err, errExpansions)
			}
		}
	}
	return err
}

// maxExpansions is the operator's own limit for permutations.
const maxExpansions = 10_000

var errExpansions error = problem.New("", "it passes the limit of %d templates times inputs, or of %d MiB", maxExpansions, maxExpanded>>20).
	Fix("split it")

// resourceSet is a ResourceSet that is being expanded.
type resourceSet struct {
	scope *site.Scope
	owner *site.Object
	made  map[site.Ref]bool
	size  int

	engine *gotemplate.Engine
	// input is that of the template which runs.
	input input
}

func newResourceSet(s *site.Scope, owner *site.Object) *resourceSet {
	r := &resourceSet{scope: s, owner: owner, made: map[site.Ref]bool{}}
	funcs := template.FuncMap{
		"inputs":  func() input { return r.input },
		"slugify": slugify,
	}
	r.engine = gotemplate.New(gotemplate.Dialect{
		Left:       "<<",
		Right:      ">>",
		MissingKey: gotemplate.Fail,
		Funcs:      funcs,
	}, &gotemplate.Budget{})
	return r
}

// expand applies what a template gives for an input. Of two objects with one name the first counts.
func (r *resourceSet) expand(text string, in input) error {
	r.input = in
	output, err := r.engine.Execute(text, nil)
	if err != nil {
		return err
	}
	r.size += len(output)
	objects, err := site.ParseEmbedded(output, r.owner)
	for _, o := range objects {
		ref := site.Ref{Type: o.Type(), Namespace: o.Namespace, Name: o.Name}
		if r.made[ref] || o.String("metadata", "annotations", operatorGroup+"/reconcile") == "disabled" {
			continue
		}
		r.made[ref] = true
		r.apply(o)
	}
	return err
}

// apply leaves out a ConfigMap or a Secret that the operator fills from another, so that it is not taken for empty.
func (r *resourceSet) apply(o *site.Object) {
	if o.String("metadata", "annotations", operatorGroup+"/copyFrom") == "" {
		r.scope.Apply(o)
	}
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

func slugify(text string) string {
	const longest = 63
	slug := strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(text), "-"), "-")
	return strings.TrimRight(slug[:min(len(slug), longest)], "-")
}
