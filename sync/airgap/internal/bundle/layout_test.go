package bundle

import (
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

func TestOnlyAReferenceNamesARepository(t *testing.T) {
	id := digest.FromString("image").String()
	tests := []struct {
		containerd, refName string
		want                Listed
	}{
		{"", "", Listed{}},
		{"", "1.0", Listed{Tag: "1.0"}},
		{"", "1.0@" + id, Listed{Tag: "1.0"}},
		{"", "release/1.0", Listed{Tag: "release/1.0"}},
		{"", "@" + id, Listed{}},
		{"", id, Listed{}},
		{"", "app:1", Listed{Reference: "app:1"}},
		{"", "quay.io/team/app", Listed{Reference: "quay.io/team/app"}},
		{"", "team/app@" + id, Listed{Reference: "team/app@" + id}},
		{"quay.io/team/app:1", "1", Listed{Reference: "quay.io/team/app:1"}},
		{"nginx@" + id, "@" + id, Listed{Reference: "nginx@" + id}},
		{id, id, Listed{}},
		{"docker.io/library/" + id, "", Listed{}},
		{"moby-dangling@" + id, "", Listed{}},
		{"import-2026-01-02@" + id, "", Listed{}},
		{"import-2026-01-02:1.0", "1.0", Listed{Tag: "1.0"}},
	}
	for _, test := range tests {
		desc := ocispec.Descriptor{Annotations: map[string]string{ContainerdName: test.containerd, ocispec.AnnotationRefName: test.refName}}
		if got := listedFrom(desc); got != test.want {
			t.Errorf("%q and %q give %+v, want %+v", test.containerd, test.refName, got, test.want)
		}
	}
}
