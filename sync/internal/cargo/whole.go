package cargo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/inventory"
)

// AddAll adds the whole store, but for the rewritten copies, which each side makes for itself.
func (c *Cargo) AddAll(ctx context.Context) error {
	err := eachTop(ctx, c.store, func(k key, tags []string) error { return c.add(ctx, k, false, tags) })
	if err != nil {
		return err
	}
	for _, it := range c.sorted() {
		if it.chart != nil {
			if err := c.checkNeeds(ctx, it); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkNeeds notes what a chart's record names and the cargo lacks. Only a sync
// promises to store all of that, so for any other chart it is a warning.
func (c *Cargo) checkNeeds(ctx context.Context, it *item) error {
	var lacks []string
	for _, d := range it.chart.Dependencies {
		contents, err := c.store.Contents(ctx, d.Stored)
		if err != nil {
			return err
		}
		if chart := contents.Chart(Meeting(d, contents, contents.Versions())); chart == nil || !c.Has(d.Stored, chart.Manifest) {
			lacks = append(lacks, fmt.Sprintf("dependency %s %s", d.Name, cmp.Or(d.Version, "*")))
		}
	}
	for _, image := range it.chart.Images {
		if ref, err := naming.ParseImage(image.Image); err == nil && !c.holdsImage(ctx, ref, image.Digest) {
			lacks = append(lacks, "image "+image.Image)
		}
	}
	for _, what := range lacks {
		if it.origin != store.Synced {
			c.Warnings = append(c.Warnings, Problem{it.subject(), "it goes without its " + what + ", which verify will miss on the other side; add the chart to charts"})
		} else {
			c.Failures = append(c.Failures, Problem{it.subject(), what + ": not in the store"})
		}
	}
	return nil
}

// holdsImage looks under the bare path too: an image that was pushed, here or to an
// exporter, is named by that Atoll's address.
func (c *Cargo) holdsImage(ctx context.Context, ref naming.Image, d digest.Digest) bool {
	return slices.ContainsFunc([]string{ref.Name(), ref.Path}, func(repo string) bool {
		_, err := c.store.Manifest(ctx, repo, d) // it may be one platform of an index, and so no item
		return err == nil
	})
}

// Meeting returns the version that meets a dependency: the stored one that it names, else
// the newest of offered within its range, else just what it names.
func Meeting(d store.Dependency, stored *store.Contents, offered []string) string {
	if want, err := config.ParseVersions(cmp.Or(d.Version, "*")); err == nil && stored.Chart(d.Version) == nil {
		if versions := want.Select(offered); len(versions) > 0 {
			return versions[0]
		}
	}
	return d.Version
}

// Inventory lists what the store can serve, going by its files and not by its caches. It
// leaves out blobs that no manifest uses, since the collector may take those at any time.
func Inventory(ctx context.Context, m *mirror.Mirror) (*inventory.Inventory, error) {
	inv := inventory.New()
	m.Store().Reread()
	return inv, eachTop(ctx, m.Store(), func(k key, tags []string) error {
		err := list(ctx, m, inv, k, tags)
		if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrDamaged) {
			return nil // so it will be sent again
		}
		return err
	})
}

func list(ctx context.Context, m *mirror.Mirror, inv *inventory.Inventory, k key, tags []string) error {
	top, err := m.Store().Manifest(ctx, k.repo, k.digest)
	if err != nil {
		return err
	}
	it, err := readItem(ctx, m, k.repo, top, false)
	if err != nil {
		return err
	}
	for _, d := range it.sound {
		inv.Blobs[d] = true
	}
	if it.addTags(tags); it.usable {
		for _, held := range it.held() {
			inv.Held[held] = true
		}
	}
	return nil
}

// eachTop visits every manifest that has a tag or a subject, or is no part of another.
func eachTop(ctx context.Context, s *store.Store, visit func(k key, tags []string) error) error {
	repos, err := s.Repositories(ctx)
	if err != nil {
		return err
	}
	for _, repo := range repos {
		tops, err := topsIn(ctx, s, repo)
		if err != nil {
			return fmt.Errorf("%s: %w", repo, err)
		}
		for _, d := range slices.Sorted(maps.Keys(tops)) {
			if err := cmp.Or(context.Cause(ctx), visit(key{repo, d}, tops[d])); err != nil {
				return err
			}
		}
	}
	return nil
}

func topsIn(ctx context.Context, s *store.Store, repo string) (map[digest.Digest][]string, error) {
	contents, err := s.Contents(ctx, repo)
	if err != nil {
		return nil, err
	}
	revisions, err := s.Revisions(ctx, repo)
	if err != nil {
		return nil, err
	}
	tops, parts := tagsByTarget(contents), map[digest.Digest]bool{}
	for _, d := range revisions {
		m, err := s.Manifest(ctx, repo, d)
		if errors.Is(err, store.ErrNotFound) {
			parts[d] = true // it was deleted
		} else if err == nil {
			if _, tagged := tops[d]; m.Subject != nil && !tagged {
				tops[d] = nil // even if the index under a referrers tag lists it
			}
			for _, child := range m.Children {
				parts[child.Digest] = true
			}
		}
		if record, err := s.Record(ctx, repo, d); err == nil && record.Chart != nil {
			parts[d] = true // with no tag it was replaced, or never revealed
			for _, copied := range record.Chart.Copies {
				parts[copied] = true
			}
		}
	}
	for _, d := range revisions {
		if _, tagged := tops[d]; !tagged && !parts[d] {
			tops[d] = nil
		}
	}
	return tops, nil
}
