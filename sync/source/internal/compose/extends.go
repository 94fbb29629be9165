package compose

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/problem"
)

const (
	maxExtends = 32
	// maxLayers bounds the definitions that a service extends, which could double with each include.
	maxLayers = 1000
)

// extension is where a service looks for the one that it extends.
type extension struct {
	document
	definitions map[string]*yaml.Node
	included    services
	env         environment
}

// layersOf returns a service's layer, after those of the services that it extends. One that cannot be had is nil.
func (p *project) layersOf(in extension, name string, depth int) []layer {
	definition := in.definitions[name]
	bases, err := p.basesOf(in, fieldsOf(definition)["extends"], depth)
	if err != nil {
		p.fail(ofService(in.origin(definition), name), err)
		bases = []layer{nil}
	}
	return append(bases, p.newLayer(in.document, definition, in.env))
}

func (p *project) basesOf(in extension, extends *yaml.Node, depth int) ([]layer, error) {
	if extends == nil || extends.Tag == resetTag {
		return nil, nil
	}
	if depth == maxExtends {
		return nil, problem.New("", "it ends a chain of %d services that extend one another, which is the limit", maxExtends).
			Fix("look for a cycle")
	}
	fields := fieldsOf(extends)
	name, err := in.env.interpolate(textOf(extends) + textOf(fields["service"]))
	if err != nil {
		return nil, err
	}
	if fields["file"] != nil {
		in, err = p.extensionIn(in, fields["file"])
		if err != nil {
			return nil, err
		}
	}
	layers := slices.Clone(in.included[name].layers)
	if in.definitions[name] != nil {
		layers = append(layers, p.layersOf(in, name, depth+1)...)
	}
	if len(layers) > maxLayers {
		return nil, problem.New("", "it extends more than the limit of %d definitions", maxLayers).Fix("include each file once")
	}
	if len(layers) == 0 {
		return nil, problem.New("", "it extends %s, which %s does not have", name, in.at.File).Fix("correct its extends")
	}
	return layers, nil
}

// extensionIn reads another file with the same variables. Its paths start at its own folder.
func (p *project) extensionIn(from extension, name *yaml.Node) (extension, error) {
	files, err := p.locateAll(from.origin(name), "its extends", name, from.env)
	if err != nil || len(files) == 0 {
		return from, err
	}
	file := files[0]
	if _, err := file.Stat(); err != nil {
		return from, err
	}
	p.usePart(file, false)
	in := extension{definitions: map[string]*yaml.Node{}, env: environment{dir: file.Dir(), vars: from.env.vars}}
	in.at.File = file.String()
	for _, d := range p.read(from.origin(name), file) {
		in.document = d
		maps.Copy(in.definitions, d.definitions())
	}
	return in, nil
}
