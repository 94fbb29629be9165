package setup

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/atoll/atoll/cmd/atoll/internal/certs"
	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
)

// answeringAsHub returns a site that is transparent for Docker Hub.
func answeringAsHub(t *testing.T, address string) Site {
	site := newSite(t, address)
	hosts := []string{"docker.io", hubAPI}
	issuer := must(certs.NewTransparent(must(certs.TransparentKey(t.TempDir()))))
	site.Transparent = &transparent.Description{Hosts: hosts, CA: string(must(issuer.CA(transparent.Hostnames(hosts))))}
	return site
}

// installDockerd makes a dockerd of this version the only program on PATH.
func installDockerd(t *testing.T, version string) {
	dir := t.TempDir()
	must(0, os.WriteFile(filepath.Join(dir, "dockerd"), []byte("#!/bin/sh\necho Docker version "+version+", build 1\n"), 0o755))
	t.Setenv("PATH", dir)
}

func TestDockerGetsWhatEachImageStoreReads(t *testing.T) {
	site := newSite(t, "https://atoll:5000")
	site.DefaultUpstream = "docker.io"
	site.Registries = []string{"docker.io", "git.corp", "quay.io"}
	dir := folderOf(t, map[string]string{daemonName: `{"insecure-registries": ["git.corp", "other.corp"], "registry-mirrors": ["https://mine"]}`})
	_, warnings := write("docker", site, dir)
	got := contentOf(dir)
	for _, folder := range []string{"certs.d/atoll:5000/", "certs.d/docker.io/", "certs.d/"} {
		if got[folder+caName] != site.CA {
			t.Errorf("%s lacks the CA", folder)
		}
	}
	if _, forAll := got["certs.d/_default"]; forAll || !strings.Contains(got["certs.d/quay.io/hosts.toml"], "ca = '../"+caName) {
		t.Errorf("the folder holds %q", got)
	}
	if !strings.Contains(warnings, "your git.corp in insecure-registries") || !strings.Contains(warnings, "your other mirrors") || strings.Contains(warnings, "other.corp") {
		t.Error(warnings)
	}
}

func TestDockersProxyGoesWhereItsDockerdTakesIt(t *testing.T) {
	for _, c := range []struct {
		version       string
		login, inJSON bool
	}{
		{version: "28.5.1", inJSON: true},
		{version: "28.5.1", login: true},
		{version: "20.10.24+dfsg1"},
	} {
		installDockerd(t, c.version)
		site, dir := answeringAsHub(t, "http://atoll:5000"), t.TempDir()
		site.Login = c.login
		write("docker", site, dir)
		got := contentOf(dir)
		inJSON := strings.Contains(got[daemonName], `"https-proxy": "http://atoll:5000"`)
		inDropIn := strings.Contains(got[dropInName], `"HTTPS_PROXY=http://atoll:5000"`)
		if inJSON != c.inJSON || inDropIn == c.inJSON {
			t.Errorf("%+v gives %s and %s", c, got[daemonName], got[dropInName])
		}
	}
}

func TestDockersOwnProxyIsNotReplaced(t *testing.T) {
	installDockerd(t, "28.5.1")
	dir := folderOf(t, map[string]string{daemonName: `{"proxies": {"https-proxy": "http://corp"}}`})
	_, err := must(Render("docker", answeringAsHub(t, "http://atoll:5000"), Options{Dir: dir})).Write()
	if err == nil || !strings.Contains(err.Error(), "proxies has settings of your own") {
		t.Errorf("got %v", err)
	}
}

func TestLeavingTransparentModeTakesOutAllThatItAdded(t *testing.T) {
	installDockerd(t, "28.5.1")
	site := answeringAsHub(t, "https://atoll:5000")
	site.Offline = true
	for target, folder := range map[string]string{"docker": "certs.d/docker.io/", "containerd": "docker.io/"} {
		dir := folderOf(t, map[string]string{folder + hostsName: "# mine\n"})
		writeVia := func(via Via) map[string]string {
			result := must(Render(target, site, Options{Dir: dir, Via: via}))
			must(result.Write())
			if via != ViaAddress && len(result.Warnings) > 0 {
				t.Errorf("%s via %s warns %q", target, via, result.Warnings)
			}
			files := contentOf(dir)
			maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, ".bak") })
			for name, content := range files {
				files[name] = strings.TrimSpace(content)
			}
			return files
		}
		before := writeVia(ViaAddress)
		writeVia(ViaProxy)
		if byDNS := writeVia(ViaDNS); byDNS[folder+hostCAName] == "" || strings.Contains(strings.ToLower(byDNS[daemonName]+byDNS[dropInName]), "proxy") {
			t.Errorf("%s via dns has %q", target, byDNS)
		}
		if after := writeVia(ViaAddress); !maps.Equal(before, after) {
			t.Errorf("%s had %q, and now has %q", target, before, after)
		}
	}
}

func TestSystemdReadsAVariableAsItIs(t *testing.T) {
	if got, want := DropIn(`A=50% "b"\`+"\n[c]"), "[Service]\n"+`Environment="A=50%% \"b\"\\\n[c]"`+"\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestALaterRunKeepsARuntimesOwnRegistriesOffTheProxy(t *testing.T) {
	t.Setenv("PATH", "") // with no dockerd here, the login decides where Docker's proxy goes
	for _, c := range []struct {
		target, file string
		login        bool
	}{{"containerd", dropInName, false}, {"docker", dropInName, true}, {"docker", daemonName, false}} {
		site, dir := answeringAsHub(t, "http://atoll.test:5000"), t.TempDir()
		site.Login = c.login
		for _, host := range []string{"first.corp", "second.corp"} {
			must(must(Render(c.target, site, Options{Dir: dir, NoProxy: []string{host}})).Write())
		}
		changed, _ := write(c.target, site, dir)
		if got := contentOf(dir)[c.file]; len(changed) > 0 || !strings.Contains(got, ",first.corp,second.corp") {
			t.Errorf("%s: the last run changed %v, and %s has\n%s", c.target, changed, c.file, got)
		}
	}
}
