package sync

import (
	"context"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// keeper gathers what retention must not evict. It errs on the side of keeping: what
// the config selects counts even if it is not whole, and so does all of the last sync.
type keeper struct {
	store *store.Store
	cfg   *config.Config
	refs  []store.Ref
}

// selection returns what the config, its lock, the last sync and pushed charts ask for, and
// with imports set, all that imported names need.
func selection(ctx context.Context, m *mirror.Mirror, last *Report, imports bool) ([]store.Ref, error) {
	k, began := &keeper{store: m.Store(), cfg: m.Config()}, time.Now()
	w, err := walkStore(ctx, m)
	if err != nil {
		return nil, err
	}
	if imports {
		w.imports(ctx)
	}
	whole, err := w.finish(ctx)
	if err != nil {
		return nil, err
	}
	for _, step := range []func() error{
		func() error { return k.configured(ctx) },
		func() error { return k.locked(ctx, w.lock) },
		func() error { return k.reported(ctx, whole) },
		func() error { return k.reported(ctx, last) },
		func() error { return k.forPushedCharts(ctx, m) },
	} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return k.refs, k.store.UnavailableSince(began) // what could not be read would not be kept
}

func (k *keeper) configured(ctx context.Context) error {
	for _, chart := range k.cfg.Charts {
		repo := chart.Repo.ChartName(chart.Name)
		contents, err := k.store.Contents(ctx, repo)
		if err != nil {
			return err
		}
		for _, version := range chart.Versions.Select(contents.Versions()) {
			k.refs = append(k.refs, store.Ref{Repo: repo, Digest: contents.Chart(version).Manifest})
		}
	}
	for _, image := range k.cfg.Images {
		repo := k.cfg.RepositoryOf(image.Ref)
		contents, err := k.store.Contents(ctx, repo)
		if err != nil {
			return err
		}
		tags := []string{image.Ref.Tag}
		if image.Ref.Reference() == "" {
			tags = image.Versions.Select(contents.ListedTags)
		}
		for _, tag := range tags {
			k.add(repo, image.Ref.Digest, contents.Tags[tag])
		}
	}
	return nil
}

func (k *keeper) locked(ctx context.Context, pins *lock) error {
	if pins == nil {
		return nil
	}
	for _, ref := range pins.charts {
		if err := k.chart(ctx, ref.Stored(), ref.Version); err != nil {
			return err
		}
	}
	for ref, pin := range pins.images {
		k.add(k.cfg.RepositoryOf(ref), pin)
	}
	return nil
}

func (k *keeper) reported(ctx context.Context, report *Report) error {
	if report == nil {
		return nil
	}
	for _, chart := range report.Charts {
		if err := k.chart(ctx, chart.Stored, chart.Version); err != nil {
			return err
		}
	}
	for _, image := range report.Images {
		if ref, err := naming.ParseImage(image.Image); err == nil {
			k.add(k.cfg.RepositoryOf(ref), image.Digest)
		}
	}
	return nil
}

// forPushedCharts keeps the dependencies of pushed charts, and the images that they
// render with their own values. No record says what such a chart needs.
func (k *keeper) forPushedCharts(ctx context.Context, m *mirror.Mirror) error {
	repos, err := k.store.Repositories(ctx)
	if err != nil {
		return err
	}
	w := newWalk(m, mirror.Local, nil, nil)
	for _, repo := range repos {
		contents, err := k.store.Contents(ctx, repo)
		if err != nil {
			return err
		}
		for _, c := range contents.Charts {
			if c.Record.Chart != nil {
				continue
			}
			if err := k.needsOf(ctx, w, mirror.ChartRef{ChartName: mirror.StoredChart(repo), Version: c.Metadata.Version}); err != nil {
				return err
			}
		}
	}
	_, err = w.finish(ctx)
	return err
}

func (k *keeper) needsOf(ctx context.Context, w *walk, ref mirror.ChartRef) error {
	root, err := w.session.Chart(ctx, ref)
	if err != nil {
		return context.Cause(ctx) // a chart that cannot be read needs nothing
	}
	f, _ := w.family(ctx, root, allNeeds)
	for member := range f {
		if err := k.chart(ctx, member.Ref.Stored(), member.Ref.Version); err != nil {
			return err
		}
	}
	found, _ := w.session.Discover(ctx, root, mirror.Rendering{KubeVersion: w.cfg.KubeVersion}, f.unvendored(root))
	for _, image := range found.Images {
		if ref, err := w.upstreamImage(image.Image); err == nil {
			tagged, _ := k.store.Resolve(ctx, k.cfg.RepositoryOf(ref), ref.Tag)
			k.add(k.cfg.RepositoryOf(ref), ref.Digest, tagged)
		}
	}
	return nil
}

func (k *keeper) chart(ctx context.Context, repo, version string) error {
	contents, err := k.store.Contents(ctx, repo)
	if err != nil {
		return err
	}
	if chart := contents.Match(version); chart != nil {
		k.add(repo, chart.Manifest)
	}
	return nil
}

func (k *keeper) add(repo string, digests ...digest.Digest) {
	for _, d := range digests {
		if d != "" {
			k.refs = append(k.refs, store.Ref{Repo: repo, Digest: d})
		}
	}
}
