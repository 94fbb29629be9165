package sync

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// unloadCharts serves each chart after those that it needs, and withholds it if any of
// them, or of its images, failed.
func (u *unloading) unloadCharts(ctx context.Context) {
	for _, p := range inOrderOfNeed(u.waiting) {
		if ctx.Err() != nil {
			return
		}
		err := u.lostNeed(p)
		if err == nil {
			err = u.unloadChart(ctx, p)
		}
		if err != nil {
			u.lose(p, err)
		}
	}
}

// inOrderOfNeed puts dependencies before the charts that need them. A cycle is cut where it closes.
func inOrderOfNeed(charts []*parcel) (ordered []*parcel) {
	slices.SortFunc(charts, func(a, b *parcel) int { return cmp.Or(cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Digest, b.Digest)) })
	byName, seen := map[string]*parcel{}, map[*parcel]bool{nil: true}
	for _, p := range charts {
		byName[p.Repo+":"+p.delivery.Version] = p
	}
	var visit func(*parcel)
	visit = func(p *parcel) {
		if seen[p] {
			return
		}
		seen[p] = true
		for _, dependency := range p.needs().Dependencies {
			visit(byName[dependency.Stored+":"+dependency.Version])
		}
		ordered = append(ordered, p)
	}
	for _, p := range charts {
		visit(p)
	}
	return ordered
}

func (p *parcel) needs() *store.ChartRecord { return cmp.Or(p.Chart, &store.ChartRecord{}) }

func (u *unloading) lostNeed(p *parcel) error {
	var keys []string
	for _, dependency := range p.needs().Dependencies {
		keys = append(keys, dependency.Stored+":"+naming.Tag(dependency.Version))
	}
	for _, image := range p.needs().Images {
		keys = append(keys, image.Digest.String())
	}
	for _, key := range keys {
		if subject, lost := u.lost[key]; lost {
			return fmt.Errorf("withheld, since it needs %s", subject)
		}
	}
	return nil
}

func (u *unloading) unloadChart(ctx context.Context, p *parcel) error {
	before, err := u.store.Contents(ctx, p.Repo)
	if err != nil {
		return err
	}
	archive, standIn := p.delivery.Manifest().ChartArchive(), p.needs().StandInFrom != ""
	result := ChartResult{Repo: p.needs().Repository, Name: path.Base(p.Repo), Version: p.delivery.Version, Stored: p.Repo,
		Digest: archive.Digest, StandIn: standIn, Result: Result{Size: archive.Size}}
	old := before.Chart(result.Version)
	if old != nil && len(p.Tags) > 0 && stays(old, p) {
		if old.Archive != archive.Digest && !standIn {
			u.warn("chart "+result.Name+" "+result.Version, fmt.Sprintf(
				"the file has it as %s; Atoll keeps the first, %s, since clients cache by version", archive.Digest, old.Archive))
		}
		result.Digest, result.StandIn = old.Archive, old.Record.StandIn()
		u.arrived(result)
		return nil
	}
	if err := p.delivery.Accept(ctx, p.Repo); err != nil {
		return err
	}
	if old != nil && signs(p, old) { // its copies are never made again
		if err := u.store.UpdateChartRecord(ctx, p.Repo, p.Digest, func(r *store.ChartRecord) {
			*r = *old.Record.Chart
			r.AwaitsProvenance = false
		}); err != nil {
			return err
		}
	}
	// Clients know a chart that was served with no record byte for byte.
	if p.Chart != nil && (old == nil || old.Record.Chart != nil) {
		if err := p.delivery.Record(ctx, p.Repo, *p.Chart); err != nil {
			return err
		}
	}
	for _, name := range p.names() {
		name.Version = result.Version
		_, changed, err := u.give(ctx, name)
		if result.New = result.New || changed; err != nil {
			return err
		}
	}
	u.arrived(result)
	return u.dropStandIn(ctx, old, p)
}

// stays reports whether the stored chart of p's version is kept in place of p.
func stays(old *store.Chart, p *parcel) bool {
	if standIn := p.needs().StandInFrom != ""; standIn != old.Record.StandIn() {
		return standIn
	}
	return old.Manifest != p.Digest && !signs(p, old)
}

// signs reports whether p is the stored chart with the provenance that it awaits.
func signs(p *parcel, old *store.Chart) bool {
	m := p.delivery.Manifest()
	return old.Record.Chart != nil && old.Record.Chart.AwaitsProvenance && m.ChartArchive().Digest == old.Archive && m.ChartProvenance().Digest != ""
}

// dropStandIn takes the remaining tags off a stand-in that p has replaced.
func (u *unloading) dropStandIn(ctx context.Context, old *store.Chart, p *parcel) error {
	if old == nil || old.Manifest == p.Digest || len(p.Tags) == 0 {
		return nil
	}
	contents, err := u.store.Contents(ctx, p.Repo)
	if err != nil {
		return err
	}
	for _, tag := range contents.TagsOf(old.Manifest) {
		err = cmp.Or(err, u.store.Untag(ctx, p.Repo, tag))
	}
	return err
}

func (c *collector) arrived(chart ChartResult) {
	c.mu.Lock()
	defer c.mu.Unlock()
	chart.NeededBy = []string{}
	c.charts[chart.Stored+":"+chart.Version] = &chart
	c.announce("chart "+chart.Name+" "+chart.Version, chart.Result)
}
