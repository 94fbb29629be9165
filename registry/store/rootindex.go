package store

import (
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

func firstStored(charts []*Chart) time.Time {
	return slices.MinFunc(charts, func(a, b *Chart) int { return a.Record.Stored.Compare(b.Record.Stored) }).Record.Stored
}
