package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/kustomize/api/filters/patchjson6902"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/kio/kioutil"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// maxCopy bounds what a JSON patch or a replacement copies, since each copy can double an object.
const maxCopy = 1 << 20

func init() { jsonpatch.AccumulatedCopySizeLimit = maxCopy }

// patchKey is the key that a patch stands under. kustomize treats each a little differently.
type patchKey int

const (
	patches patchKey = iota
	patchesStrategicMerge
	patchesJSON6902
)

// patch is a JSON patch, or one document of a strategic merge patch. Its text is inline.
type patch struct {
	types.Patch
	key patchKey
	// merge is nil for a JSON patch.
	merge *resource.Resource
}

// addMergePatch takes the name of a file, or a patch.
func (l *loader) addMergePatch(at site.Origin, entry string) {
	if isInline(entry) {
		l.addPatch(at, types.Patch{Patch: entry}, patchesStrategicMerge)
	} else {
		l.addPatch(at, types.Patch{Path: entry}, patchesStrategicMerge)
	}
}

func isInline(entry string) bool {
	return strings.Contains(entry, "\n") || strings.HasPrefix(entry, "{")
}

func (l *loader) addPatch(at site.Origin, entry types.Patch, key patchKey) {
	if (strings.TrimSpace(entry.Patch) == "") == (entry.Path == "") {
		l.leaveOut(at, problem.New("", "it needs either a patch or a path").Fix("give one of them"))
		return
	}
	d, ok := l.decode(at, entry.Path, entry.Patch)
	if !ok {
		return
	}
	if bytes.HasPrefix(d.text, []byte("[")) && !json.Valid(d.text) {
		l.report(at, problem.New("", "its patch begins with [ and is not JSON, so kustomize refuses it").
			Fix("put its keys and texts in double quotes"))
	}
	parsed, err := parsePatches(entry, key, d.documents)
	l.leaveOut(at, err)
	for _, p := range parsed {
		l.add(at, p.apply)
	}
}

func parsePatches(entry types.Patch, key patchKey, documents []any) (parsed []patch, err error) {
	entry.Path = ""
	for _, document := range documents {
		text, _ := json.Marshal(document) // it came from JSON
		if _, isList := document.([]any); isList {
			entry.Patch = string(text)
			return parseJSONPatch(patch{Patch: entry, key: key})
		}
		some, err := parseMergePatches(entry, key, text)
		if err != nil {
			return nil, explain("its patch is not valid", err)
		}
		parsed = append(parsed, some...)
	}
	switch {
	case key == patchesJSON6902:
		return nil, problem.New("", "its patch is no list of operations").Fix("move it to patches")
	case entry.Target != nil && len(parsed) > 1:
		return nil, problem.New("", "it has a target and several patches").Fix("give each an entry of its own")
	}
	return parsed, nil
}

func parseJSONPatch(p patch) ([]patch, error) {
	if p.Target == nil || p.key == patchesJSON6902 && p.Target.Name == "" {
		return nil, problem.New("", "its JSON patch has no target").Fix("give it one, with a kind and a name")
	}
	if _, err := jsonpatch.DecodePatch([]byte(p.Patch.Patch)); err != nil {
		return nil, explain("its patch is not valid", err)
	}
	return []patch{p}, nil
}

func parseMergePatches(entry types.Patch, key patchKey, text []byte) (parsed []patch, err error) {
	err = catchPanic(func() error {
		text, _ = yaml.JSONToYAML(text) // or JSON's quotes would stick to the fields that it sets
		resources, err := factory.SliceFromBytes(text)
		for _, merge := range resources {
			entry.Patch = merge.MustString()
			if entry.Options != nil && entry.Options.AllowNameChange {
				merge.AllowNameChange()
			}
			if entry.Options != nil && entry.Options.AllowKindChange {
				merge.AllowKindChange()
			}
			parsed = append(parsed, patch{Patch: entry, key: key, merge: merge})
		}
		return err
	})
	return parsed, err
}

func (p patch) apply(s *set) error {
	targets, err := p.targets(s)
	switch {
	case p.key == patchesJSON6902:
		s.forCharts.PatchesJson6902 = append(s.forCharts.PatchesJson6902, p.Patch) //nolint:staticcheck // it runs later than patches
	case p.Target != nil || len(targets) == 0:
		s.forCharts.Patches = append(s.forCharts.Patches, p.Patch)
	}
	failure := s.change("its patch", targets, func(o *object) error {
		if p.merge == nil {
			return p.applyOperations(o)
		}
		return p.applyMerge(o, s.schema)
	})
	return cmp.Or(err, failure)
}

func (p patch) applyMerge(o *object, custom *schema) error {
	merge := p.merge.DeepCopy()
	custom.markLists(merge.YNode(), o.id().Gvk)
	if p.Target == nil && p.key == patches {
		return o.ApplySmPatch(merge)
	}
	return o.alone().ApplySmPatch(resource.MakeIdSet([]*resource.Resource{o.Resource}), merge)
}

// applyOperations keeps kustomize's notes on the object, even if the patch replaces all annotations.
func (p patch) applyOperations(o *object) error {
	if p.key == patches {
		o.StorePreviousId()
	}
	notes := kioutil.GetInternalAnnotations(&o.RNode)
	if _, err := (patchjson6902.Filter{Patch: p.Patch.Patch}).Filter(o.nodes()); err != nil {
		return err
	}
	annotations := o.GetAnnotations()
	maps.Copy(annotations, notes)
	return o.SetAnnotations(annotations)
}
