package registry

import (
	"context"
	"net/http"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// immutables judges a client's changes to one repository, one at a time, so that of two pushes that race one wins.
// A nil one lets all of them pass.
type immutables struct {
	store     *store.Store
	repo      string
	immutable func(tag string) bool
}

// lockImmutables must come before any change that a client makes to repo's tags, manifests or blobs.
func (p *publisher) lockImmutables(repo string) (guard *immutables, unlock func()) {
	immutable := p.cfg.ImmutableTags(repo)
	if immutable == nil {
		return nil, func() {}
	}
	return &immutables{p.store, repo, immutable}, p.store.LockNames(repo)
}

func (im *immutables) refuse(name, problem string) error {
	return refuse(http.StatusConflict, codeDenied, "%s:%s is immutable, %s", im.repo, name, problem)
}

// admit returns the tags that a push of m is to set. Those that have the same chart
// already are left out, since each helm push makes a new manifest of the same bytes.
//
// The version then keeps its first manifest, so the digest that Helm prints is not the tag's.
func (im *immutables) admit(ctx context.Context, m *store.Manifest, tags []store.Tag) ([]store.Tag, error) {
	if im == nil || len(tags) == 0 {
		return tags, nil
	}
	contents, err := im.store.Contents(ctx, im.repo)
	if err != nil {
		return nil, err
	}
	chart, err := im.store.Manifests.ReadChart(ctx, im.repo, m)
	if err != nil && m.IsChart() {
		return nil, err
	}
	changed := func(tags ...store.Tag) string {
		var names []string
		for _, tag := range tags {
			names = append(names, tag.Name)
		}
		return contents.FirstChanged(contents.Retagged(names, m.Digest, chart), im.immutable)
	}
	tags = slices.DeleteFunc(slices.Clone(tags), func(tag store.Tag) bool {
		return addsNothing(chart, contents.ChartUnder(tag.Name)) && changed(tag) != ""
	})
	if name := changed(tags...); name != "" {
		return nil, im.refuse(name, "and has other content; push this under a new tag or version")
	}
	return tags, nil
}

func addsNothing(pushed, stored *store.Chart) bool {
	return pushed != nil && stored != nil && pushed.Archive == stored.Archive && (pushed.Provenance == "" || pushed.Provenance == stored.Provenance)
}

const undeletable = "so no client can delete it; atoll remove can, on the daemon's machine"

func (im *immutables) checkUntag(ctx context.Context, tag string) error {
	if im == nil {
		return nil
	}
	contents, err := im.store.Contents(ctx, im.repo)
	if err != nil {
		return err
	}
	if name := contents.FirstChanged(contents.Retagged([]string{tag}, "", nil), im.immutable); name != "" {
		return im.refuse(name, undeletable)
	}
	return nil
}

// checkDelete refuses a manifest or a blob without which an immutable name could not be pulled.
func (im *immutables) checkDelete(ctx context.Context, d digest.Digest) error {
	if im == nil {
		return nil
	}
	contents, err := im.store.Contents(ctx, im.repo)
	if err != nil {
		return err
	}
	var roots []*graph.Root
	for manifest, name := range contents.Immutable(im.immutable) {
		record, err := im.store.Manifests.Record(ctx, im.repo, manifest)
		if err != nil && !store.Lost(err) {
			return err
		}
		for _, served := range append(record.Variants(), manifest) {
			roots = append(roots, &graph.Root{Edge: graph.Edge{Repo: im.repo, Digest: served}, Subject: name})
		}
	}
	if _, err := graph.Walk(ctx, graph.Stored(im.store), roots, graph.Only(graph.Child, graph.CarvelImage)); err != nil {
		return err
	}
	for _, root := range roots {
		if root.Digest == d {
			return im.refuse(root.Subject, undeletable)
		}
		needed, err := hasPart(root, im.repo, d)
		if err != nil {
			return err
		}
		if needed {
			return im.refuse(root.Subject, "and needs "+d.String()+", "+undeletable)
		}
	}
	return nil
}

// hasPart counts the images beside a Carvel bundle too. It returns an error if a part cannot be read now, and so may need d.
func hasPart(root *graph.Root, repo string, d digest.Digest) (bool, error) {
	if root.To == nil {
		return false, unlessLost(root.Err)
	}
	for _, n := range root.To.Reach(map[*graph.Node]bool{}, func(e *graph.Edge) bool { return e.To.Repo == repo }) {
		if n.Digest == d || slices.ContainsFunc(n.Blobs, func(blob *graph.Blob) bool { return blob.Digest == d }) {
			return true, nil
		}
		if err := unlessLost(n.Err); err != nil {
			return false, err
		}
	}
	return false, nil
}

func unlessLost(err error) error {
	if store.Lost(err) {
		return nil
	}
	return err
}
