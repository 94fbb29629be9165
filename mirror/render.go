package mirror

import (
	"context"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/discover"
)

// Kind says how surely a chart needs an image.
type Kind string

// The kinds, strongest first.
const (
	KindPod        Kind = Kind(discover.Pod)        // a rendered pod names it
	KindReferenced Kind = Kind(discover.Referenced) // it stands elsewhere in the rendered output
	KindOptional   Kind = Kind(discover.Optional)   // it stands only in values or annotations
)

// Outranks reports whether k is the stronger. Any kind outranks "".
func (k Kind) Outranks(other Kind) bool {
	return discover.Kind(k).Outranks(discover.Kind(other))
}

// Rendering is what decides a chart's images, besides the chart.
type Rendering struct {
	// Values are YAML documents, merged in order as helm -f does.
	Values      [][]byte `json:"values,omitempty"`
	KubeVersion string   `json:"kubeVersion,omitempty"`
	Namespace   string   `json:"namespace,omitempty"`
	Release     string   `json:"release,omitempty"`
	// ValuesFiles are those of the chart's own files that are values too.
	ValuesFiles []ValuesFile `json:"valuesFiles,omitempty"`
	// Overlays change the rendered objects, one after the other. Each is the text of a kustomization
	// that names no file: it has inline patches, images, a namespace and the like.
	Overlays [][]byte `json:"overlays,omitempty"`
	// Incomplete means that the cluster may add values, as from a Secret. One that the chart
	// cannot do without then gets a placeholder, and a warning: see [Unknown].
	Incomplete bool `json:"incomplete,omitempty"`
	// Vars stand in place of those placeholders, by name: IMAGE_TAG for the key image.tag.
	Vars map[string]string `json:"vars,omitempty"`
	// ExtraImages are templates over .Chart and .Values, for images that pods of the install need too.
	ExtraImages []string `json:"extraImages,omitempty"`
	// MayHoldSecret means that a Secret's value may be among all these. It decides only how the result is cached.
	MayHoldSecret bool `json:"-"`
}

// Unknown returns the placeholder for a value that cannot be had. It passes for a host, a name
// and a tag, so that a chart renders with it and shows where it ends up.
func Unknown(name string) string { return discover.Unknown(name) }

// ValuesFile is a file inside a chart that has values.
type ValuesFile struct {
	Name string `json:"name"`
	// Before is the index of the document in [Rendering.Values] that is merged next.
	Before int `json:"before,omitempty"`
	// Default means that it stands in place of values.yaml, with the others that say so, as for Flux.
	Default bool `json:"default,omitempty"`
	// Optional means that the chart need not have it.
	Optional bool `json:"optional,omitempty"`
}

func (r Rendering) inputs() discover.Inputs {
	inputs := discover.Inputs{
		Values:      r.Values,
		Overlays:    r.Overlays,
		KubeVersion: r.KubeVersion,
		Namespace:   r.Namespace,
		Release:     r.Release,
		Incomplete:  r.Incomplete,
		Vars:        r.Vars,
		ExtraImages: r.ExtraImages,
	}
	for _, file := range r.ValuesFiles {
		inputs.ValuesFiles = append(inputs.ValuesFiles, discover.ValuesFile(file))
	}
	return inputs
}

// FoundImage is an image that a chart needs, and where that shows.
type FoundImage struct {
	Image string `json:"image"`
	Kind  Kind   `json:"kind"`
	From  string `json:"from"`
	// Guessed means that a part of its name was guessed, so there may be no such image.
	Guessed bool `json:"guessed,omitempty"`
	// Test means that the only pods that name it are those of helm test.
	Test bool `json:"test,omitempty"`
	// OnlyOn is set if the pods that name it, other than those of helm test, run only on some platforms.
	OnlyOn config.NodePlatforms `json:"onlyOn,omitempty"`
}

// Discovery is what rendering a chart showed.
type Discovery struct {
	Images   []FoundImage `json:"images"`
	Warnings []string     `json:"warnings,omitempty"`
	// Unseen, if set, says what the chart starts or may start whose images no render shows.
	Unseen string `json:"unseen,omitempty"`
	// Installs holds the rendered objects by which the chart installs others, and those that they may
	// refer to. They may have secrets, so they are never written anywhere.
	Installs []RenderedObject `json:"-"`
}

// Problems returns the warnings, with that of [Discovery.Unseen].
func (d Discovery) Problems() (problems []*problem.Error) {
	for _, warning := range d.Warnings {
		problems = append(problems, problem.New("", "%s", warning))
	}
	if d.Unseen != "" {
		problems = append(problems, problem.New(problem.Unrecorded, "%s", d.Unseen).
			Fix("install it once through Atoll and run atoll record, or list them under the chart's extraImages, which may be []"))
	}
	return problems
}

// RenderedObject is a Kubernetes object, and the template that it came from.
type RenderedObject struct {
	Template string
	JSON     []byte
}

// Discover renders a chart's archive, and returns the images that it needs. The render runs in
// a child process, which is this same program: importing the package is enough to make it serve as one.
func Discover(ctx context.Context, archive []byte, r Rendering) (Discovery, error) {
	result, err := discover.Images(ctx, archive, r.inputs())
	return discoveryOf(result), err
}

// discoveryOf converts to this package's own types, whose names and fields are promised to programs.
func discoveryOf(result discover.Result) Discovery {
	found := Discovery{Images: foundImages(result.Images), Warnings: result.Warnings, Unseen: result.Unseen}
	for _, object := range result.Installs {
		found.Installs = append(found.Installs, RenderedObject{Template: object.Template, JSON: object.JSON})
	}
	return found
}

func foundImages(images []discover.Image) []FoundImage {
	found := []FoundImage{}
	for _, image := range images {
		found = append(found, FoundImage{
			Image:   image.Image,
			Kind:    Kind(image.Kind),
			From:    image.From,
			Guessed: image.Guessed,
			Test:    image.Test,
			OnlyOn:  image.OnlyOn,
		})
	}
	return found
}
