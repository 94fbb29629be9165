package kustomize

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/resid"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/atoll/atoll/sync/source/internal/site"
)

var factory = provider.NewDefaultDepProvider().GetResourceFactory()

// object is a Kubernetes object in the middle of a build. A patch that deletes it leaves it empty.
type object struct {
	*resource.Resource
	origin site.Origin
	// ids has all that it has had, the first one first. kustomize keeps them in annotations, which are slow to read.
	ids       []resid.ResId
	generated bool
	// duplicate means that an earlier object has its ID, and that this has been reported.
	duplicate bool
}

func newObject(fields map[string]any, origin site.Origin) *object {
	return &object{Resource: &resource.Resource{RNode: *kyaml.NewRNode(toNode(fields))}, origin: origin}
}

func (o *object) id() resid.ResId { return o.ids[len(o.ids)-1] }

func (o *object) formerIDs() []resid.ResId { return o.ids[:len(o.ids)-1] }

func (o *object) title() string { return o.id().Kind + " " + site.Readable(o.id().Name) }

// alone returns the object in the form that kustomize's transformers take.
func (o *object) alone() resmap.ResMap {
	one := resmap.New()
	_ = one.Append(o.Resource) // only a second one can fail
	return one
}

// nodes returns the object in the form that kustomize's filters take.
func (o *object) nodes() []*kyaml.RNode { return []*kyaml.RNode{&o.RNode} }

// isLocal reports whether the object is only an input of the build.
func (o *object) isLocal() bool {
	value, set := o.GetAnnotations(konfig.IgnoredByKustomizeAnnotation)[konfig.IgnoredByKustomizeAnnotation]
	return set && value != "false"
}

// fields returns the object as encoding/json would decode it, and ends its build.
func (o *object) fields() (fields map[string]any, err error) {
	err = catchPanic(func() error {
		o.RemoveBuildAnnotations()
		if err := o.SetOrigin(nil); err != nil {
			return err
		}
		return fromNode(o.YNode(), &fields)
	})
	return fields, explain("a patch or a replacement has made it invalid", err)
}

func fromNode(node *kyaml.Node, fields *map[string]any) error {
	var decoded map[string]any
	if err := node.Decode(&decoded); err != nil {
		return err
	}
	return site.Decode(decoded, fields)
}

// toNode does what [kyaml.FromMap] does, without printing and parsing a text, and keeps a large whole number whole.
func toNode(value any) *kyaml.Node {
	switch value := value.(type) {
	case map[string]any:
		node := &kyaml.Node{Kind: kyaml.MappingNode, Tag: kyaml.NodeTagMap}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			node.Content = append(node.Content, scalar(kyaml.NodeTagString, key), toNode(value[key]))
		}
		return node
	case []any:
		node := &kyaml.Node{Kind: kyaml.SequenceNode, Tag: kyaml.NodeTagSeq}
		for _, item := range value {
			node.Content = append(node.Content, toNode(item))
		}
		return node
	case string:
		return scalar(kyaml.NodeTagString, value)
	case bool:
		return scalar(kyaml.NodeTagBool, strconv.FormatBool(value))
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < math.MaxInt64 {
			return scalar(kyaml.NodeTagInt, strconv.FormatInt(int64(value), 10))
		}
		return scalar(kyaml.NodeTagFloat, site.Text(value))
	}
	return scalar(kyaml.NodeTagNull, "null")
}

func scalar(tag, value string) *kyaml.Node {
	return &kyaml.Node{Kind: kyaml.ScalarNode, Tag: tag, Value: value}
}

// eachValue visits the scalars under a node that are no keys.
func eachValue(node *kyaml.Node, visit func(string)) {
	if node.Kind == kyaml.ScalarNode {
		visit(node.Value)
	}
	for i, child := range node.Content {
		if node.Kind != kyaml.MappingNode || i%2 == 1 {
			eachValue(child, visit)
		}
	}
}
