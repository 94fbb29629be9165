package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

func TestKubespraysURLsChangeOnlyWhereAtollHasItsFiles(t *testing.T) {
	const at = "http://atoll:5000"
	const kubeadm = "https://dl.k8s.io/release/v1.34.1/bin/linux/amd64/kubeadm"
	const other = "https://github.com/org/app/releases/download/v1/install.yaml"
	for name, c := range map[string]struct {
		config, stored string
		want           map[string]string
	}{
		"no files":        {want: map[string]string{}},
		"some other file": {stored: other, want: map[string]string{}},
		"listed and stored": {config: "files: [" + kubeadm + "]", stored: other,
			want: map[string]string{"files_repo": at, "dl_k8s_io_url": at + "/dl.k8s.io", "github_url": at + "/github.com"}},
		"on demand": {config: "onDemand: [dl.k8s.io, get.helm.sh]",
			want: map[string]string{"files_repo": at, "dl_k8s_io_url": at + "/dl.k8s.io", "get_helm_url": at + "/get.helm.sh"}},
		"offline": {config: "offline: true", stored: kubeadm, want: map[string]string{
			"files_repo": at, "dl_k8s_io_url": at + "/dl.k8s.io", "github_url": at + "/github.com", "get_helm_url": at + "/get.helm.sh",
			"storage_googleapis_url": at + "/storage.googleapis.com",
			"argocd_install_url":     at + "/raw.githubusercontent.com/argoproj/argo-cd/v{{ argocd_version }}/manifests/install.yaml",
		}},
	} {
		file := filepath.Join(t.TempDir(), "atoll.yaml")
		if err := os.WriteFile(file, []byte("addresses: ["+at+"]\n"+c.config), 0o644); err != nil {
			t.Fatal(err)
		}
		var held Holdings
		for url := range strings.FieldsSeq(c.stored) {
			held.Files = append(held.Files, must(naming.ParseFile(url)))
		}
		got := kubesprayVariables{Downloads: map[string]string{}}
		result := must(Render("kubespray", Describe(must(config.Load(file)), nil, held), Options{}))
		if err := yaml.Unmarshal([]byte(result.Main.Content), &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(c.want, got.Downloads); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestKubespraysDownloadsAreToldOfTheCAAndTheLogin(t *testing.T) {
	site := newSite(t, "https://atoll:5000")
	site.Downloads = []string{kubeadmHost}
	site.Login = true
	result := must(Render("kubespray", site, Options{}))
	if !strings.Contains(result.Main.Content, "https://{{ atoll_username }}:{{ atoll_password }}@atoll:5000/dl.k8s.io") || len(result.Warnings) != 1 {
		t.Errorf("got %q, and\n%s", result.Warnings, result.Main.Content)
	}
}

func TestKubespraysReleaseIsNamedForEachKeyThatAnOlderOneDrops(t *testing.T) {
	for address, want := range map[string]bool{"https://atoll:5000": true, "http://atoll:5000": false} {
		site := newSite(t, address)
		site.Login = want
		notes := fmt.Sprint(must(Render("kubespray", site, Options{})).Notes)
		if strings.Contains(notes, "ca from 2.28") != want || strings.Contains(notes, "header from 2.29") != want {
			t.Errorf("%s gives %s", address, notes)
		}
	}
}
