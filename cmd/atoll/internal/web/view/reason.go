package view

import (
	"context"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

const shownReasons = 20

// Reason is one thing that needs a chart or an image: a line of the config, a chart, or a bundle.
type Reason struct {
	Config string `json:"config,omitempty"` // FILE:LINE
	Bundle string `json:"bundle,omitempty"` // the reference of a Carvel bundle

	Chart   string `json:"chart,omitempty"`
	Version string `json:"version,omitempty"`
	From    string `json:"from,omitempty"` // where the chart names an image
}

func (v *Views) whyChart(ctx context.Context, c *store.Chart, siblings *store.Contents) (Some[Reason], error) {
	var reasons []Reason
	for _, entry := range v.cfg.Charts {
		if entry.Repo.ChartName(entry.Name) == c.Repo && slices.Contains(entry.Versions.Select(siblings.Versions()), c.Metadata.Version) {
			reasons = append(reasons, Reason{Config: v.local(entry.Position.String())})
		}
	}
	return v.withCharts(ctx, reasons, func(parent *store.ChartRecord) (string, bool) {
		return "", slices.ContainsFunc(parent.Dependencies, func(d store.Dependency) bool { return d.Stored == c.Repo && siblings.Chart(d.Version) == c })
	})
}

func (v *Views) whyImage(ctx context.Context, image *Image, contents *store.Contents) (Some[Reason], error) {
	is := func(tag string, d digest.Digest) bool {
		return d == image.Digest || d == "" && contents.Tags[tag] == image.Digest
	}
	names := func(reference string, stored digest.Digest) bool {
		if stored != image.Digest && !strings.HasSuffix(reference, ":"+image.Tag) {
			return false // spares the parsing
		}
		ref, err := naming.ParseImage(reference)
		return err == nil && v.cfg.RepositoryOf(ref) == image.Name
	}

	var reasons []Reason
	for _, entry := range v.cfg.Images {
		if ref := entry.Ref; v.cfg.RepositoryOf(ref) == image.Name && (is(ref.Tag, ref.Digest) ||
			ref.Reference() == "" && slices.ContainsFunc(entry.Versions.Select(contents.ListedTags), func(tag string) bool { return is(tag, "") })) {
			reasons = append(reasons, Reason{Config: v.local(entry.Position.String())})
		}
	}
	if last := v.service.Scheduler.State().Last; last != nil {
		for _, synced := range last.Images {
			for _, by := range synced.NeededBy {
				if bundle, ok := strings.CutPrefix(by, "bundle "); ok && names(synced.Image, synced.Digest) {
					reasons = append(reasons, Reason{Bundle: bundle})
				}
			}
		}
	}
	return v.withCharts(ctx, reasons, func(chart *store.ChartRecord) (string, bool) {
		for _, needed := range chart.Images {
			if names(needed.Image, needed.Digest) {
				return needed.From, true
			}
		}
		return "", false
	})
}

// withCharts adds to reasons each chart whose record needs the thing.
func (v *Views) withCharts(ctx context.Context, reasons []Reason, needs func(*store.ChartRecord) (from string, ok bool)) (Some[Reason], error) {
	repos, err := v.repositories(ctx)
	if err != nil {
		return Some[Reason]{}, err
	}
	for _, r := range repos {
		for _, c := range r.Charts {
			if c.Record.Chart == nil {
				continue
			}
			if from, ok := needs(c.Record.Chart); ok {
				reasons = append(reasons, Reason{Chart: r.name, Version: c.Metadata.Version, From: from})
			}
		}
	}
	return someOf(reasons, shownReasons), nil
}
