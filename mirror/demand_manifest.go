package mirror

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
	part
	tag string
}

// Manifest returns the digest to serve for a tag or a digest. It stores the manifest
// alone, and leaves the rest of the image to the client and to the background.
func (d *Demand) Manifest(ctx context.Context, repo, name string) (found digest.Digest, err error) {
	if d.cfg.Offline {
		return "", store.ErrNotFound
	}
	if naming.IsDigest(name) {
		found, err = d.byDigest(ctx, repo, digest.Digest(name))
	} else {
		found, err = d.byTag(ctx, repo, name)
	}
	if err != nil {
		return "", forClient(err)
	}
	d.noteManifest(ctx, repo, found)
	return found, nil
}

func (d *Demand) byDigest(ctx context.Context, repo string, want digest.Digest) (digest.Digest, error) {
	if _, err := d.store.Manifest(ctx, repo, want); !errors.Is(err, store.ErrNotFound) {
		return want, nil // the registry reports a fault of the store itself
	}
	g, err := d.permitByPattern(repo)
	if err != nil {
		return "", err
	}
	return d.fetches.Get(ctx, reference{repo, want.String()}, flight.Forever, func(ctx context.Context) (digest.Digest, error) {
		m, err := g.manifest(ctx, want)
		if err != nil {
			return "", err
		}
		return m.Digest, d.store.PutManifest(ctx, repo, m, store.Demanded)
	})
}

func (d *Demand) byTag(ctx context.Context, repo, tag string) (digest.Digest, error) {
	stored, near, err := d.lookUp(ctx, repo, tag)
	if err != nil {
		return "", err
	} else if stored != "" {
		return d.refreshed(ctx, storedTag{part{repo, stored}, tag}), nil
	}
	g, err := d.permit(ctx, repo)
	if err != nil {
		return "", err
	}
	found, err := d.fetches.Get(ctx, reference{repo, tag}, patience(near != ""), func(ctx context.Context) (digest.Digest, error) {
		if stored, _, err := d.lookUp(ctx, repo, tag); stored != "" || err != nil {
			return stored, err // another client's fetch has just ended
		}
		found, err := d.fetchTag(ctx, g, tag)
		if err == nil {
			d.checks.Put(storedTag{part{repo, found}, tag}, found, nil)
		}
		return found, err
	})
	if near != "" && !d.hasManifest(ctx, repo, found) {
		return near, nil
	}
	return found, err
}

// lookUp returns what the store has for a tag. Failing that, near is a chart that would
// do, such as 1.2.3 for "1.2", though the upstream may have a newer one.
func (d *Demand) lookUp(ctx context.Context, repo, tag string) (stored, near digest.Digest, err error) {
	if stored, err = d.store.Resolve(ctx, repo, tag); !errors.Is(err, store.ErrNotFound) {
		return stored, "", err
	}
	contents, err := d.store.Contents(ctx, repo)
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
func (d *Demand) fetchTag(ctx context.Context, g grant, tag string) (found digest.Digest, err error) {
	if !isVersion(tag) && g.dependency != nil {
		return "", upstream.ErrNotFound
	} else if !isVersion(tag) {
		return d.fetchFromRegistry(ctx, g, tag)
	}
	found, err = fromEither(ctx, d, g,
		func() (digest.Digest, error) { return d.fetchFromRegistry(ctx, g, tag) },
		func(c offeredChart) (digest.Digest, error) { return d.fetchVersion(ctx, g, c, tag) })
	switch {
	case upstream.Gone(err):
		return d.takeStandIn(ctx, g, naming.Version(tag), err)
	case upstream.Temporary(err):
		d.forgetOffers(g)
	}
	return found, err
}

func (d *Demand) fetchFromRegistry(ctx context.Context, g grant, tag string) (digest.Digest, error) {
	if g.dependency != nil {
		return d.fetchVersion(ctx, g, offeredChart{ChartName: *g.dependency}, tag)
	}
	wanted := tag
	if pin, _ := d.held(g.repo, tag); pin != "" {
		wanted = pin.String()
	}
	m, err := g.fetchManifest(ctx, wanted)
	switch {
	case errors.Is(err, upstream.ErrNotFound) && wanted == tag && isStrictVersion(tag):
		return d.fetchPrefixed(ctx, g, "v"+tag)
	case err != nil:
		return "", err
	case m.IsChart():
		return d.takeTaggedChart(ctx, g, tag, m)
	}
	if err := d.store.PutManifest(ctx, g.repo, m, store.Demanded); err != nil {
		return "", err
	}
	return m.Digest, d.store.Tag(ctx, g.repo, tag, m.Digest)
}

// refreshed returns what a stored tag is to be served as, after checking it upstream if that is due.
func (d *Demand) refreshed(ctx context.Context, t storedTag) digest.Digest {
	record, err := d.store.Record(ctx, t.repo, t.digest)
	if _, held := d.held(t.repo, t.tag); held || err != nil || !record.Origin.Mirrored() {
		return t.digest
	}
	check := d.checkTag
	switch {
	case record.Provisional():
		check = d.checkProvisional
	case !d.open(t.repo), record.Chart != nil && isFullVersion(t.tag): // a chart's version never changes
		return t.digest
	}
	current, err := d.checks.Get(ctx, t, tagPatience, func(ctx context.Context) (digest.Digest, error) {
		current, err := check(ctx, t)
		if errors.Is(err, upstream.ErrNotFound) || errors.Is(err, store.ErrNotFound) {
			return t.digest, nil // what was once served stays served
		} else if err != nil && ctx.Err() == nil {
			d.log.Warn("serving a stored tag unchecked", "repository", t.repo, "tag", t.tag, "error", err)
		}
		return current, err
	})
	if err != nil || current != t.digest && !d.hasManifest(ctx, t.repo, current) {
		return t.digest
	}
	return current
}

// checkTag asks where a tag points now. If it has moved, clients get the new image at
// once, but the store's tag follows only when that is as whole as the old one: an
// upstream that fails in between must not leave a broken tag in place of a good one.
func (d *Demand) checkTag(ctx context.Context, t storedTag) (digest.Digest, error) {
	g, err := d.permitByPattern(t.repo)
	if err != nil {
		return "", err
	}
	m, err := g.current(ctx, t.tag)
	switch {
	case err != nil:
		return "", err
	case m.Digest == t.digest:
		return t.digest, nil
	case m.IsChart():
		return d.takeTaggedChart(ctx, g, t.tag, m)
	}
	if err := d.store.PutManifest(ctx, t.repo, m, store.Demanded); err != nil {
		return "", err
	}
	d.follow(g, t, m)
	return m.Digest, nil
}

// checkProvisional asks whether the upstream has a dropped chart again, or its provenance.
func (d *Demand) checkProvisional(ctx context.Context, t storedTag) (digest.Digest, error) {
	g, err := d.permit(ctx, t.repo)
	if err != nil {
		return "", err
	}
	return d.fetchTag(ctx, g, t.tag)
}
