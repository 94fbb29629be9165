package bench

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"helm.sh/helm/v3/pkg/chart/loader"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

var chartFile = flag.String("chart", "", "the absolute path of a chart's archive, with its dependencies; by default Atoll's own is packaged")

// benchChart is a chart's archive.
type benchChart struct {
	name, version string
	archive       []byte
}

func (c benchChart) String() string { return c.name + " " + c.version }

func chosenChart(b *testing.B) benchChart {
	b.Helper()
	file := *chartFile
	if file == "" {
		helm := NewClient(b, "helm4")
		own, err := filepath.Abs("../../deploy/chart")
		if err != nil {
			b.Fatal(err)
		}
		helm.Run("package", own)
		packaged, _ := filepath.Glob(filepath.Join(helm.Dir, "*.tgz")) // Helm has made one
		file = packaged[0]
	}
	chart, err := loader.LoadFile(file)
	if err != nil {
		b.Fatalf("CHART: %v; name a chart's archive", err)
	}
	archive, err := os.ReadFile(file)
	if err != nil {
		b.Fatal(err)
	}
	return benchChart{chart.Name(), chart.Metadata.Version, archive}
}

func tinyChart(name string) benchChart {
	chart := upstream.Chart{Name: name, Version: "1.0.0", Files: map[string]string{
		"templates/main.yaml": "{kind: Pod, metadata: {name: {{ .Release.Name }} }, spec: {containers: [{image: 'team/app:{{ .Values.tag }}'}]}}",
	}}
	return benchChart{chart.Name, chart.Version, chart.Archive()}
}

// processorTime includes that of the program's children.
func processorTime(b *testing.B, c *Client, args ...string) float64 {
	b.Helper()
	cmd := c.Command(b.Context(), args...)
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("%s: %v\n%.4000s", cmd, err, output)
	}
	return spent(cmd).Seconds()
}

func reportRender(work string, figure float64, beside named) {
	renderRows = append(renderRows, row(work, seconds.format(figure), beside.format(seconds), fmt.Sprintf("%.2f", figure/beside.figure)))
}

// imagesPerRound is that many since a run is short, and the ratio of five varies by a fifth.
const imagesPerRound = 5

func BenchmarkRenderImages(b *testing.B) {
	chart := chosenChart(b)
	helm := NewClient(b, "helm4")
	file := helm.Write("chart.tgz", chart.archive)
	atolls := func(which build) []trial {
		a := which.atoll(b)
		return []trial{func() float64 { return processorTime(b, a.Client, "images", file) }}
	}
	works := []string{fmt.Sprintf("`atoll images` of %s, processor time", chart)}
	own, peers := contest(imagesPerRound**rounds, seconds, works, atolls, func() float64 {
		return processorTime(b, helm, "template", file, "--kube-version", "1.34.0")
	})
	reportRender(works[0], own[0], named{"`helm template`", peers[0]})
}

const helmRepository = `apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: stable, namespace: apps}
spec: {url: "https://charts.example/stable"}
`

func writeRelease(a *Atoll, number int, chart benchChart, tag int) {
	a.Write(fmt.Sprintf("site/app%d.yaml", number), fmt.Appendf(nil, `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: app%d, namespace: apps}
spec:
  chart:
    spec: {chart: %s, version: %q, sourceRef: {kind: HelmRepository, name: stable}}
  values: {tag: %d}
`, number, chart.name, chart.version, tag))
}

// noDownloads leaves a sync little but the renders to do.
const noDownloads = `skipImages: ["**"]`

func withEntries(b *testing.B, which build, up *upstream.Server, chart benchChart, releases int) *Atoll {
	entries := "charts:\n"
	for i := range releases {
		entries += fmt.Sprintf("  - {repo: https://charts.example/stable, name: %s, versions: %q, values: [{tag: %d}], %s}\n", chart.name, chart.version, i, noDownloads)
	}
	return which.atoll(b, standIn(up), entries)
}

func withSource(b *testing.B, which build, up *upstream.Server, chart benchChart, releases int) *Atoll {
	a := which.atoll(b, standIn(up), "sources: [{path: site, "+noDownloads+"}]")
	a.Write("site/repository.yaml", []byte(helmRepository))
	for i := range releases {
		writeRelease(a, i, chart, i)
	}
	return a
}

// coldRuns returns a trial for each command, of which the first makes a new site. None finds a render in the cache.
func coldRuns(b *testing.B, newSite func() *Atoll, commands ...string) (trials []trial) {
	var a *Atoll
	for i, command := range commands {
		trials = append(trials, func() float64 {
			if i == 0 {
				a = newSite()
			}
			a.ForgetRenders()
			return processorTime(b, a.Client, Args(command)...)
		})
	}
	return trials
}

func BenchmarkRenderReleases(b *testing.B) {
	works := []string{"sync of 10 entries", "`verify` of 10 entries", "sync of a source's 10 releases", "`verify` of a source's 10 releases", "`images` of a source's 10 releases"}
	for i, chart := range []benchChart{tinyChart("tiny"), chosenChart(b)} {
		up := upstream.Start(b)
		up.AddChart("stable", chart.archive)
		trialsOf := func(releases int) []trial {
			entries := coldRuns(b, func() *Atoll { return withEntries(b, today, up, chart, releases) }, "sync", "verify")
			source := coldRuns(b, func() *Atoll { return withSource(b, today, up, chart, releases) }, "sync", "verify", "images site")
			return append(entries, source...)
		}
		trials := append(trialsOf(10), trialsOf(1)...)
		hasBaseline := i == 0 && *baselineFile != "" // with a large chart, release 0.1.0 takes minutes
		if hasBaseline {
			trials = append(trials, coldRuns(b, func() *Atoll { return withEntries(b, baseline, up, chart, 10) }, "sync")...)
		}
		got := medians(min(*rounds, 3), trials...)
		title := func(work string) string { return fmt.Sprintf("%s of %s, processor time", work, chart) }
		for j, work := range works {
			reportRender(title(work), got[j], named{"one", got[len(works)+j]})
		}
		if hasBaseline {
			reportBaseline(title(works[0]), seconds, got[0], got[len(got)-1])
		}
	}
}

func BenchmarkRenderAfterAnEdit(b *testing.B) {
	const charts, tags = 20, 5
	up := upstream.Start(b)
	var all []benchChart
	for i := range charts {
		all = append(all, tinyChart(fmt.Sprint("chart", i)))
		up.AddChart("stable", all[i].archive)
	}
	for tag := range tags + 1 {
		up.Push("team/app", fmt.Sprint(tag), upstream.Image{Seed: fmt.Sprint(tag)}.Build())
	}
	var a *Atoll
	sync := func(renders int) (took float64) {
		if got := a.Renders(func() { took = timed(func() { a.Run("sync") }) }); got != renders {
			b.Fatalf("the sync rendered %d releases, want %d", got, renders)
		}
		return took
	}
	first := func() float64 {
		a = today.atoll(b, standIn(up), "sources: [site]")
		a.Write("site/repository.yaml", []byte(helmRepository))
		for i := range smallSiteReleases {
			writeRelease(a, i, all[i%charts], i%tags)
		}
		return sync(smallSiteReleases)
	}
	edited := func() float64 {
		writeRelease(a, 0, all[0], tags)
		return sync(1)
	}
	got := medians(min(*rounds, 3), first, edited)
	reportRender("sync of 200 releases after an edit of one's values", got[1], named{"the first sync", got[0]})
}
