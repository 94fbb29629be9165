package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
)

func TestEachClientIsLedIntoTheFilledRegistryAndNeverToAtoll(t *testing.T) {
	caFile := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(caFile, []byte("subject=CN=corp\r\n"+newSite(t).CA), 0o644); err != nil {
		t.Fatal(err)
	}
	registry := Filled{
		Destination: config.Destination{Host: "harbor.corp", Path: "mirror"}, Settings: config.Upstream{CAFile: caFile}, Login: true, Offline: true,
		Holdings: Holdings{Images: []string{"git.corp_8443/app"}, Charts: []string{"ghcr.io/org/web"}, OCICharts: []string{"ghcr.io/org/web"}, Versions: map[string][]string{"ghcr.io/org/web": {"1.0.0"}}},
	}
	const endpoint = "https://harbor.corp/v2/mirror/git.corp_8443"
	want := map[string][]string{
		"containerd": {endpoint, "override_path = true"},
		"docker":     {endpoint, "harbor.corp/mirror/registry.k8s.io/pause"},
		"k3s":        {endpoint},
		"rke2":       {endpoint},
		"podman":     {"harbor.corp/mirror/git.corp_8443"},
		"crio":       {"harbor.corp/mirror/git.corp_8443"},
		"helm":       {"helm registry login harbor.corp", "helm pull oci://harbor.corp/mirror/ghcr.io/org/web"},
		"flux":       {"url: oci://harbor.corp/mirror/ghcr.io/org", "url: oci://harbor.corp/mirror/original/ghcr.io/org"},
		"argocd":     {"url: harbor.corp/mirror/ghcr.io/org", "url=harbor.corp/mirror/"},
	}
	for _, target := range Targets() {
		if target.Registry != (want[target.Name] != nil) {
			t.Errorf("%s is not tested as what it is", target.Name)
		}
		if !target.Registry {
			continue
		}
		result := must(ForRegistry(target, must(config.Load("")), registry, Options{}))
		var all strings.Builder
		for _, file := range result.Files {
			all.WriteString(file.Path + "\n" + file.Content)
		}
		for _, note := range result.Notes {
			all.WriteString(note.Text + "\n" + note.Code + "\n")
		}
		for _, part := range append(want[target.Name], "The registry needs a login") {
			if !strings.Contains(all.String(), part) {
				t.Errorf("%s lacks %q:\n%s", target.Name, part, &all)
			}
		}
		for _, part := range []string{"localhost", anyHost + "/", "'*'", "repo add", "registry-mirrors", "subject=CN"} {
			if strings.Contains(all.String(), part) {
				t.Errorf("%s has %q:\n%s", target.Name, part, &all)
			}
		}
	}
}
