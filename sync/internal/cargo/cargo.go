package cargo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// Cargo is the content that is to travel. The collector leaves it alone until Release.
type Cargo struct {
	// Failures are what keeps the cargo from being whole.
	Failures, Warnings []Problem

	mirror   *mirror.Mirror
	store    *store.Store
	items    map[key]*item
	read     map[reading]bool
	releases []func()
}

// Problem is what is wrong with one chart or image.
type Problem struct{ Subject, Message string }

type reading struct {
	key
	filter bool
}

// New returns an empty Cargo of m's store.
func New(m *mirror.Mirror) *Cargo {
	return &Cargo{mirror: m, store: m.Store(), items: map[key]*item{}, read: map[reading]bool{}}
}

// Release gives the content back to the collector.
func (c *Cargo) Release() {
	for _, release := range c.releases {
		release()
	}
}

// Has reports whether the cargo holds a manifest of repo.
func (c *Cargo) Has(repo string, d digest.Digest) bool { return c.items[key{repo, d}] != nil }

// HasRepository reports whether the cargo holds anything of a repository that matches.
func (c *Cargo) HasRepository(matches func(repo string) bool) bool {
	for k := range c.items {
		if matches(k.repo) {
			return true
		}
	}
	return false
}

// AddImage adds the image d for the config's platforms, under ref's tag if that points at
// it. Its signatures come along, and so do the images that it lists as a Carvel bundle.
func (c *Cargo) AddImage(ctx context.Context, ref naming.Image, d digest.Digest) error {
	k := key{c.mirror.Config().RepositoryOf(ref), d}
	var tags []string
	if current, err := c.store.Resolve(ctx, k.repo, ref.Tag); err == nil && current == d {
		tags = append(tags, ref.Tag)
	}
	if err := c.add(ctx, k, true, tags); err != nil {
		return err
	}
	return c.addBundled(ctx, k, nil)
}

// addBundled adds what a Carvel bundle lists: whole, and also beside each bundle around it.
func (c *Cargo) addBundled(ctx context.Context, bundle key, outer []string) error {
	top, err := c.store.Manifest(ctx, bundle.repo, bundle.digest)
	if err != nil {
		return c.unreadable(bundle, err)
	}
	images, err := c.mirror.BundledImages(ctx, bundle.repo, top)
	if err != nil {
		return c.unreadable(bundle, err)
	}
	outer = append(slices.Clone(outer), bundle.repo)
	for _, ref := range images {
		own := key{c.mirror.Config().RepositoryOf(ref), ref.Digest}
		for _, repo := range append(slices.Clone(outer), own.repo) {
			if err := c.add(ctx, key{repo, ref.Digest}, false, nil); err != nil {
				return err
			}
		}
		if err := c.addBundled(ctx, own, outer); err != nil {
			return err
		}
	}
	return nil
}

// AddChart adds a stored chart with its signatures and its recorded dependencies. selected
// holds the digest of each image that travels, and the record keeps no others.
func (c *Cargo) AddChart(ctx context.Context, repo, version string, selected map[string]digest.Digest) error {
	contents, err := c.store.Contents(ctx, repo)
	if err != nil {
		return err
	}
	chart := contents.Chart(version)
	if chart == nil {
		c.Failures = append(c.Failures, Problem{"chart " + repo + ":" + version, "not in the store; run atoll sync"})
		return nil
	}
	k := key{repo, chart.Manifest}
	if c.items[k] != nil {
		return nil
	}
	if err := c.add(ctx, k, false, tagsByTarget(contents)[k.digest]); err != nil || c.items[k] == nil || c.items[k].chart == nil {
		return err
	}
	record := c.items[k].chart
	record.Images = travelling(record.Images, selected)
	for _, d := range record.Dependencies {
		// The record may name an older version than the one that its range selects now.
		if contents, err := c.store.Contents(ctx, d.Stored); err != nil || contents.Chart(d.Version) == nil {
			continue
		}
		if err := c.AddChart(ctx, d.Stored, d.Version, selected); err != nil {
			return err
		}
	}
	return nil
}

func travelling(images []store.NeededImage, selected map[string]digest.Digest) (kept []store.NeededImage) {
	for _, image := range images {
		if image.Digest = selected[image.Image]; image.Digest != "" {
			kept = append(kept, image)
		}
	}
	return kept
}

// add adds an item, and all that is attached to any of its manifests.
func (c *Cargo) add(ctx context.Context, k key, filter bool, tags []string) error {
	if c.read[reading{k, filter}] {
		if it := c.items[k]; it != nil {
			it.addTags(tags)
		}
		return nil
	}
	c.read[reading{k, filter}] = true
	it, err := c.load(ctx, k, filter, tags)
	if err != nil {
		return c.unreadable(k, err)
	}
	if !c.judge(it) {
		return nil
	}
	if known := c.items[k]; known != nil {
		it.addTags(slices.Collect(maps.Keys(known.tags)))
		if filter {
			it.pieces = known.pieces // they are those of every platform
		}
	}
	c.items[k] = it
	for _, d := range slices.Sorted(maps.Keys(it.pieces)) {
		if it.pieces[d].partial && d != k.digest {
			continue
		}
		if err := c.addAttached(ctx, key{k.repo, d}); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cargo) addAttached(ctx context.Context, subject key) error {
	attached, err := c.mirror.Attached(ctx, subject.repo, subject.digest)
	for _, d := range slices.Sorted(maps.Keys(attached)) {
		if err := c.add(ctx, key{subject.repo, d}, false, attached[d]); err != nil {
			return err
		}
	}
	return err
}

func (c *Cargo) load(ctx context.Context, k key, filter bool, tags []string) (*item, error) {
	c.releases = append(c.releases, c.store.Hold(k.digest))
	top, err := c.store.Manifest(ctx, k.repo, k.digest)
	if err != nil {
		return nil, err
	}
	it, err := readItem(ctx, c.mirror, k.repo, top, filter)
	if err != nil {
		return nil, err
	}
	it.addTags(tags)
	c.releases = append(c.releases, c.store.Hold(slices.Collect(maps.Keys(it.blobs()))...))
	return it, nil
}

func (it *item) addTags(tags []string) {
	for _, tag := range tags {
		it.tags[tag] = true
	}
}

// unreadable notes content that is lost or damaged, and returns any other error.
func (c *Cargo) unreadable(k key, err error) error {
	subject := fmt.Sprintf("manifest %s@%s", k.repo, k.digest)
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, mirror.ErrMissing) || errors.Is(err, store.ErrDamaged) {
		c.Failures = append(c.Failures, Problem{subject, err.Error()})
		return nil
	}
	return fmt.Errorf("%s: %w", subject, err)
}

// judge reports whether an item can travel, and notes what it lacks. Of an image that was
// fetched on demand, the store has only the platforms that clients pulled.
func (c *Cargo) judge(it *item) bool {
	switch demanded := it.origin == store.Demanded; {
	case demanded && !it.usable:
		c.Warnings = append(c.Warnings, Problem{it.subject(), "it is left out, since no client has pulled all of it; pull it, or add it to images"})
		return false
	case !it.usable, !demanded && slices.ContainsFunc(it.gaps, func(g gap) bool { return g.lost }):
		c.Failures = append(c.Failures, Problem{it.subject(), it.missing() + ": not in the store"})
		return false
	case len(it.stored) > 0 && slices.ContainsFunc(it.gaps, func(g gap) bool { return g.wanted }):
		c.Warnings = append(c.Warnings, Problem{it.subject(),
			fmt.Sprintf("it is stored only for %s; for its other platforms, add it to images", strings.Join(it.stored, ", "))})
	}
	return true
}

func tagsByTarget(contents *store.Contents) map[digest.Digest][]string {
	tags := map[digest.Digest][]string{}
	for tag, d := range contents.Tags {
		tags[d] = append(tags[d], tag)
	}
	return tags
}
