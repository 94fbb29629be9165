package appset

import (
	"errors"
	"maps"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/argocd/patch"
	"github.com/atoll/atoll/sync/source/internal/gotemplate"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// Type is that of an ApplicationSet.
var Type = site.Type{Group: "argoproj.io", Kind: "ApplicationSet"}

// maxApplications bounds what a set and each of its generators give.
const maxApplications = 5000

var errTooMany error = problem.New(problem.Misuse, "it generates more than the limit of %d Applications", maxApplications).
	Fix("split the set")

type spec struct {
	GoTemplate        bool             `json:"goTemplate"`
	GoTemplateOptions []string         `json:"goTemplateOptions"`
	Generators        []map[string]any `json:"generators"`
	Template          map[string]any   `json:"template"`
	TemplatePatch     string           `json:"templatePatch"`
}

// set is one reading of an ApplicationSet.
type set struct {
	spec
	scope  *site.Scope
	object *site.Object
	budget gotemplate.Budget
	// engine is nil unless the set has goTemplate.
	engine *gotemplate.Engine
	// clusters is nil until a generator needs it.
	clusters *knownClusters
	// assumed is set once a cluster has been made up.
	assumed bool
	// unmatched is set once a generator has not selected the cluster that vars describe.
	unmatched bool
}

// Read applies the Applications of a set. A generator or an Application that fails does not drop the others.
func Read(scope *site.Scope, o *site.Object) error {
	s, err := newSet(scope, o)
	if err != nil {
		return err
	}
	applications, failures, err := s.applications()
	if err != nil {
		return err
	}
	for _, failure := range failures {
		scope.Unresolved(o.Origin, failure)
	}
	s.warnOfClusters()
	for _, application := range applications {
		if !scope.Excuses(application.Origin) {
			application.Origin = o.Origin
			scope.Apply(application)
		}
	}
	return nil
}

func newSet(scope *site.Scope, o *site.Object) (s *set, err error) {
	s = &set{scope: scope, object: o}
	if err := o.DecodeSpec(&s.spec); err != nil {
		return nil, err
	}
	if !s.GoTemplate {
		return s, nil
	}
	d, err := dialect(s.GoTemplateOptions)
	s.engine = gotemplate.New(d, &s.budget)
	return s, err
}

// endsSet reports whether nothing more can be generated after err.
func endsSet(err error) bool {
	return site.Waits(err) || errors.Is(err, gotemplate.ErrLimit) || errors.Is(err, errTooMany)
}

func (s *set) applications() (applications []*site.Object, failures []error, err error) {
	for _, generator := range s.Generators {
		rows, err := s.generate(generator, place{})
		switch {
		case endsSet(err):
			return nil, nil, err
		case len(applications)+len(rows) > maxApplications:
			return nil, nil, errTooMany
		case err != nil:
			failures = append(failures, err)
		}
		template := s.templateFor(generator)
		if err := s.fillMissingValues(rows, template); err != nil {
			return nil, nil, err
		}
		for _, r := range rows {
			application, err := s.application(template, r.params)
			switch {
			case endsSet(err):
				return nil, nil, err
			case err != nil:
				failures = append(failures, err)
			default:
				applications = append(applications, application)
			}
		}
	}
	return applications, failures, nil
}

// templateFor lays a generator's own template over the set's.
func (s *spec) templateFor(generator map[string]any) map[string]any {
	template := s.Template
	for _, fields := range generator {
		fields, _ := fields.(map[string]any)
		own, _ := fields["template"].(map[string]any)
		template = withFallback(own, template)
	}
	return template
}

// withFallback fills what is empty in fields.
func withFallback(fields, fallback map[string]any) map[string]any {
	filled := map[string]any{}
	maps.Copy(filled, fallback)
	for key, value := range fields {
		switch value := value.(type) {
		case nil:
		case map[string]any:
			below, _ := fallback[key].(map[string]any)
			filled[key] = withFallback(value, below)
		case []any:
			if len(value) > 0 {
				filled[key] = value
			}
		default:
			if value != "" && value != false {
				filled[key] = value
			}
		}
	}
	return filled
}

func (s *set) application(template, params map[string]any) (*site.Object, error) {
	fields, err := renderer{set: s, params: params}.mapping("template", template)
	if err != nil {
		return nil, err
	}
	changes, err := s.replace("templatePatch", s.TemplatePatch, params)
	if err != nil {
		return nil, err
	}
	fields, err = patch.Merge(fields, "its templatePatch", []byte(changes))
	if err != nil {
		return nil, err
	}
	fields["apiVersion"] = s.object.APIVersion
	fields["kind"] = "Application"
	application := site.NewObject(fields, s.object.Origin)
	application.Namespace = s.object.Namespace
	return application, nil
}
