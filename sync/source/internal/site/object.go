package site

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"strings"

	"github.com/atoll/atoll/config/problem"
)

// Object is a Kubernetes object. It is not changed once it is applied.
type Object struct {
	APIVersion, Kind string
	Namespace, Name  string
	// Fields is all of it, as encoding/json would decode it.
	Fields map[string]any
	Origin Origin

	scope *Scope // that applied it
}

// NewObject returns the object that fields describe.
func NewObject(fields map[string]any, origin Origin) *Object {
	o := &Object{Fields: fields, Origin: origin}
	o.APIVersion = o.String("apiVersion")
	o.Kind = o.String("kind")
	o.Namespace = o.String("metadata", "namespace")
	o.Name = o.String("metadata", "name")
	o.Origin.Object = o.Kind + "/" + o.Name
	return o
}

// Type is an API group and a kind. The core group is "".
type Type struct{ Group, Kind string }

// The types that hold values.
var (
	ConfigMap = Type{Kind: "ConfigMap"}
	Secret    = Type{Kind: "Secret"}
)

// Type returns the object's API group and kind.
func (o *Object) Type() Type {
	group, _, versioned := strings.Cut(o.APIVersion, "/")
	if !versioned {
		group = ""
	}
	return Type{Group: group, Kind: o.Kind}
}

// Get follows keys down through fields, and returns nil where one is missing.
func Get(fields map[string]any, keys ...string) any {
	var value any = fields
	for _, key := range keys {
		inner, _ := value.(map[string]any)
		value = inner[key]
	}
	return value
}

// Get is [Get] for the object's fields.
func (o *Object) Get(keys ...string) any { return Get(o.Fields, keys...) }

// String is [Object.Get] for a string.
func (o *Object) String(keys ...string) string {
	text, _ := o.Get(keys...).(string)
	return text
}

// DecodeSpec fills a struct from the object's spec, by its json tags.
func (o *Object) DecodeSpec(into any) error { return Decode(o.Get("spec"), into) }

// Decode fills a struct from fields, by its json tags. Its error repeats no value.
func Decode(fields, into any) error {
	text, err := json.Marshal(fields)
	if err == nil {
		err = json.Unmarshal(text, into)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		found, _, _ := strings.Cut(wrong.Value, " ")
		return problem.New("", "its field %s cannot be a %s", wrong.Field, found).
			Fix("correct it, and put a text that looks like a number in quotes")
	}
	return err
}

// Data returns what a ConfigMap or a Secret holds. A value that is encrypted is [Unknown].
func (o *Object) Data() map[string]string {
	data := map[string]string{}
	for _, field := range []string{"binaryData", "data", "stringData"} {
		encoded := field == "binaryData" || field == "data" && o.Kind == Secret.Kind
		values, _ := o.Fields[field].(map[string]any)
		for key, value := range values {
			data[key] = Text(value)
			if encoded {
				data[key] = fromBase64(key, data[key])
			}
		}
	}
	return data
}

func (o *Object) hasReadableData() bool {
	for _, value := range o.Data() {
		if value != "" && !IsWhollyUnknown(value) {
			return true
		}
	}
	return false
}

func fromBase64(key, text string) string {
	plain, err := base64.StdEncoding.DecodeString(strings.TrimSpace(text))
	if err != nil {
		return Unknown(key)
	}
	return string(plain)
}

// Text returns a string as it is, nil as "", and any other value of an object as JSON.
func Text(value any) string {
	if text, ok := value.(string); ok || value == nil {
		return text
	}
	text, _ := json.Marshal(value) // it came from JSON
	return string(text)
}
