package rewrite_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/atoll/atoll/config"
	reader "github.com/atoll/atoll/sync/source"
)

const someDigest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

// author writes a random site as an example, whose marks it works out by itself.
type author struct{ *rand.Rand }

func (a author) pick(options ...string) string { return options[a.IntN(len(options))] }

func (a author) classic() string {
	host := a.pick("charts.example→atoll/charts.example", "Git.Corp:8443→atoll/git.corp_8443", "10.0.0.1:443→atoll/10.0.0.1")
	return "https://«" + host + "»" + a.pick("", "/stable", "/My/Charts«/→»", "/~me/a%2Fb")
}

func (a author) registry(pinned bool) string {
	atoll := "atoll/"
	if pinned {
		atoll += "original/"
	}
	return "«" + a.pick("ghcr.io→"+atoll+"ghcr.io", "registry-1.docker.io→"+atoll+"docker.io", "harbor.corp:5000→"+atoll+"harbor.corp_5000") + "»" + a.pick("/org", "/org/charts")
}

// scalar writes a URL in some style, for a key that has an indent of four or less.
func (a author) scalar(url string) string {
	return fmt.Sprintf(a.pick("%s", "%s   # größer", `"%s"`, "'%s' # https://charts.example", ">-\n      %s", "|- # kept\n      %s", "!!str %s", "&url %s", "\n      %s"), url)
}

// release returns the name and the text of a file that installs one chart.
func (a author) release(name string) (file, text string) {
	header := "metadata: {name: " + name + "}\nspec:\n"
	flux := "apiVersion: source.toolkit.fluxcd.io/v1\nkind: %s\n" + header + "  url: %s\n%s---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\n" + header + "  %s\n"
	byName := "chart: {spec: {chart: web, version: 1.0.0, sourceRef: {kind: HelmRepository, name: " + name + "}}}"
	byRef := "chartRef: {kind: OCIRepository, name: " + name + "}"
	application := "apiVersion: argoproj.io/v1alpha1\nkind: Application\n" + header + "  source:\n    repoURL: %s\n    chart: web\n    targetRevision: %s\n"
	texts := []string{
		fmt.Sprintf(flux, "HelmRepository", a.scalar(a.classic()), "", byName),
		fmt.Sprintf(flux, "HelmRepository", a.scalar("oci://"+a.registry(false)), "  type: oci\n", byName),
		fmt.Sprintf(flux, "OCIRepository", a.scalar("oci://"+a.registry(false)+"/web"), "  ref: {tag: 1.0.0}\n", byRef),
		fmt.Sprintf(flux, "OCIRepository", a.scalar("oci://"+a.registry(true)+"/web"), "  ref: {digest: '"+someDigest+"'}\n", byRef),
		fmt.Sprintf("apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\n"+header+"  url: %s\n  verify: {}\n", a.scalar("oci://"+a.registry(true)+"/manifests")),
		fmt.Sprintf(application, a.scalar(strings.Replace(a.classic(), "«/→»", "/", 1)), "1.0.0"), // its last slash stays
		fmt.Sprintf(application, a.scalar(a.registry(false)), "1.0.0"),
		fmt.Sprintf(application, a.scalar("oci://"+a.registry(true)+"/web"), someDigest),
	}
	switch i := a.IntN(len(texts) + 2); i {
	case len(texts):
		return name + "/kustomization.yaml", "helmCharts:\n  - name: web\n    version: 1.0.0\n    repo: " + a.scalar(a.classic())
	case len(texts) + 1:
		return name + "/helmfile.yaml", "releases: [{name: a, chart: r/web}]\nrepositories:\n  - name: r\n    oci: true\n    url: " + a.scalar(a.registry(false))
	default:
		return a.pick(name, "all") + ".yaml", "---\n" + texts[i]
	}
}

// meaning returns what a folder names as a source.
func meaning(t *testing.T, cfg *config.Config, dir string) (lines []string) {
	reading := reader.Read(t.Context(), cfg, []reader.Input{{Source: config.Source{Path: dir}}}, nil)
	for len(reading.Next(t.Context()))+len(reading.Finish(t.Context())) > 0 {
		continue
	}
	found := reading.Found()
	for _, r := range found.Releases {
		lines = append(lines, fmt.Sprint(r.Chart.Position, r.Chart.Repo, r.Chart.Name, r.Version, r.Chart.Digest))
	}
	for _, artifact := range found.Artifacts {
		lines = append(lines, fmt.Sprint(artifact.Position, artifact.Ref))
	}
	if len(found.Unresolved) > 0 {
		t.Errorf("unresolved: %v", found.Unresolved)
	}
	return lines
}

func TestARandomSiteChangesOnlyInItsURLsAndMeansTheSame(t *testing.T) {
	const releases = 8
	cfg := load(t, `addresses: ["https://atoll", "https://new.corp"]`)
	moved := load(t, `addresses: ["https://new.corp", "https://atoll"]`)
	for seed := range uint64(25) {
		a := author{rand.New(rand.NewPCG(seed, 0))}
		example := files{}
		for i := range releases {
			name, text := a.release(fmt.Sprint("r", i))
			example[name] += text
		}
		save := forms[a.pick(slices.Sorted(maps.Keys(forms))...)]
		dir := example.mapped(before).mapped(save).write(t)
		meant := meaning(t, cfg, dir)
		for _, to := range []*config.Config{cfg, moved} {
			plan := apply(t, to, dir)
			want := example.mapped(func(text string) string {
				return save(after(strings.ReplaceAll(text, "→atoll", "→"+to.Addresses[0].Host)))
			})
			diff := cmp.Diff(want, read(t, dir)) + cmp.Diff(meant, meaning(t, to, dir))
			if diff != "" || len(plan.Warnings) > 0 || len(meant) != releases {
				t.Fatalf("seed %d names %d, and warns %q (-want +got):\n%s", seed, len(meant), plan.Warnings, diff)
			}
		}
	}
}
