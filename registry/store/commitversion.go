package store

import (
	"context"
	"slices"

	"github.com/atoll/atoll/config/problem"
)

// commitVersion decides between p and the stored chart of its version.
func (c *committer) commitVersion(ctx context.Context, p Publication) (Outcome, error) {
	defer c.versioning.lock(p.Repo)()
	contents, err := c.catalog.contentsAt(ctx, p.Repo, p.Version)
	if err != nil {
		return Outcome{}, err
	}
	old := contents.Chart(p.Version)
	switch {
	case old == nil || old.Manifest == p.Manifest.Digest:
		return c.commit(ctx, p, Record{})
	case p.supersedes(old) || p.repins(old):
		return c.replace(ctx, p, old, contents.tagsOfVersion(old))
	case old.Archive != p.Manifest.ChartArchive().Digest:
		return c.decline(ctx, p, old, contents.tagsOfVersion(old)[0])
	}
	// Each helm push makes a new manifest of the same archive. What p knows of that holds for the stored one.
	if p.Chart != nil {
		p.Chart = &ChartRecord{Needs: p.Chart.Needs}
	}
	p.Findings = nil
	p.Manifest, err = c.manifests.Get(ctx, p.Repo, old.Manifest)
	if err != nil {
		return Outcome{}, err
	}
	return c.commit(ctx, p, Record{})
}

// decline leaves the stored chart in place of p.
func (c *committer) decline(ctx context.Context, p Publication, old *Chart, oldTag string) (Outcome, error) {
	outcome := Outcome{Digest: old.Manifest, Archive: old.Archive}
	if p.Chart != nil && p.Chart.VendoredIn != "" {
		return outcome, nil
	}
	outcome.Kept = problem.New("", "it came as %s, but Atoll keeps the first, %s, since clients cache by version", p.Manifest.ChartArchive().Digest, old.Archive).
		Fix("to take the other, remove it first")
	return outcome, c.imports.noteKept(ctx, p, TagOutcome{Name: oldTag, Before: old.Manifest, Kept: outcome.Kept}, p.Version)
}

// supersedes reports whether p is what a provisional chart was waiting for.
func (p Publication) supersedes(old *Chart) bool {
	if p.Chart != nil && p.Chart.VendoredIn != "" {
		return false
	}
	signs := p.Manifest.ChartArchive().Digest == old.Archive && p.Manifest.ChartProvenance().Digest != ""
	return old.Record.VendoredFallback() || old.Record.Provisional() && signs
}

// repins reports whether p is the pinned or the signed manifest of the archive that old has under another.
func (p Publication) repins(old *Chart) bool {
	pinned := p.Chart != nil && p.Chart.Pinned && old.Record.FromUpstream()
	return (pinned || p.Replaces == old.Manifest) && p.Manifest.ChartArchive().Digest == old.Archive
}

// replace commits p, and moves the old chart's tags to it.
func (c *committer) replace(ctx context.Context, p Publication, old *Chart, oldTags []string) (Outcome, error) {
	var inherited Record
	if old.Archive == p.Manifest.ChartArchive().Digest { // its variants are never made again
		inherited = old.Record
	}
	if len(p.Tags) > 0 {
		p.Tags = slices.Clone(p.Tags)
		for _, name := range oldTags {
			p.Tags = slices.DeleteFunc(p.Tags, func(tag Tag) bool { return tag.Name == name })
			p.Tags = append(p.Tags, Tag{Name: name})
		}
	}
	return c.commit(ctx, p, inherited)
}
