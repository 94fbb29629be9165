package rewrite

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config/yamledit"
)

// addPatches notes those in the fields that a kustomization has for them. Their files are in folder, or with "" nowhere.
func (p *planner) addPatches(holder value, folder string) {
	for _, entry := range holder.get("patchesStrategicMerge").items() {
		p.addPatch(slices.Concat(inline(entry), p.patchFile(folder, entry)), value{})
	}
	for _, entry := range slices.Concat(holder.get("patches").items(), holder.get("patchesJson6902").items()) {
		p.addPatch(slices.Concat(inline(entry.get("patch")), p.patchFile(folder, entry.get("path"))), entry.get("target"))
	}
}

// inline returns the documents of a patch that is written as text, or in Flux's older APIs as YAML.
func inline(patch value) []value {
	if patch.is(yaml.ScalarNode) {
		return patch.embedded()
	}
	return []value{patch}
}

// patchFile returns the documents in a patch's file. If there is none, kustomize will say so.
func (p *planner) patchFile(folder string, name value) []value {
	file := path.Join(folder, name.String())
	if folder == "" || !filepath.IsLocal(file) {
		return nil
	}
	f, err := p.open(file)
	if err != nil || f.parse(yamledit.Unmasked) != nil {
		return nil
	}
	p.objects.patchFiles[f.text] = true
	return f.documents()
}

func (p *planner) addPatch(documents []value, target value) {
	for _, document := range documents {
		if document.is(yaml.MappingNode) {
			p.addTargeted(document, target)
		}
		for _, operation := range document.items() {
			if op := operation.get("op").String(); op == "add" || op == "replace" || op == "test" {
				p.addTargeted(asMerge(operation), target)
			}
		}
	}
}

// addTargeted notes a strategic merge patch, once for each kind that its target may choose.
func (p *planner) addTargeted(fields, target value) {
	patch := objectOf(fields)
	patch.isPatch = true
	if target.exists() {
		patch.names = selector(target.get("name").String())
	}
	kinds := []string{patch.kind}
	if pattern := target.get("kind").String(); pattern != "" {
		kinds = kindsFor(pattern, target.get("group").String())
		patch.kind = pattern
	}
	for _, kind := range kinds {
		one := *patch
		one.kind = kind
		p.objects.patches = append(p.objects.patches, &one)
	}
	p.addHeldBy(patch)
}

func kindsFor(kindPattern, groupPattern string) (kinds []string) {
	for kind, group := range groups {
		if selector(kindPattern).MatchString(kind) && selector(groupPattern).MatchString(group) {
			kinds = append(kinds, kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

// selector reads a field of a target as kustomize does.
func selector(pattern string) *regexp.Regexp {
	compiled, err := regexp.Compile("^(?:" + cmp.Or(pattern, ".*") + ")$")
	if err != nil {
		return regexp.MustCompile(`^\b$`) // which matches nothing
	}
	return compiled
}

// pointerEscapes are those of https://www.rfc-editor.org/rfc/rfc6901#section-4.
var pointerEscapes = strings.NewReplacer("~1", "/", "~0", "~")

// asMerge returns an object that has only what an operation of a JSON patch sets, with the operation's own node for that.
func asMerge(operation value) value {
	v := operation.get("value")
	if !v.exists() {
		return value{}
	}
	for _, key := range slices.Backward(strings.Split(operation.get("path").String(), "/")[1:]) {
		if _, err := strconv.Atoi(key); err == nil || key == "-" {
			v.node = &yaml.Node{Kind: yaml.SequenceNode, Content: []*yaml.Node{v.node}}
		} else {
			v = v.under(pointerEscapes.Replace(key))
		}
	}
	return v
}
