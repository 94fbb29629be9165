package view

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/store"
)

var pastedCases = map[string]string{
	"nginx:1.27": "docker.io/library/nginx 1.27",
	"registry-1.docker.io/library/nginx:1.27":             "docker.io/library/nginx 1.27",
	"atoll.corp:5000/original/docker.io/library/nginx:1":  "docker.io/library/nginx 1",
	"harbor.corp/mirror/docker.io/nginx:1":                "docker.io/library/nginx 1",
	"localhost:5001/team/app:Tag":                         "team/app Tag",
	"Registry.corp:8443/app:1":                            "registry.corp_8443/app 1",
	"quay.io/other/nginx:1":                               "",
	"quay.io/team/app:1":                                  "",
	`Back-off pulling image \"nginx:1.27\"`:               "docker.io/library/nginx 1.27",
	"image=nginx:1.27,":                                   "docker.io/library/nginx 1.27",
	"/v2/app/manifests/1?ns=registry.corp%3A8443: 404":    "registry.corp_8443/app 1",
	"GET http://atoll.corp:5000/v2/team/app/tags/list":    "team/app ",
	"/token?scope=repository%3Alibrary%2Fnginx%3Apull":    "docker.io/library/nginx ",
	"pull access denied for nginx, repository is unknown": "docker.io/library/nginx ",
	"nginx nonsense":                                      "",
	"https://charts.example/Stable/web-1.0.0-rc.1.tgz":    "charts.example/stable/web 1.0.0-rc.1",
	"stable/web":     "charts.example/stable/web ",
	"/ : @ :// /v2/": "",
}

func namedIn(text string) string {
	cfg := &config.Config{Addresses: []config.Address{{Scheme: "http", Host: "atoll.corp:5000"}}}
	var repos []store.Repository
	for _, name := range strings.Fields("charts.example/stable/web docker.io/library/nginx registry.corp_8443/app team/app") {
		repos = append(repos, store.Repository{Name: name})
	}
	named := parsePasted(text).named(cfg, repos, false)
	var found []string
	for _, repo := range slices.Sorted(maps.Keys(named)) {
		found = append(found, fmt.Sprint(repo, " ", named[repo][0].tag))
	}
	return strings.Join(found, ", ")
}

func TestANameIsFoundHoweverAClientPrintsIt(t *testing.T) {
	for text, want := range pastedCases {
		if got := namedIn(text); got != want {
			t.Errorf("%s names %q, want %q", text, got, want)
		}
	}
}

func TestOnlyAWholeWordOfHexDigitsIsADigest(t *testing.T) {
	const text = `docker://sha256:ABCD1 app:sha256-ef012.sig (0123456789ab) 0123456789a pod 0c3b5b5c-7f0e-4a3e-9d57-5b0f3c1d2e4f`
	if got := fmt.Sprint(parsePasted(text).digests); got != "[abcd1 ef012 0123456789ab]" {
		t.Errorf("got %s", got)
	}
}

func FuzzASearchNamesOnlyWhatItSpells(f *testing.F) {
	for text := range pastedCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if got := namedIn(text); strings.Contains(got, "nginx") && !strings.Contains(text, "%") && !strings.Contains(strings.ToLower(text), "nginx") {
			t.Errorf("%q names %s", text, got)
		}
	})
}
