package store

import (
	"context"
	"slices"

	"github.com/atoll/atoll/config/problem"
)

// commitVersion decides between p and the stored chart of its version.
func (s *Store) commitVersion(ctx context.Context, p Publication) (Outcome, error) {
	defer s.versioning.lock(p.Repo)()
	contents, err := s.ContentsAt(ctx, p.Repo, p.Version)
	if err != nil {
		return Outcome{}, err
	}
	old := contents.Chart(p.Version)
	switch {
	case old == nil || old.Manifest == p.Manifest.Digest:
		return s.commit(ctx, p, Record{})
	case p.betters(old) || p.repins(old):
		return s.replace(ctx, p, old, contents.tagsOfVersion(old))
	case old.Archive != p.Manifest.ChartArchive().Digest:
		return s.decline(ctx, p, old, contents.tagsOfVersion(old)[0])
	}
	// Each helm push makes a new manifest of the same archive. What p knows of that holds for the stored one.
	if p.Chart != nil {
		p.Chart = &ChartRecord{Needs: p.Chart.Needs}
	}
	p.Findings = nil
	p.Manifest, err = s.Manifests.Get(ctx, p.Repo, old.Manifest)
	if err != nil {
		return Outcome{}, err
	}
	return s.commit(ctx, p, Record{})
}

// decline leaves the stored chart in place of p.
func (s *Store) decline(ctx context.Context, p Publication, old *Chart, oldTag string) (Outcome, error) {
	outcome := Outcome{Digest: old.Manifest, Archive: old.Archive}
	if p.Chart != nil && p.Chart.VendoredIn != "" {
		return outcome, nil
	}
	outcome.Kept = problem.New("", "it came as %s, but Atoll keeps the first, %s, since clients cache by version", p.Manifest.ChartArchive().Digest, old.Archive).
		Fix("to take the other, remove it first")
	return outcome, s.Imports.noteKept(ctx, p, TagOutcome{Name: oldTag, Before: old.Manifest, Kept: outcome.Kept}, p.Version)
}

// betters reports whether p is what a provisional chart was waiting for.
func (p Publication) betters(old *Chart) bool {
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
func (s *Store) replace(ctx context.Context, p Publication, old *Chart, oldTags []string) (Outcome, error) {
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
	return s.commit(ctx, p, inherited)
}
