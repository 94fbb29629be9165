package pullthrough

import (
	"context"
	"errors"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/flight"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// reference is a tag or a digest that a client asks a repository for.
type reference struct{ repo, name string }

// storedTag is a tag with the manifest that the store has for it. What the upstream says
// of it is so forgotten when anything else moves the tag.
type storedTag struct {
	store.Ref
	tag string
}

func tagAt(repo, tag string, manifest digest.Digest) storedTag {
	return storedTag{store.Ref{Repo: repo, Digest: manifest}, tag}
}

// Manifest returns the digest to serve for a tag or a digest. It stores the manifest
// alone, and leaves the rest of the image to the client and to the background.
func (p *Cache) Manifest(ctx context.Context, repo, name string) (found digest.Digest, err error) {
	if naming.FileTag(name) {
		return "", store.ErrNotFound // no registry has a say in what a file holds
	}
	if naming.IsDigest(name) {
		want := digest.Digest(name)
		inIndex := p.history.indexOf.Contains(store.Ref{Repo: repo, Digest: want})
		found, err = p.byDigest(ctx, repo, want, inIndex)
	} else {
		found, err = p.byTag(ctx, repo, name)
	}
	if err == nil {
		found, err = p.admitStored(ctx, reference{repo, name}, found)
	}
	if err != nil {
		return "", forClient(err)
	}
	p.noteManifest(ctx, repo, found)
	return found, nil
}

// byDigest stores a manifest, which with inIndex is a part of one that is served already.
func (p *Cache) byDigest(ctx context.Context, repo string, want digest.Digest, inIndex bool) (digest.Digest, error) {
	if _, err := p.store.Manifests.Get(ctx, repo, want); !errors.Is(err, store.ErrNotFound) {
		return want, nil // the registry reports a fault of the store itself
	}
	if m, ok := p.store.Unstored.Manifest(repo, want); ok && m.IsChart() {
		return want, nil
	} else if ok {
		return want, p.commit(ctx, store.Publication{Repo: repo, Manifest: m, Part: inIndex}) // there may be room by now
	}
	g, err := p.permitByPattern(repo)
	if err != nil {
		return "", err
	}
	return p.fetches.Get(ctx, reference{repo, want.String()}, flight.Forever, func(ctx context.Context) (digest.Digest, error) {
		from := p.registry(g)
		m, err := from.Manifest(ctx, want)
		if err != nil {
			return "", err
		}
		return m.Digest, p.take(ctx, want.String(), from, store.Publication{Repo: repo, Manifest: m, Part: inIndex})
	})
}

func (p *Cache) byTag(ctx context.Context, repo, tag string) (digest.Digest, error) {
	stored, near, err := p.lookUp(ctx, repo, tag)
	if err != nil {
		return "", err
	}
	if stored != "" {
		return p.refreshed(ctx, tagAt(repo, tag, stored)), nil
	}
	g, err := p.permit(ctx, repo)
	if err != nil {
		return "", err
	}
	found, err := p.fetches.Get(ctx, reference{repo, tag}, timeoutFor(near != ""), func(ctx context.Context) (digest.Digest, error) {
		if stored, _, err := p.lookUp(ctx, repo, tag); stored != "" || err != nil {
			return stored, err // another client's fetch has just ended
		}
		if found, ok := p.unstoredTag(ctx, reference{repo, tag}); ok {
			return found, nil
		}
		found, err := p.fetchTag(ctx, g, tag)
		if err != nil {
			return "", err
		}
		p.checks.Put(tagAt(repo, tag, found), found, nil)
		if !p.stores(ctx, repo, found) {
			p.unstoredTags.Put(reference{repo, tag}, found, nil)
		}
		return found, nil
	})
	if near != "" && !p.hasManifest(ctx, repo, found) {
		return near, nil
	}
	return found, err
}

// lookUp returns what the store has for a tag. Failing that, near is a chart that would
// do, such as 1.2.3 for "1.2", though the upstream may have a newer one.
func (p *Cache) lookUp(ctx context.Context, repo, tag string) (stored, near digest.Digest, err error) {
	stored, err = p.store.Tags.Resolve(ctx, repo, tag)
	if !errors.Is(err, store.ErrNotFound) {
		return stored, "", err
	}
	contents, err := p.store.Contents(ctx, repo)
	if err != nil {
		return "", "", err
	}
	if chart := contents.Chart(naming.Version(tag)); chart != nil {
		stored = chart.Manifest
	} else if chart := contents.Match(naming.Version(tag)); chart != nil {
		near = chart.Manifest
	}
	return stored, near, nil
}

// fetchTag gets a tag for the first time, be it an image's or a chart's.
func (p *Cache) fetchTag(ctx context.Context, g permission, tag string) (found digest.Digest, err error) {
	if !naming.AnyVersion(tag) && g.dependency != nil {
		return "", upstream.ErrNotFound
	}
	if !naming.AnyVersion(tag) {
		return p.fetchFromRegistry(ctx, g, tag)
	}
	found, err = fromEither(ctx, p, g,
		func() (digest.Digest, error) { return p.fetchFromRegistry(ctx, g, tag) },
		func(c offeredChart) (digest.Digest, error) { return p.fetchVersion(ctx, g, c, tag) })
	if upstream.Temporary(err) && !upstream.Gone(err) {
		p.forgetOffers(g)
	}
	if err != nil {
		return p.takeFallback(ctx, g, naming.Version(tag), err)
	}
	return found, nil
}

func (p *Cache) fetchFromRegistry(ctx context.Context, g permission, tag string) (digest.Digest, error) {
	if g.dependency != nil {
		return p.fetchVersion(ctx, g, offeredChart{ChartName: *g.dependency}, tag)
	}
	from := p.registry(g)
	var m *store.Manifest
	var err error
	pin, _ := p.held(g.repo, tag)
	if pin != "" {
		m, err = from.Manifest(ctx, pin)
	} else {
		m, err = from.Tagged(ctx, tag)
	}
	switch {
	case errors.Is(err, upstream.ErrNotFound) && pin == "" && naming.StrictVersion(tag):
		return p.fetchPrefixed(ctx, g, "v"+tag)
	case err != nil:
		return "", err
	case m.IsChart():
		return p.takeTaggedChart(ctx, g, from, tag, m)
	}
	return m.Digest, p.take(ctx, tag, from, store.Publication{Repo: g.repo, Manifest: m, Tags: []store.Tag{{Name: tag}}})
}
