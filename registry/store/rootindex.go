package store

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"time"
)

// Clash is a chart name that more than one repository holds.
type Clash struct {
	Name   string   `json:"name"`
	Keeper string   `json:"keeper"` // the repository that the root index lists
	Others []string `json:"others"`
}

// RootCharts returns the charts for the index of all charts, which has room for each
// name once: where several repositories hold one, the first stored keeps it.
func RootCharts(repos []Repository) ([]*Chart, []Clash) {
	holders := map[string][][]*Chart{}
	for _, repo := range repos {
		if name := path.Base(repo.Name); len(repo.Charts) > 0 {
			holders[name] = append(holders[name], repo.Charts)
		}
	}
	var (
		charts  []*Chart
		clashes []Clash
	)
	for _, name := range slices.Sorted(maps.Keys(holders)) {
		rivals := holders[name]
		slices.SortStableFunc(rivals, func(a, b []*Chart) int { return firstStored(a).Compare(firstStored(b)) })
		charts = append(charts, rivals[0]...)
		if len(rivals) > 1 {
			clash := Clash{Name: name, Keeper: rivals[0][0].Repo}
			for _, rival := range rivals[1:] {
				clash.Others = append(clash.Others, rival[0].Repo)
			}
			clashes = append(clashes, clash)
		}
	}
	return charts, clashes
}

// firstStored does not change as old versions go, or another repository could take the name over.
func firstStored(charts []*Chart) time.Time {
	return slices.MinFunc(charts, func(a, b *Chart) int { return a.since().Compare(b.since()) }).since()
}

// since returns when the chart's repository got its first, as far as this one knows.
func (c *Chart) since() time.Time { return cmp.Or(c.Record.Since, c.Record.Stored) }

// chartsSince returns the [Record.Since] for p's manifest.
func (c *committer) chartsSince(ctx context.Context, p Publication) time.Time {
	// A rewritten copy is in no index by itself, and what comes with no origin has its record already.
	if !p.Manifest.IsChart() || p.Part && p.Version == "" || p.Origin == "" {
		return time.Time{}
	}
	// A repository that cannot be listed still takes what mends it.
	since, _ := askTags(ctx, c.catalog, p.Repo, func(v *tagView) time.Time { return v.table.chartsSince() })
	return since
}
