package record

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// storedChart returns the chart that a client got or would get now, be it as a rewritten copy, or nil.
func storedChart(contents *store.Contents, pull store.NamedPull) *store.Chart {
	if chart := contents.Chart(naming.Version(pull.Reference)); chart != nil {
		return chart
	}
	d := cmp.Or(pull.Digest, digest.Digest(pull.Reference))
	for _, chart := range contents.AllCharts() {
		if chart.Manifest == d || slices.Contains(chart.Record.Variants(), d) {
			return chart
		}
	}
	return nil
}

func (g *gathering) addStoredChart(pull store.NamedPull, chart *store.Chart) {
	version := chart.Metadata.Version
	g.notePulled(chartName(pull.Repo, version), pull)
	e := Entry{Name: path.Base(pull.Repo), Versions: version, Pulled: pull.Time}
	switch {
	case g.selected[chartName(pull.Repo, version)], g.selected[imageName(pull.Repo, pull.Reference)]:
	case !chart.Record.Origin.Mirrored():
	case chart.Record.VendoredFallback():
		g.notes.Warn(report.ChartSubject(e.Name, version), problem.New("", "it is left out, since its upstream lacks it and it comes with %s", chart.Record.Chart.VendoredIn))
	case !chart.Record.FromUpstream(): // it was fetched as any artifact
		g.addImage(pull)
	default:
		e.Repo = chart.Record.Chart.Repository
		if !strings.HasPrefix(e.Repo, "oci://") {
			e.Name = naming.Listed(chart.Metadata.Name, e.Name)
		}
		g.add(chartsKey, e)
	}
}

// addAskedChart adds the entry for a chart that a client asked for, and that the store does not have as a version.
func (g *gathering) addAskedChart(pull store.NamedPull) {
	repo, isGuess, err := g.repos.of(pull)
	if err != nil {
		g.warnOfName(pull, err)
		return
	}
	e := Entry{Repo: repo.String(), Name: path.Base(pull.Repo), Pulled: pull.Time}
	if naming.IsDigest(pull.Reference) {
		e.Digest = digest.Digest(pull.Reference)
	} else {
		e.Versions = naming.Version(pull.Reference)
		g.notePulled(chartName(pull.Repo, e.Versions), pull)
	}
	if e.Versions != "" && g.selected[chartName(pull.Repo, e.Versions)] || g.selected[imageName(pull.Repo, pull.Reference)] {
		return
	}
	if isGuess {
		e.Comment = "its repo is a guess: a name does not say if it is oci:// or https://"
	}
	g.addByOutcome(chartsKey, e, pull.Outcome)
}
