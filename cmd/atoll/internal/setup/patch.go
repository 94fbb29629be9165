package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"
)

// patchExtension is none of those by which kubectl, Argo CD and Flux find resources in a folder.
const patchExtension = ".patch"

// Patch is a strategic merge patch for a resource that is not Atoll's. It is never among
// a result's files, since whoever applied it as a resource would own the whole of that.
//
// The guards in Apply do not hold where kustomize applies the file: it replaces a user's own value with no warning.
type Patch struct {
	File

	Text  string `json:"text"`  // what it is for
	Apply string `json:"apply"` // a command
	Undo  string `json:"undo"`  // a command that takes it out again
}

// object names a resource.
type object struct {
	apiVersion string
	kind       string
	name       string
}

func (o object) String() string { return strings.ToLower(o.kind) + "/" + o.name }

// patchBody is a patch, as far as any target fills it in. In its maps, nil removes a key.
type patchBody struct {
	Data map[string]*string `json:"data,omitempty"`
	Spec any                `json:"spec,omitempty"`
}

// patchFile has the header that kustomize asks of a patch. It has no namespace, since
// that of the resource may be set only after the patch.
type patchFile struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	Metadata   struct {
		Name string `json:"name"`
	} `json:"metadata"`
	patchBody
}

// patchHeader lets the file be applied and undone by someone who has nothing else.
const patchHeader = `# %[1]s
# This is a patch. Never apply it as a resource. In a kustomization.yaml:
#   patches:
#     - path: %[2]s
#       target: {kind: %[3]s, name: %[4]s}
# With kubectl, and to undo that:
#   %[5]s
#   %[6]s
`

// patchSpec is what a target says of a patch.
type patchSpec struct {
	name   string
	text   string
	target object
	change patchBody
	undo   patchBody

	// others are names of the target's kind that get the patch too, if they are there.
	others []string

	// flags are for kubectl patch.
	flags []string

	// guard, if there is one, makes the command that applies the patch look at the resource first.
	guard func(command string) string
}

func (s patchSpec) names() []string { return append([]string{s.target.name}, s.others...) }

// patch adds one, unless there is one of this name already.
func (p *plan) patch(spec patchSpec) {
	name := spec.name + patchExtension
	if slices.ContainsFunc(p.Patches, func(other Patch) bool { return other.Path == name }) {
		return
	}
	apply := func(flag, value string) string {
		command := p.patchCommand(spec, flag, value)
		if spec.guard == nil {
			return command
		}
		return spec.guard(command)
	}
	applyFile := func(path string) string {
		if len(spec.others) > 0 { // kubectl takes the name in a file for a change, and kustomize needs one
			return apply("--patch", p.json(spec.change))
		}
		return apply("--patch-file", path)
	}
	patch := Patch{
		Text:  spec.text,
		Apply: apply("--patch", p.json(spec.change)),
		Undo:  p.patchCommand(spec, "--patch", p.json(spec.undo)),
	}
	if p.Dir != "" {
		patch.Apply = applyFile(p.path(name))
	}

	file := patchFile{APIVersion: spec.target.apiVersion, Kind: spec.target.kind, patchBody: spec.change}
	file.Metadata.Name = spec.target.name
	content, err := yaml.Marshal(file)
	p.err = errors.Join(p.err, err)
	pattern := strings.Join(spec.names(), "|")
	header := fmt.Sprintf(patchHeader, spec.text, name, spec.target.kind, pattern, applyFile(name), patch.Undo)
	patch.File = File{Path: name, Content: header + string(content)}
	p.Patches = append(p.Patches, patch)
}

func (p *plan) patchCommand(spec patchSpec, flag, value string) string {
	targets := shell(spec.target.String())
	if len(spec.others) > 0 {
		targets = "$(" + p.getPresent(spec, "name") + ")"
	}
	return p.kubectl("patch") + " " + targets + " " + shell(slices.Concat(spec.flags, []string{flag, value})...)
}

// getPresent returns a command that prints those of a patch's targets that are there.
func (p *plan) getPresent(spec patchSpec, output string) string {
	kind := strings.ToLower(spec.target.kind)
	return p.kubectl(slices.Concat([]string{"get", kind}, spec.names(), []string{"--ignore-not-found", "--output", output})...)
}

func (p *plan) json(value any) string {
	text, err := json.Marshal(value)
	p.err = errors.Join(p.err, err)
	return string(text)
}
