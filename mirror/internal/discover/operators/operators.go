package operators

import (
	_ "crypto/sha256" // go-digest offers only the algorithms that are linked in
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/discover/engine"
)

//go:embed operators.yaml
var data []byte

// Digest identifies the data, for whoever keeps a result that depends on it.
var Digest = sync.OnceValue(func() digest.Digest { return digest.FromBytes(data) })

// all returns the entries of the data, which a test has checked.
var all = sync.OnceValue(func() (operators []Operator) {
	if err := yaml.UnmarshalStrict(data, &operators); err != nil {
		panic(fmt.Errorf("operators.yaml: %w", err))
	}
	for _, operator := range operators {
		for i, resource := range operator.Resources {
			operator.Resources[i].Charts = operator.Charts
			operator.Resources[i].parse = sync.OnceValues(func() (*engine.Snippet, error) {
				return engine.ParseSnippet(resource.Template)
			})
		}
	}
	return operators
})

// Operator is one entry of the data.
type Operator struct {
	Name string `json:"name"`

	Charts   []string `json:"charts"`
	Home     []string `json:"home"`
	Mentions []string `json:"mentions"`
	Versions Range    `json:"versions"`

	Images    []Image    `json:"images"`
	NotImages []Image    `json:"notImages"`
	Complete  string     `json:"complete"`
	Runs      []string   `json:"runs"`
	Starts    []Unseen   `json:"starts"`
	Resources []Resource `json:"resources"`
}

// Image is a template for images that follow from a chart's version or values.
type Image struct {
	Template string `json:"template"`
	Versions Range  `json:"versions"`
	Source   string `json:"source"`
}

// Unseen is something that an operator starts, and whose image follows from nothing in its chart.
type Unseen struct {
	What     string `json:"what"`
	If       string `json:"if"`
	Versions Range  `json:"versions"`
	Source   string `json:"source"`
}

// Condition returns a template that prints something if the values have the operator start it.
func (u Unseen) Condition() string {
	if u.If == "" {
		return "true"
	}
	return "{{ if " + u.If + " }}true{{ end }}"
}

// Resource is a template for the images that follow from a custom resource.
type Resource struct {
	Group    string   `json:"group"`
	Kinds    []string `json:"kinds"`
	Template string   `json:"template"`
	Source   string   `json:"source"`

	// Charts are those of its entry.
	Charts []string `json:"-"`

	parse func() (*engine.Snippet, error) // once, since a source may have thousands of such objects
}

// Run returns what the template prints for an object.
func (r Resource) Run(object map[string]any) (string, error) {
	template, err := r.parse()
	if err != nil {
		return "", err
	}
	return template.Run(object)
}

// Range is a constraint on a chart's version. The empty one admits all.
type Range string

// Admits reports whether version is in the range. A prerelease or a vendor's build counts as its release.
func (r Range) Admits(version string) bool {
	if r == "" {
		return true
	}
	constraint, err := semver.NewConstraint(string(r))
	if err != nil {
		return false
	}
	v, err := semver.NewVersion(version)
	return err == nil && constraint.Check(semver.New(v.Major(), v.Minor(), v.Patch(), "", ""))
}

// Chart is what tells one chart from another.
type Chart struct {
	Name, Version string
	// Links are the home and the sources in its Chart.yaml.
	Links []string
	// Mentions reports whether a text stands in its own templates or CRDs.
	Mentions func(text string) bool
}

// OfChart returns the entry for a chart, if there is one.
func OfChart(chart Chart) (Operator, bool) {
	for _, operator := range all() {
		if operator.fits(chart) {
			return operator, true
		}
	}
	return Operator{}, false
}

func (o Operator) fits(chart Chart) bool {
	links := strings.ToLower(strings.Join(chart.Links, " "))
	linksTo := func(home string) bool { return strings.Contains(links, strings.ToLower(home)) }
	return slices.Contains(o.Charts, chart.Name) &&
		o.Versions.Admits(chart.Version) &&
		(len(o.Home) == 0 || slices.ContainsFunc(o.Home, linksTo)) &&
		(len(o.Mentions) == 0 || slices.ContainsFunc(o.Mentions, chart.Mentions))
}

// IsComplete reports whether image is that of a controller whose manifests show all that it starts.
func IsComplete(image string) bool {
	ref, _ := naming.ParseImage(image) // what is no reference has no path
	endsIn := func(path string) bool { return strings.HasSuffix("/"+ref.Path, "/"+path) }
	return slices.ContainsFunc(all(), func(o Operator) bool { return slices.ContainsFunc(o.Runs, endsIn) })
}

// OfResource returns the templates for the objects of an API group and a kind.
func OfResource(group, kind string) (templates []Resource) {
	for _, operator := range all() {
		for _, resource := range operator.Resources {
			if resource.Group == group && slices.Contains(resource.Kinds, kind) {
				templates = append(templates, resource)
			}
		}
	}
	return templates
}
