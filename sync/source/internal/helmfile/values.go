package helmfile

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// merge lays values over one another as Helm does, and changes none of them.
func merge(layers ...map[string]any) map[string]any {
	var values site.Values
	for _, layer := range layers {
		values.Merge(layer)
	}
	return values.Map()
}

func (h *helmfile) mergeValues(base map[string]any, entries []*entry, ifMissing string) map[string]any {
	return merge(append([]map[string]any{base}, h.documentsOf(entries, ifMissing)...)...)
}

// documentsOf returns the mappings that entries have inline or name by path.
func (h *helmfile) documentsOf(entries []*entry, ifMissing string) (all []map[string]any) {
	for _, e := range nonNull(entries) {
		if !e.isPath() {
			all = append(all, h.mappingOf(e.node, e.at))
			continue
		}
		for _, file := range h.filesOf(e, ifMissing) {
			for _, document := range h.readValues(file) {
				all = append(all, h.mappingOf(document, site.At(file, document.Line)))
			}
		}
	}
	return all
}

func (h *helmfile) mappingOf(node *yaml.Node, at site.Origin) map[string]any {
	value, err := site.Value(node, at.File)
	fields, ok := value.(map[string]any)
	switch {
	case err != nil:
		h.fail(at, err)
	case !ok && value != nil:
		h.fail(at, problem.New("", `these values are not "key: value" lines`).Fix("correct them"))
	}
	hideSecrets(fields, "", isReference)
	return fields
}

// readValues masks a file that is a template.
func (h *helmfile) readValues(file tree.Path) []*yaml.Node {
	h.use(file)
	text, err := file.Text()
	if err != nil {
		h.fail(site.At(file, 0), err)
		return nil
	}
	whole := part{text: text, file: site.At(file, 0)}
	first := bytes.Index(text, []byte("{{"))
	if first < 0 || !strings.HasSuffix(file.Name, ".gotmpl") {
		documents, err := whole.documents()
		if err != nil {
			h.fail(whole.file, err)
		}
		return documents
	}
	h.fail(site.At(file, 1+bytes.Count(text[:first], []byte("\n"))), errTemplated)
	masked := mask(whole, h.context())
	documents, _ := masked.documents() // it has been said that the file is not read in full
	for _, document := range documents {
		masked.hideConditional(document, 0)
	}
	return slices.DeleteFunc(documents, func(document *yaml.Node) bool { return document.Kind != yaml.MappingNode })
}

// secretValues returns the keys of files that helm-secrets decrypts. A file may well be kept out of the repository.
func (h *helmfile) secretValues(entries []*entry) map[string]any {
	values := h.mergeValues(nil, entries, "Warn")
	delete(values, "sops")
	hideSecrets(values, "", func(any) bool { return true })
	return values
}

// isReference reports whether helmfile fetches a value from a store of secrets: https://github.com/helmfile/vals
func isReference(value any) bool {
	text, _ := value.(string)
	return strings.Contains(text, "ref+") && strings.Contains(text, "://")
}

// hideSecrets puts placeholders for the secret scalars in value, which key holds.
func hideSecrets(value any, key string, isSecret func(any) bool) any {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			value[name] = hideSecrets(field, name, isSecret)
		}
	case []any:
		for i, item := range value {
			value[i] = hideSecrets(item, key, isSecret)
		}
	default:
		if isSecret(value) {
			return site.Unknown(key)
		}
	}
	return value
}
