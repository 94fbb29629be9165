package setup

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func mirrorOfGHCR(t *testing.T, address string) Site {
	return answeringFor(t, newSite(t, address), "ghcr.io")
}

func patchNames(result *Result) []string {
	var names []string
	for _, patch := range result.Patches {
		names = append(names, strings.TrimSuffix(patch.Path, patchExtension))
	}
	return names
}

func TestFluxGetsThePatchesThatItsWayNeeds(t *testing.T) {
	for _, c := range []struct {
		address string
		opts    Options
		want    []string
		roots   int
	}{
		{"https://atoll:5000", Options{}, []string{fluxCAPatch, fluxProxyPatch}, 2},
		{"http://atoll:5000", Options{}, []string{fluxCAPatch, fluxProxyPatch}, 1},
		{"https://atoll:5000", Options{Via: ViaDNS}, []string{fluxCAPatch}, 2},
		{"https://atoll:5000", Options{Via: ViaAddress}, []string{fluxCAPatch}, 1},
		{"http://atoll:5000", Options{Via: ViaAddress}, nil, 0},
		{"https://atoll:5000", Options{Tenant: "team"}, nil, 0},
	} {
		result := must(Render("flux", mirrorOfGHCR(t, c.address), c.opts))
		if got := patchNames(result); !slices.Equal(got, c.want) {
			t.Errorf("%s with %+v gets %q, want %q", c.address, c.opts, got, c.want)
		} else if c.roots > 0 && strings.Count(result.Patches[0].Apply, "BEGIN CERTIFICATE") != c.roots {
			t.Errorf("%s with %+v should trust %d CAs:\n%s", c.address, c.opts, c.roots, result.Patches[0].Apply)
		}
	}
}

func TestOnlyARegistrysChartsGetARepositoryOfOriginals(t *testing.T) {
	site := newSite(t, "https://atoll:5000")
	site.Rewrite = "classic"
	site.Charts = append(site.Charts, Chart{Name: "ghcr.io/org/db", OCI: true})
	var got []string
	for _, found := range readResources[helmRepositorySpec](must(Render("flux", site, Options{})).Main.Content)[1:] {
		got = append(got, found.Metadata.Name+" "+found.Spec.URL)
	}
	want := []string{
		"atoll-charts.test https://atoll:5000/charts.test",
		"atoll-ghcr.io--org https://atoll:5000/ghcr.io/org",
		"atoll-original--ghcr.io--org oci://atoll:5000/original/ghcr.io/org",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestALaterRunInFluxsFolderKeepsItsWayToGit(t *testing.T) {
	site := mirrorOfGHCR(t, "https://atoll:5000")
	dir := t.TempDir()
	run := func(opts Options) (patch string, warnings []string) {
		opts.Dir = dir
		result := must(Render("flux", site, opts))
		must(result.Write())
		return contentOf(dir)[fluxProxyPatch+patchExtension], result.Warnings
	}
	for range 2 {
		if _, warnings := run(Options{}); len(warnings) != 1 || !strings.Contains(warnings[0], "--no-proxy") {
			t.Errorf("with no Git server named, it warns %q", warnings)
		}
	}
	first, _ := run(Options{NoProxy: []string{"git.corp"}})
	for _, opts := range []Options{{}, {Tenant: "team"}} {
		if patch, warnings := run(opts); patch != first || len(warnings) > 0 {
			t.Errorf("with %+v it warns %q, and the patch is:\n%s", opts, warnings, patch)
		}
	}
	saved := "\uFEFF" + strings.ReplaceAll(first, "\n", "\r\n")
	must(0, os.WriteFile(filepath.Join(dir, fluxProxyPatch+patchExtension), []byte(saved), 0o644))
	if patch, _ := run(Options{NoProxy: []string{".corp"}}); !strings.Contains(patch, ",git.corp,.corp") {
		t.Errorf("a host should be added to the others:\n%s", patch)
	}

	files := contentOf(dir)
	if !strings.Contains(files["atoll-flux.yaml"], "namespace: flux-system") || strings.Contains(files["atoll-flux-team.yaml"], "flux-system") {
		t.Errorf("the tenant should have a file of its own:\n%v", files)
	}
}

// withKubectl runs a command with a script in place of kubectl.
func withKubectl(t *testing.T, script, command string, env ...string) (string, error) {
	cmd := exec.Command("sh", "-c", "kubectl() { "+script+"; }; "+command)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH")}, env...)
	cmd.Dir = t.TempDir()
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func TestFluxsOwnProxyIsNotReplaced(t *testing.T) {
	apply := must(Render("flux", mirrorOfGHCR(t, "https://atoll:5000"), Options{})).Patches[1].Apply
	const script = `case "$*" in *jsonpath*) echo "$NOW" ;; *" patch "*) echo patched ;; esac`
	for now, want := range map[string]string{"": "patched", "https://atoll:5000": "patched", "http://squid:3128": "another HTTPS_PROXY"} {
		output, err := withKubectl(t, script, apply, "NOW="+now)
		if !strings.Contains(output, want) || (err == nil) != (want == "patched") {
			t.Errorf("with the proxy %q: %v\n%s", now, err, output)
		}
	}
}

func TestAnyLoginCanStandInTheProxysURL(t *testing.T) {
	const user, password = "ann@corp", "a:b/c $(D) %41 'ä'\n"
	command := new(plan).proxyLoginCommand()
	login := must(withKubectl(t, "cat", command, "ATOLL_USERNAME="+user, "ATOLL_PASSWORD="+password))
	if got, want := must(url.Parse("http://"+login+"@atoll")).User.String(), url.UserPassword(user, password).String(); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if output, err := withKubectl(t, "echo made", command, "ATOLL_USERNAME="+user); err == nil || strings.Contains(output, "made") {
		t.Errorf("with no password: %v\n%s", err, output)
	}
}
