package k0rdent

import (
	"regexp"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

const (
	systemNamespace = "kcm-system"
	// templatesChart has the templates of one release. KCM installs it by itself.
	templatesChart = "kcm-templates"
)

type managementSpec struct {
	Release string `json:"release"`
	Core    struct {
		KCM  component `json:"kcm"`
		CAPI component `json:"capi"`
	} `json:"core"`
	Providers []component `json:"providers"`
}

func (m managementSpec) components() []component {
	m.Core.KCM.Name = "kcm"
	m.Core.CAPI.Name = "capi"
	return append([]component{m.Core.KCM, m.Core.CAPI}, m.Providers...)
}

// releaseSpec has the templates for the components that name none.
type releaseSpec struct {
	KCM       component   `json:"kcm"`
	CAPI      component   `json:"capi"`
	Providers []component `json:"providers"`
}

func (r releaseSpec) template(name string) (string, error) {
	r.KCM.Name = "kcm"
	r.CAPI.Name = "capi"
	all := append([]component{r.KCM, r.CAPI}, r.Providers...)
	i := slices.IndexFunc(all, func(c component) bool { return c.Name == name })
	if i < 0 {
		return "", problem.New("", "its provider %s has no template, here or in its Release", name).Fix("give it one")
	}
	return all[i].Template, nil
}

func readManagement(s *site.Scope, o *site.Object) error {
	var spec managementSpec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	return site.ReadEach(s, o.Origin, spec.components(), func(c component) error {
		if c.Template == "" {
			release, err := findRelease(s, o, spec.Release)
			if err != nil {
				return err
			}
			c.Template, err = release.template(c.Name)
			if err != nil {
				return err
			}
		}
		return c.install(s, o, providerTemplate, systemNamespace)
	})
}

// releaseName is the one that KCM gives the Release of a stable version.
var releaseName = regexp.MustCompile(`^kcm-(\d+)-(\d+)-(\d+)$`)

// findRelease has the chart of templates make a Release that no source has, as KCM does when it first starts.
func findRelease(s *site.Scope, management *site.Object, name string) (spec releaseSpec, err error) {
	ref := site.Ref{Type: releaseType, Name: name}
	o, err := s.FindOptional(ref)
	if o == nil && err == nil && releaseName.MatchString(name) {
		err = addTemplates(s, management, releaseName.ReplaceAllString(name, "$1.$2.$3"), []byte("createRelease: true\n"))
	}
	if err != nil {
		return spec, err
	}
	o, err = s.Find(ref)
	if err != nil {
		return spec, err
	}
	err = o.DecodeSpec(&spec)
	return spec, err
}

func readRelease(s *site.Scope, o *site.Object) error {
	if o.Origin.Template != "" { // that chart has rendered it
		return nil
	}
	return addTemplates(s, o, o.String("spec", "version"))
}

func addTemplates(s *site.Scope, user *site.Object, version string, values ...[]byte) error {
	if version == "" {
		return problem.New("", "it has no version").Fix("give it that of KCM, in quotes")
	}
	url, err := defaultRepositoryURL(s, user)
	if err != nil {
		return err
	}
	chart := site.ChartIn(url, templatesChart)
	chart.Version = version
	chart.Namespace = systemNamespace
	chart.Values = values
	return s.AddChart(user.Origin, chart)
}
