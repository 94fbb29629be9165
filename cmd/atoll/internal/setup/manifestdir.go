package setup

import (
	"errors"
	"path/filepath"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config"
)

// savedResource is one that was read from a manifest.
type savedResource[Spec any] struct {
	APIVersion string   `yaml:"apiVersion"`
	Kind       string   `yaml:"kind"`
	Metadata   metadata `yaml:"metadata"`
	Spec       Spec     `yaml:"spec"`
}

func (r savedResource[Spec]) object() object {
	return object{apiVersion: r.APIVersion, kind: r.Kind, name: r.Metadata.Name}
}

// header returns only what a merge knows the resource by.
func (r savedResource[Spec]) header() resource {
	return resource{APIVersion: r.APIVersion, Kind: r.Kind, Metadata: metadata{Name: r.Metadata.Name}}
}

// manifestInDir returns "" for a file that cannot be read, of which [Result.Write] tells.
func (p *plan) manifestInDir() string {
	text, _ := config.ReadText(filepath.Join(p.Dir, p.manifestName()))
	return string(text)
}

// readResources skips the fields that have another shape, as in a resource of the user's.
// It stops at what is not YAML, which the merge then refuses.
func readResources[Spec any](manifest string) []savedResource[Spec] {
	var all []savedResource[Spec]
	decoder := yaml.NewDecoder(strings.NewReader(manifest))
	for {
		var found savedResource[Spec]
		err := decoder.Decode(&found)
		_, otherShape := errors.AsType[*yaml.TypeError](err)
		if err != nil && !otherShape {
			return all
		}
		all = append(all, found)
	}
}

// adaptManifest returns the file of these resources, in which others stay as the user's.
func (p *plan) adaptManifest(resources, handedOver []any) File {
	return File{Path: p.manifestName(), Content: p.yaml(resources...), handedOver: p.yaml(handedOver...)}
}
