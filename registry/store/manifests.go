package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/cache"
)

// Manifests reads manifests by digest, and their records.
type Manifests struct {
	files *files
	blobs *Blobs

	parsed  *cache.Cache[Ref, *Manifest]
	records *cache.Cache[Ref, Record]
}

func newManifests(f *files, b *Blobs) *Manifests {
	return &Manifests{
		files: f, blobs: b,
		parsed:  cache.New[Ref](cachedManifestBytes, (*Manifest).memory),
		records: cache.New[Ref](cachedNames, cache.One[Record]),
	}
}

// Get returns a manifest that repo serves.
func (ms *Manifests) Get(ctx context.Context, repo string, d digest.Digest) (*Manifest, error) {
	return ms.get(ctx, Ref{repo, d}, ms.blobs.readVerified)
}

// get calls read for the manifest's verified bytes, unless it is cached.
func (ms *Manifests) get(ctx context.Context, ref Ref, read func(context.Context, digest.Digest) ([]byte, error)) (*Manifest, error) {
	return ms.parsed.Get(ref, func() (*Manifest, error) {
		if err := ms.Served(ctx, ref); err != nil {
			return nil, err
		}
		raw, err := read(ctx, ref.Digest)
		if err != nil {
			return nil, err
		}
		m, err := ParseManifest(raw, ref.Digest)
		if err != nil {
			return nil, fmt.Errorf("%w: %s: %w", ErrDamaged, ref, err)
		}
		if m.IsChart() {
			ms.blobs.ofCharts.Add(m.ChartArchive().Digest, struct{}{})
			ms.blobs.ofCharts.Add(m.ChartProvenance().Digest, struct{}{})
		}
		return m, nil
	})
}

// getIfChart is Get that returns nil for a manifest whose bytes show that it is no chart.
// That spares a list of tags the parsing of every image.
func (ms *Manifests) getIfChart(ctx context.Context, repo string, d digest.Digest) (*Manifest, error) {
	raw, err := ms.blobs.readVerified(ctx, d)
	if err != nil {
		return ms.Get(ctx, repo, d) // it may be cached, or not served at all
	}
	if !mayBeChart(raw) {
		return nil, nil
	}
	return ms.get(ctx, Ref{repo, d}, func(context.Context, digest.Digest) ([]byte, error) { return raw, nil })
}

// justRead reports whether m is the very one that [Manifests.Get] has cached, and no read has found it damaged since.
func (ms *Manifests) justRead(ctx context.Context, repo string, m *Manifest) bool {
	cached, _ := ms.parsed.Peek(Ref{repo, m.Digest})
	return cached == m && ms.blobs.damage.check(ctx, m.Digest) == nil
}

// Uncache frees the memory of a manifest, its record and its blobs' links, which a walk is done with.
// A bucket's links stay, since images share layers, and each read there is paid for.
func (ms *Manifests) Uncache(ref Ref) {
	m, cached := ms.parsed.Peek(ref)
	if cached && ms.files.bucket == nil {
		for _, d := range m.Digests() {
			ms.blobs.links.Drop(Ref{ref.Repo, d})
		}
	}
	ms.parsed.Drop(ref)
	ms.records.Drop(ref)
}

// Unnamed returns a manifest whose bytes are stored, whether or not a repository serves it.
func (ms *Manifests) Unnamed(ctx context.Context, d digest.Digest) (*Manifest, error) {
	raw, err := ms.blobs.Read(ctx, AnyRepo, d, MaxManifestSize)
	if err != nil {
		return nil, err
	}
	return ParseManifest(raw, d)
}

// Served returns [ErrNotServed] unless the repository names the manifest. It asks past the caches.
func (ms *Manifests) Served(ctx context.Context, ref Ref) error {
	if ValidateDigest(ref.Digest) != nil {
		return ErrNotServed
	}
	_, err := ms.files.stat(ctx, linkPath(revisionsPath(ref.Repo), ref.Digest))
	if errors.Is(err, ErrNotFound) {
		return ErrNotServed
	}
	return err
}

// Revisions returns every manifest that repo has had linked, tagged or not, sorted.
// [Manifests.Get] says whether one is still served.
func (ms *Manifests) Revisions(ctx context.Context, repo string) ([]digest.Digest, error) {
	return ms.files.linked(ctx, revisionsPath(repo))
}

// Record returns the record of a manifest in repo.
func (ms *Manifests) Record(ctx context.Context, repo string, d digest.Digest) (Record, error) {
	ref := Ref{repo, d}
	return ms.records.Get(ref, func() (Record, error) {
		record := Record{Origin: Pushed}
		if ValidateDigest(d) != nil {
			return record, ErrNotFound
		}
		err := ms.files.readJSON(ctx, recordPath(ref), &record)
		return record, ignoreNotFound(err)
	})
}

// Chart reads the manifest d of repo as a chart, without opening its archive.
func (ms *Manifests) Chart(ctx context.Context, repo string, d digest.Digest) (*Chart, error) {
	m, err := ms.Get(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	return ms.chartOf(ctx, repo, m)
}

func (ms *Manifests) chartOf(ctx context.Context, repo string, m *Manifest) (*Chart, error) {
	c, err := ms.ReadChart(ctx, repo, m)
	if err != nil {
		return nil, err
	}
	c.Record, err = ms.Record(ctx, repo, m.Digest)
	return c, err
}

// ReadChart is [Manifests.Chart] with no record, for a manifest of which repo need only serve the blobs.
func (ms *Manifests) ReadChart(ctx context.Context, repo string, m *Manifest) (*Chart, error) {
	if !m.IsChart() {
		return nil, ErrNotChart
	}
	if info, err := ms.blobs.info(ctx, repo, m.ChartConfig().Digest); err == nil && info.size > MaxChartConfigSize {
		return nil, ErrNotChart
	}
	config, err := ms.blobs.Read(ctx, repo, m.ChartConfig().Digest, MaxChartConfigSize)
	if err != nil {
		return nil, err
	}
	c, err := ParseChart(m, config)
	if err != nil {
		return nil, err
	}
	c.Repo = repo
	return c, nil
}
