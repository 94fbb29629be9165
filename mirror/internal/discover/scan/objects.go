package scan

import (
	"crypto/sha256"
	"fmt"
	"path"
	"strings"

	"github.com/atoll/atoll/mirror/internal/discover/given"
	"github.com/atoll/atoll/mirror/internal/discover/quickyaml"
)

// Object is a Kubernetes object in its JSON form, and how it came about.
type Object struct {
	Fields map[string]any
	Source string
	// Strongest is the kind of its pods' images.
	Strongest Kind
	// Fragment means that parts of it are missing.
	Fragment bool

	holder string // the title of the object that it is nested in
	hooks  string // its helm.sh/hook annotation, or that of the List around it
}

// Documents splits a YAML stream as Helm does, at every line that starts with "---".
// Helm's own function trims each document, which a file under crds/ may not survive.
func Documents(text string) []string {
	return strings.Split(strings.TrimPrefix(text, "---"), "\n---")
}

// Sum identifies a document. It hashes it piece by piece, since a copy of megabytes takes longer than their hash.
func Sum(document string) [sha256.Size]byte {
	hash := sha256.New()
	piece := make([]byte, min(len(document), 4<<10))
	for document != "" {
		n := copy(piece, document)
		hash.Write(piece[:n])
		document = document[n:]
	}
	return [sha256.Size]byte(hash.Sum(nil))
}

// Decode reads one document of a rendered file.
func Decode(source, document string, strongest Kind) (Object, error) {
	object := Object{Source: source, Strongest: strongest}
	// Helm trims what it renders, which corrects a stray indent, and leaves crds/ as it is.
	err := quickyaml.Unmarshal(strings.TrimSpace(document), &object.Fields)
	if err != nil && quickyaml.Unmarshal(document, &object.Fields) != nil {
		return object, fmt.Errorf("%s is not a valid manifest, so Helm would refuse it too (%s); check the chart's values", source, given.Cause(err.Error()))
	}
	object.hooks = strings.ToLower(scalar(lookup(object.Fields, "metadata", "annotations", "helm.sh/hook")))
	return object, nil
}

// Items returns what a List holds, at any depth, and any other object itself.
func (o Object) Items() (objects []Object) {
	items, ok := o.Fields["items"].([]any)
	if !ok || !strings.HasSuffix(o.Kind(), "List") || isSecret(o.Fields) {
		return []Object{o}
	}
	for _, item := range items {
		o.Fields, _ = item.(map[string]any)
		objects = append(objects, o.Items()...)
	}
	return objects
}

// Kind returns the object's kind in Kubernetes.
func (o Object) Kind() string { return scalar(o.Fields["kind"]) }

// Title returns the object's kind and name.
func (o Object) Title() string {
	return strings.TrimSpace(o.Kind() + " " + o.metadata("name"))
}

// Group returns the object's API group, which is "" for the core.
func (o Object) Group() string { return path.Dir("/" + o.apiVersion())[1:] }

func (o Object) apiVersion() string { return scalar(o.Fields["apiVersion"]) }

func (o Object) metadata(key string) string {
	return scalar(lookup(o.Fields, "metadata", key))
}

// IsHook reports whether Helm creates the object apart from the release.
func (o Object) IsHook() bool { return o.hooks != "" }

// isTest reports whether nothing but helm test creates the object. Helm 2 had test-failure, and later ones skip it.
func (o Object) isTest() bool {
	test := false
	for hook := range strings.SplitSeq(o.hooks, ",") {
		switch strings.TrimSpace(hook) {
		case "test", "test-success", "test-failure":
			test = true
		case "":
		default:
			return false
		}
	}
	return test
}
