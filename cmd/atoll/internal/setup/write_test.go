package setup

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
)

func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, tree := t.TempDir(), fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

// contentOf returns every file and folder under dir.
func contentOf(dir string) map[string]string {
	files := map[string]string{}
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if files[name] = ""; err == nil && !entry.IsDir() {
			files[name] = string(must(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}))
	return files
}

func write(target string, site Site, dir string) (changed []Change, warnings string) {
	result := must(Render(target, site, Options{Dir: dir}))
	changed = slices.DeleteFunc(must(result.Write()), func(c Change) bool { return c.Action == Unchanged })
	return changed, strings.Join(result.Warnings, "\n")
}

func TestWritingFollowsTheSiteAndThenChangesNothing(t *testing.T) {
	first, second, third := newSite(t, "https://first.test:5000"), newSite(t, "https://second.test"), newSite(t, "http://third.test")
	first.Offline, first.DefaultUpstream, first.Registries = true, "docker.io", []string{"docker.io", "gone.test"}
	newCA := newSite(t, second.Addresses...)
	theirs := map[string]string{
		"docker.io/hosts.toml":          "# mine\n[host.'https://mine']\n",
		"daemon.json":                   `{"registry-mirrors": ["https://mine"]}`,
		"registries.yaml":               "mirrors: {docker.io: {endpoint: ['https://mine']}}",
		"group_vars/all/containerd.yml": "containerd_registries_mirrors: [{prefix: gone.test, mirrors: [{host: 'https://mine'}]}]",
		"atoll-flux.yaml":               "kind: https://mine",
	}
	for _, target := range TargetsFor(first) {
		for _, start := range []map[string]string{nil, theirs} {
			dir := folderOf(t, start)
			for _, site := range []Site{first, second, newCA, third} {
				write(target.Name, site, dir)
				written := contentOf(dir)
				if changed, _ := write(target.Name, site, dir); len(changed) > 0 || !maps.Equal(written, contentOf(dir)) {
					t.Errorf("%s: a second run changes %v", target.Name, changed)
				}
				for name, content := range written {
					for _, other := range []Site{first, second, newCA} {
						host, ca := strings.TrimPrefix(other.Addresses[0], "https://"), strings.Split(other.CA, "\n")[5]
						stale := other.CA != site.CA && strings.Contains(content, ca) || other.Addresses[0] != site.Addresses[0] && strings.Contains(name+content, host)
						if stale && !strings.HasSuffix(name, ".bak") {
							t.Errorf("%s at %s: %s still leads to %s:\n%s", target.Name, site.Addresses, name, host, content)
						}
					}
					if start[name] != "" && !strings.Contains(content, "https://mine") || start == nil && strings.HasSuffix(name, ".bak") {
						t.Errorf("%s: %s holds:\n%s", target.Name, name, content)
					}
				}
			}
		}
	}
}

func TestAFileIsReadAsPeopleSaveIt(t *testing.T) {
	const clean = "{\n  \"debug\": true\n}\n"
	site, crlf := newSite(t, "http://atoll:5000"), strings.ReplaceAll(clean, "\n", "\r\n")
	const want = "{\n  \"debug\": true,\n  \"insecure-registries\": [\n    \"atoll:5000\"\n  ]\n}\n"
	for saved, lineEnd := range map[string]string{
		clean: "\n", "\uFEFF" + clean: "\n", crlf: "\r\n",
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)): "\r\n",
	} {
		dir := folderOf(t, map[string]string{"daemon.json": saved})
		write("docker", site, dir)
		if changed, _ := write("docker", site, dir); len(changed) > 0 {
			t.Errorf("a second run changes %v", changed)
		}
		if got := contentOf(dir); got["daemon.json"] != strings.ReplaceAll(want, "\n", lineEnd) || got["daemon.json.1.bak"] != saved {
			t.Errorf("%q becomes %q", saved, got)
		}
	}
}

func TestAPrivateFileStaysPrivateAndALinkStaysALink(t *testing.T) {
	dir := folderOf(t, map[string]string{"real": "configs: {x: {auth: {password: p}}}\n", "registries.yaml.1.bak": "older"})
	must(0, os.Chmod(filepath.Join(dir, "real"), 0o600))
	must(0, os.Symlink("real", filepath.Join(dir, "registries.yaml")))
	write("k3s", newSite(t, "http://atoll:5000"), dir)
	if got := contentOf(dir); !strings.Contains(got["real"], "atoll:5000") || got["registries.yaml.1.bak"] != "older" {
		t.Errorf("the folder holds %q", got)
	}
	for _, name := range []string{"real", "registries.yaml.2.bak"} {
		if mode := must(os.Stat(filepath.Join(dir, name))).Mode(); mode != 0o600 {
			t.Errorf("%s has mode %v", name, mode)
		}
	}
}

func TestOneBadFileStopsAllWriting(t *testing.T) {
	for want, files := range map[string]map[string]string{
		"hosts.toml: line 1 is not TOML": {"_default/hosts.toml": "[host"},
		"upgrade Atoll":                  {".atoll-setup-containerd": `{"format": 2}`},
		"is damaged":                     {".atoll-setup-containerd": `{"format": 1, "files": {"../outside": ""}}`},
	} {
		dir := folderOf(t, files)
		before := contentOf(dir)
		if _, err := must(Render("containerd", newSite(t, "https://atoll:5000"), Options{Dir: dir})).Write(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		if diff := cmp.Diff(before, contentOf(dir)); diff != "" {
			t.Error(diff)
		}
	}
}

func TestContainerdsOwnRulesForItsFolderAreMinded(t *testing.T) {
	site := newSite(t, "http://atoll:5000")
	dir := folderOf(t, map[string]string{
		"atoll_5000_/hosts.toml": "# read in place of atoll:5000\n",
		"docker.io/corp.crt":     "", "docker.io/me.cert": "", "docker.io/me.key": "",
		"_default/hosts.toml": "[host.'https://cache']\n",
		"other.io/hosts.toml": "server = 'https://other.io'\n",
	})
	_, warnings := write("containerd", site, dir)
	got := contentOf(dir)
	if _, hidden := got["atoll:5000"]; hidden || !strings.Contains(got["atoll_5000_/hosts.toml"], "http://atoll:5000") ||
		!strings.HasPrefix(got["docker.io/hosts.toml"], "ca = ['corp.crt']\nclient = [['me.cert', 'me.key']]\n") {
		t.Errorf("the folder holds %q", got)
	}
	if !strings.Contains(warnings, "_default/hosts.toml no longer serve") || strings.Contains(warnings, "other.io") {
		t.Error(warnings)
	}
	site.Offline = true
	if _, warnings = write("containerd", site, dir); strings.Count(warnings, "Atoll is offline") != 2 || !strings.Contains(warnings, "other.io") {
		t.Error(warnings)
	}
}
