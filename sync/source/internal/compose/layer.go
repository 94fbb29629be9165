package compose

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// layer is a Compose file with one service, which has only the attributes that lead to images.
// It is interpolated already.
type layer []byte

// layerService is the name of the service in each layer.
const layerService = "service"

// shape says what a layer keeps of an attribute. A list's items have the shape of the list.
type shape struct {
	// text keeps a scalar, and placed also its place.
	text, placed bool
	// keys are kept of a mapping. "*" is any.
	keys map[string]shape
}

var (
	plain  = shape{text: true}
	placed = shape{text: true, placed: true}

	volumeShape = shape{keys: map[string]shape{"type": plain, "source": placed, "target": plain}}
	buildShape  = shape{
		text:   true,
		placed: true,
		keys: map[string]shape{
			"context":             placed,
			"dockerfile":          plain,
			"dockerfile_inline":   placed,
			"target":              plain,
			"tags":                plain,
			"args":                {text: true, keys: map[string]shape{"*": plain}},
			"additional_contexts": {text: true, placed: true, keys: map[string]shape{"*": placed}},
		},
	}
	serviceShape = shape{text: true, keys: map[string]shape{
		"image":       placed,
		"pull_policy": plain,
		"build":       buildShape,
		"volumes":     volumeShape,
		"pre_start":   {keys: map[string]shape{"image": placed, "volumes": volumeShape}},
		"provider":    {keys: map[string]shape{"type": plain}},
		"models":      {text: true, keys: map[string]shape{"*": {}}},
	}}
)

// place is where a value is written. The loader knows no lines, so a value takes the number of its place along.
type place struct {
	at  site.Origin
	env environment
	// block means that the text's lines are the file's, from the next one on.
	block bool
}

const placeMark = "#"

// placeOf parts a value that was kept as placed.
func (p *project) placeOf(value string) (string, place) {
	mark := strings.LastIndex(value, placeMark)
	index, err := strconv.Atoi(value[mark+1:])
	if mark < 0 || err != nil || index >= len(p.places) {
		return value, place{}
	}
	return value[:mark], p.places[index]
}

// newLayer returns nil if a value in the definition cannot be read.
func (p *project) newLayer(d document, definition *yaml.Node, env environment) layer {
	faults := len(p.faults)
	kept := pruner{project: p, document: d, env: env}.prune(definition, serviceShape)
	content, err := yaml.Marshal(mapping("services", mapping(layerService, kept)))
	if err != nil { // its text may quote a value
		p.fail(d.origin(definition), errInvalidService)
	}
	if len(p.faults) > faults {
		return nil
	}
	return content
}

// pruner copies what a shape keeps of a document's nodes.
type pruner struct {
	*project
	document document
	env      environment
}

// prune returns nil if nothing is kept.
func (p pruner) prune(node *yaml.Node, keep shape) *yaml.Node {
	kept := &yaml.Node{Kind: node.Kind}
	switch {
	case node.Tag == resetTag:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: resetTag, Value: "null"}
	case isNull(node):
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	case node.Kind == yaml.ScalarNode:
		return p.pruneScalar(node, keep)
	case node.Kind == yaml.MappingNode:
		kept.Content = p.pruneFields(fieldsOf(node), keep)
	default:
		kept.Content = p.pruneItems(itemsOf(node), keep)
	}
	if node.Tag == overrideTag {
		kept.Tag = overrideTag
	}
	return kept
}

func (p pruner) pruneFields(fields map[string]*yaml.Node, keep shape) (pairs []*yaml.Node) {
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		inner, named := keep.keys[key]
		other, hasOthers := keep.keys["*"]
		if !named && !hasOthers {
			continue
		}
		if !named {
			inner = other
		}
		if value := p.prune(fields[key], inner); value != nil {
			pairs = append(pairs, scalar(key), value)
		}
	}
	return pairs
}

func (p pruner) pruneItems(items []*yaml.Node, keep shape) (kept []*yaml.Node) {
	for _, item := range items {
		if value := p.prune(item, keep); value != nil {
			kept = append(kept, value)
		}
	}
	return kept
}

func (p pruner) pruneScalar(node *yaml.Node, keep shape) *yaml.Node {
	if !keep.text {
		return nil
	}
	at := p.document.origin(node)
	value, err := p.env.interpolate(node.Value)
	if err != nil {
		p.fail(at, err)
	}
	if keep.placed {
		value += placeMark + strconv.Itoa(len(p.places))
		p.places = append(p.places, place{at: at, env: p.env, block: node.Style&yaml.LiteralStyle != 0})
	}
	kept := scalar(value)
	if node.Tag == overrideTag {
		kept.Tag = overrideTag
	}
	return kept
}
