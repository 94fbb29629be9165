package sitetest

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// Object returns a document of one line, so that in a file of them the nth is on line n.
// name may be NAMESPACE/NAME, and fields are in YAML's flow style.
func Object(apiVersion, kind, name, fields string) string {
	namespace, name, found := strings.Cut(name, "/")
	if !found {
		return Object(apiVersion, kind, "/"+namespace, fields)
	}
	return fmt.Sprintf("--- {apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %q}, %s}\n", apiVersion, kind, namespace, name, fields)
}

// Pod returns an [Object] that runs an image.
func Pod(name, image string) string {
	return Object("v1", "Pod", name, fmt.Sprintf("spec: {containers: [{name: main, image: %q}]}", image))
}

// ExpectValues fails the test unless the merged values of the one release are those in want, which is YAML.
func (r Result) ExpectValues(t testing.TB, want string) {
	t.Helper()
	if len(r.Releases) != 1 {
		t.Fatalf("found %d releases, and want one:\n%s", len(r.Releases), r.Messages())
	}
	var got, wanted site.Values
	for _, document := range r.Releases[0].Rendering.Values {
		if err := got.MergeYAML("found", document); err != nil {
			t.Fatal(err)
		}
	}
	if err := wanted.MergeYAML("wanted", []byte(want)); err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got.Documents(), wanted.Documents()) {
		t.Errorf("values:\n%s\nwant:\n%s\nmessages:\n%s", got.Documents(), wanted.Documents(), r.Messages())
	}
}

// ExpectMessage fails the test unless [Result.Messages] has each of the parts.
func (r Result) ExpectMessage(t testing.TB, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(r.Messages(), part) {
			t.Errorf("no message has %q:\n%s", part, r.Messages())
		}
	}
}
