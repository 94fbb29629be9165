package helmfile

import (
	"cmp"
	"strings"

	"go.yaml.in/yaml/v4"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/kustomize"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// values merges a release's in the order in which helmfile hands them to Helm.
func (r *release) values() *site.Values {
	values := &site.Values{}
	entries := r.prefixed(nonNull(r.expandAll(r.ValuesTemplate), r.Values))
	values.Merge(r.file.mergeValues(nil, entries, r.ifMissing()))
	if len(r.Secrets) > 0 {
		values.Merge(r.file.secretValues(r.prefixed(r.Secrets)))
		r.warn(problem.New("", "its secrets are not decrypted, so it is rendered with placeholders for them").
			Fix("keep what decides its images in plain values"))
	}
	for _, s := range r.SetTemplate {
		s.Name = r.expand(s.Name)
		s.Value = r.expand(s.Value)
		r.set(values, s, false)
	}
	for _, s := range r.Set {
		r.set(values, s, false)
	}
	for _, s := range r.SetString {
		r.set(values, s, true)
	}
	return values
}

func (r *release) ifMissing() string { return cmp.Or(r.MissingFileHandler, r.file.MissingFileHandler) }

func (r *release) warn(err error) { r.file.scope.Warn(r.at, err) }

// expandAll works out the templates in inline values. helmfile build has moved them into values.
func (r *release) expandAll(entries []*entry) (expanded []*entry) {
	if r.file.isBuilt {
		return nil
	}
	for _, e := range nonNull(entries) {
		expanded = append(expanded, &entry{node: r.expandNode(e.node), at: e.at})
	}
	return expanded
}

// expandNode returns a copy, since other releases may share the node.
func (r *release) expandNode(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return r.expandNode(node.Alias)
	}
	expanded := *node
	expanded.Value = r.expand(node.Value)
	expanded.Content = nil
	for _, child := range node.Content {
		expanded.Content = append(expanded.Content, r.expandNode(child))
	}
	return &expanded
}

func (r *release) prefixed(entries []*entry) []*entry {
	entries = nonNull(entries)
	for i, e := range entries {
		if e.isPath() {
			entries[i] = &entry{node: &yaml.Node{Kind: yaml.ScalarNode, Value: r.ValuesPathPrefix + e.node.Value}, at: e.at}
		}
	}
	return entries
}

// escape is helmfile's, for Helm's --set.
var escape = strings.NewReplacer("{", `\{`, "}", `\}`, ",", `\,`).Replace

func (r *release) set(values *site.Values, s setting, asString bool) {
	key := escape(s.Name)
	var err error
	switch {
	case isReference(s.Value):
		err = values.Set(key, site.Unknown(s.Name), asString)
	case s.Value != "":
		err = values.Set(key, escape(s.Value), asString)
	case s.File != "":
		err = values.SetLiteral(key, r.contentOf(s))
	case len(s.Values) > 0:
		err = values.Set(key, listOf(s.Values), asString)
	}
	if err != nil {
		r.file.fail(r.at, err)
	}
}

func listOf(items []string) string {
	var escaped []string
	for _, item := range items {
		escaped = append(escaped, escape(item))
	}
	return "{" + strings.Join(escaped, ",") + "}"
}

// contentOf returns the content of a file for --set-file, or else a placeholder. Such a file is often a key that is
// kept out of the repository.
func (r *release) contentOf(s setting) string {
	file, err := r.file.locate(r.at, r.expand(s.File))
	if err != nil {
		return site.Unknown(s.Name)
	}
	file.Use()
	text, err := file.Text()
	if err != nil {
		return site.Unknown(s.Name)
	}
	return string(text)
}

func (r *release) overlays() [][]byte {
	patches := r.patches()
	if len(patches) == 0 {
		return nil
	}
	return [][]byte{kustomize.Overlay{Patches: patches}.Text()}
}

func (r *release) patches() (patches []types.Patch) {
	if len(r.Transformers) > 0 || r.PostRenderer != "" {
		r.warn(problem.New("", "its transformers or its postRenderer are not run").
			Fix("list any image that they add or change under images"))
	}
	for _, fields := range r.file.documentsOf(r.JSONPatches, r.ifMissing()) {
		patch := types.Patch{Patch: site.Text(fields["patch"])}
		if err := site.Decode(fields["target"], &patch.Target); err != nil {
			r.file.fail(r.at, err)
			continue
		}
		patches = append(patches, patch)
	}
	for _, fields := range r.file.documentsOf(r.StrategicMergePatches, r.ifMissing()) {
		patches = append(patches, types.Patch{Patch: site.Text(fields)})
	}
	return patches
}

// addManifests applies a folder that is no chart. A few of the values are settings of its kustomization.
func (r *release) addManifests(dir tree.Path, values map[string]any) error {
	overlay := kustomize.Overlay{Patches: r.patches()}
	if kustomize.Has(dir) {
		if err := site.Decode(values["images"], &overlay.Images); err != nil {
			return err
		}
	}
	objects, err := kustomize.Build(r.file.scope, dir, overlay)
	r.file.scope.Apply(objects...)
	return err
}
