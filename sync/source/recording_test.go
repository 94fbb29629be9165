package source

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
)

func TestARecordingIsFoundWhereverItLies(t *testing.T) {
	const marked = "recording: 1\nimages: [r.example/app:1]"
	for _, c := range []struct{ source, file, text, want string }{
		{"seen", "seen", marked, "image r.example/app:1 (seen:2)"},
		{"site", "site/deep/seen.yaml", marked, "image r.example/app:1 (site/deep/seen.yaml:2)"},
		{"site", "site/built/seen.yaml", marked, "image r.example/app:1 (site/built/seen.yaml:2)"},
		{"site", "site/mine.yaml", "images: [r.example/app:1]", "image r.example/app:1 (site/mine.yaml:1)"},
		{"{exec: [cat, seen]}", "seen", marked, "image r.example/app:1 (output of cat at atoll.yaml:1:2)"},
		{"site", "site/values.yaml", "images: [app]", ""},
		{"site", "site/prod.yaml", "images: [{name: app}]", ""},
		{"site", "site/seen.yaml", "recording: 1\nimages: [{name: app}]", "unresolved (site/seen.yaml:2)"},
		{"seen", "seen", "recording: 2\nmore: 1", "unresolved (seen:1)"},
		{"seen", "seen", "images: [{list: /etc/hostname}]", "unresolved (seen:1)"},
		{"seen", "seen", "images: [{list: atoll.yaml}]", "unresolved (seen:1)"},
		{"seen", "seen", "charts: [{repo: 'oci://r.example', name: a, values: [../values.yaml]}]", "unresolved (seen:1)"},
		{"seen", "seen", "charts: [{path: site}]", "unresolved (seen:1)"},
		{"seen", "seen", "charts: [{repo: 'https://ann:secret@c.example', name: a}]", "unresolved (seen:1)"},
	} {
		t.Run(c.file+" "+c.text, func(t *testing.T) {
			files := fstest.MapFS{c.file: {Data: []byte(c.text)}, "site/built/kustomization.yaml": {Data: []byte("resources: []")}}
			cfg := load(t, files, "sources: ["+c.source+"]")
			if got := strings.Join(readAll(t, cfg, Inputs(cfg), nil).Lines(), "\n"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestARecordedChartHasItsKeysAndThoseOfItsSource(t *testing.T) {
	cfg := load(t, fstest.MapFS{
		"site/prod.txt": {Data: []byte("replicas: 2")},
		"site/seen.yaml": {Data: []byte(`recording: 1
charts: [{repo: "https://c.example", name: db, versions: 1.0.0, values: [prod.txt], namespace: data, extraImages: [agent]}]
rehearsed: [{repo: "https://c.example/", name: db, versions: [1.0.0, 1.1.0]}]`)},
	}, "sources: [{path: site, kubeVersion: '1.30'}]")
	found := Read(t.Context(), cfg, Inputs(cfg), nil).Found()
	r := found.Releases[0]
	if got, want := fmt.Sprintf("%s %s %s %s", r.Rendering.Values, r.Rendering.Namespace, r.Rendering.KubeVersion, r.Rendering.ExtraImages), "[replicas: 2] data 1.30 [agent]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if r.NamedBy == "" {
		t.Error("what clients chose passes for the user's own, and may be on a private address")
	}
	if !found.Rehearsed.Has(r.Chart.Repo, "db", "v1.1.0") || found.Rehearsed.Has(r.Chart.Repo, "db", "1.2.0") {
		t.Errorf("before the first round, rehearsed is %v", found.Rehearsed)
	}
}
