package setup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func resourcesIn(manifest string) []string {
	var names []string
	for _, found := range readResources[struct{}](manifest) {
		names = append(names, found.object().String())
	}
	slices.Sort(names)
	return names
}

func replaceIn(t *testing.T, file, old, fresh string) {
	t.Helper()
	text := string(must(os.ReadFile(file)))
	if !strings.Contains(text, old) {
		t.Fatalf("%s lacks %q:\n%s", file, old, text)
	}
	must(0, os.WriteFile(file, []byte(strings.ReplaceAll(text, old, fresh)), 0o644))
}

func TestAFolderHoldsOnlyAtollsOwnResources(t *testing.T) {
	site := newSite(t, "https://atoll:5000")
	site.Login = true
	for _, target := range []string{"argocd", "flux", "sveltos"} {
		dir := t.TempDir()
		must(must(Render(target, site, Options{Dir: dir, Sidecars: []string{"plugin"}})).Write())
		var found []string
		for name, content := range contentOf(dir) {
			if slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, filepath.Ext(name)) {
				found = append(found, resourcesIn(content)...)
			}
		}
		foreign := func(name string) bool {
			return !strings.Contains(name, "/atoll-") || strings.Contains(name, "login")
		}
		if len(found) == 0 || slices.ContainsFunc(found, foreign) {
			t.Errorf("%s writes %q", target, found)
		}
	}
}

func TestASidecarsPatchFollowsTheCAUntilItIsDeleted(t *testing.T) {
	dir := t.TempDir()
	run := func(sidecars ...string) []string {
		site := newSite(t, "https://atoll:5000") // with a new CA
		result := must(Render("argocd", site, Options{Dir: dir, Sidecars: sidecars}))
		must(result.Write())
		var current []string
		for name, content := range contentOf(dir) {
			if filepath.Ext(name) == patchExtension && strings.Contains(content, strings.Split(site.CA, "\n")[5]) {
				current = append(current, strings.TrimSuffix(strings.TrimPrefix(name, "atoll-argocd-"), patchExtension))
			}
		}
		if len(current) != len(result.Patches) {
			t.Errorf("the folder has %q, and the result %d patches", current, len(result.Patches))
		}
		slices.Sort(current)
		return current
	}
	run("a", "b", "a")
	if diff := cmp.Diff([]string{"sidecar-a", "sidecar-argocd-repo-server", "sidecar-b", "sidecar-c", "tls-certs"}, run("c")); diff != "" {
		t.Error(diff)
	}
	must(0, os.Remove(filepath.Join(dir, "atoll-argocd-sidecar-b.patch")))
	if diff := cmp.Diff([]string{"sidecar-a", "sidecar-argocd-repo-server", "sidecar-c", "tls-certs"}, run()); diff != "" {
		t.Error(diff)
	}
}

func TestArgoCDsOwnResourcesStayInAnOldManifestAndAreMarked(t *testing.T) {
	secure := newSite(t, "https://atoll:5000")
	bare := Site{Addresses: []string{"http://atoll:5000"}}
	const options = "Prune=false,Delete=false"
	for name, c := range map[string]struct {
		site    Site
		prepare func(dir string)
		options string // of the Deployment
	}{
		"as it was written":     {secure, func(string) {}, options},
		"with nothing to write": {bare, func(string) {}, options},
		"with no record":        {secure, func(dir string) { must(0, os.Remove(filepath.Join(dir, ".atoll-setup-argocd"))) }, options},
		"with the user's options": {secure, func(dir string) {
			const line = "  name: argocd-repo-server\n"
			replaceIn(t, filepath.Join(dir, "atoll-argocd.yaml"), line, line+"  annotations: {"+argoSyncOptions+": 'Prune=confirm, ServerSideApply=true'}\n")
		}, "ServerSideApply=true," + options},
	} {
		dir := t.TempDir()
		must(0, os.CopyFS(dir, os.DirFS("testdata/0.1.0/argocd")))
		c.prepare(dir)
		_, warnings := write("argocd", c.site, dir)
		if changed, _ := write("argocd", c.site, dir); len(changed) > 0 || !strings.Contains(warnings, "commit and sync") {
			t.Errorf("%s: the first run warns %q, and the second changes %v", name, warnings, changed)
		}

		manifest := contentOf(dir)["atoll-argocd.yaml"]
		marked := map[string]string{}
		for _, found := range readResources[struct{}](manifest) {
			if found.Metadata.Annotations[fluxPrune] == "disabled" {
				marked[found.Metadata.Name] = found.Metadata.Annotations[argoSyncOptions]
			}
		}
		want := map[string]string{"argocd-tls-certs-cm": options, "atoll-ca": options, "argocd-repo-server": c.options}
		if diff := cmp.Diff(want, marked); diff != "" {
			t.Error(name, diff)
		}
		// A server-side apply drops the fields that it had and now lacks.
		if strings.Count(manifest, "BEGIN CERTIFICATE") != 2 || !strings.Contains(manifest, "SSL_CERT_FILE") {
			t.Errorf("%s: fields are gone:\n%s", name, manifest)
		}

		must(0, os.WriteFile(filepath.Join(dir, "atoll-argocd.yaml"), []byte(must(Render("argocd", c.site, Options{})).Main.Content), 0o644))
		if changed, warnings := write("argocd", c.site, dir); strings.Contains(warnings, "sync") || c.site.CA != "" && len(changed) > 0 {
			t.Errorf("%s: once they are deleted, a run changes %v and warns %q", name, changed, warnings)
		}
	}
}

func TestArgoCDsLoginGoesToNoHostThatOnlyBeginsLikeAtolls(t *testing.T) {
	site := newSite(t, "https://atoll.corp")
	site.Login = true
	var urls []string
	for _, note := range must(Render("argocd", site, Options{})).Notes {
		for word := range strings.FieldsSeq(note.Code) {
			if url, ok := strings.CutPrefix(word, "--from-literal=url="); ok {
				urls = append(urls, url)
			}
		}
	}
	if diff := cmp.Diff([]string{"atoll.corp/", "https://atoll.corp/", "oci://atoll.corp/"}, urls); diff != "" {
		t.Error(diff)
	}
}

func TestTheRepoServerKeepsTheNameThatItsHelmChartGivesIt(t *testing.T) {
	site := newSite(t, "http://atoll:5000")
	site.Login = true
	dir := t.TempDir()
	for _, sidecars := range [][]string{{"repo-server"}, nil} {
		result := must(Render("argocd", site, Options{Dir: dir, Sidecars: sidecars}))
		must(result.Write())
		if len(result.Patches) != 1 || result.Patches[0].Path != "atoll-argocd-login-repo-server.patch" || strings.Contains(result.Patches[0].Content, "PASSWORD") {
			t.Errorf("with %q, the patches are %v", sidecars, result.Patches)
		}
	}
}

func TestArgoCDIsWarnedOfWhatItCannotFetch(t *testing.T) {
	charts := []Chart{{Name: "charts.test/web"}}
	for want, site := range map[string]Site{
		"finds no Secret for 192.0.2.1:5000/PATH": {Addresses: []string{"http://192.0.2.1:5000"}, Charts: charts},
		"an http:// dependency":                   {Addresses: []string{"http://atoll:5000"}, Charts: charts, Rewrite: "classic"},
	} {
		if got := must(Render("argocd", site, Options{})).Warnings; len(got) != 1 || !strings.Contains(got[0], want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
