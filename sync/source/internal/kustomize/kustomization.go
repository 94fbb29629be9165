package kustomize

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// kustomization knows where its entries are written.
type kustomization struct {
	types.Kustomization
	file tree.Path
	node *yaml.Node
	// elsewhere is the place of an entry that the file does not have.
	elsewhere site.Origin
}

// at returns the place of a key's value.
func (k *kustomization) at(key string) site.Origin {
	node := site.Field(k.node, key)
	if node == nil {
		return k.elsewhere
	}
	return site.At(k.file, node.Line)
}

// entry returns the place of an item in the lists under keys, which count as one list.
func (k *kustomization) entry(i int, keys ...string) site.Origin {
	for _, key := range keys {
		list := site.Field(k.node, key)
		if list == nil {
			continue
		}
		if i < len(list.Content) {
			return site.At(k.file, list.Content[i].Line)
		}
		i -= len(list.Content)
	}
	return k.elsewhere
}

// readKustomization returns what is valid of a folder's kustomization.
func (l *loader) readKustomization(files []tree.Path) *kustomization {
	k := &kustomization{file: files[0], elsewhere: site.At(files[0], 1)}
	if len(files) > 1 {
		l.report(k.elsewhere, problem.New("", "its folder has %s too, and kustomize takes only one", files[1].Base()).Fix("remove one"))
	}
	if err := l.parseKustomization(k); err != nil {
		l.leaveOut(k.elsewhere, err)
	}
	k.FixKustomization()
	if wrong := k.EnforceFields(); len(wrong) > 0 {
		l.report(k.elsewhere, problem.New("", "its %s", wrong[0]).Fix("correct it"))
	}
	return k
}

func (l *loader) parseKustomization(k *kustomization) error {
	text, err := l.readFile(k.file)
	if err != nil {
		return err
	}
	documents, err := config.ParseDocuments(k.file.String(), text)
	if err != nil {
		return err
	}
	if len(documents) == 0 || documents[0].Kind != yaml.MappingNode {
		return errEmpty
	}
	k.node = documents[0]
	if k.Unmarshal(text) != nil {
		return l.keepValidKeys(k)
	}
	// Flux takes a folder whose resources are all commented out.
	if k.CheckEmpty() != nil && (len(l.chain) > 1 || site.Field(k.node, "resources") == nil) {
		return errEmpty
	}
	return nil
}

var errEmpty = problem.New("", "the kustomization is empty").Fix("list its resources, or write resources: []")

// keepValidKeys reports each key that kustomize refuses, and decodes the others.
func (l *loader) keepValidKeys(k *kustomization) error {
	value, err := site.Value(k.node, k.file.String())
	if err != nil {
		return err
	}
	fields, _ := value.(map[string]any)
	for pair := range slices.Chunk(k.node.Content, 2) {
		key := pair[0]
		if err := decodeStrictly(map[string]any{key.Value: fields[key.Value]}, &types.Kustomization{}); err != nil {
			l.leaveOut(site.At(k.file, key.Line), err)
			delete(fields, key.Value)
		}
	}
	if !l.layer.partial { // no key is at fault in YAML 1.2, and kustomize reads 1.1
		l.report(k.elsewhere, problem.New("", "kustomize takes a value in it for another type").
			Fix("put words such as yes, no and on in quotes"))
	}
	return decodeStrictly(fields, &k.Kustomization)
}

var unknownField = regexp.MustCompile(`unknown field ("[\w.-]+")`)

func decodeStrictly(fields map[string]any, k *types.Kustomization) error {
	text, _ := json.Marshal(fields) // they came from JSON
	err := k.Unmarshal(text)
	if err == nil {
		return nil
	}
	if match := unknownField.FindStringSubmatch(err.Error()); match != nil {
		return problem.New("", "a kustomization has no field %s", match[1]).Fix("correct or remove it")
	}
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType {
		return site.Decode(fields, &types.Kustomization{})
	}
	return explain("the kustomization is not valid", err)
}
