package mirror

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

// Repair checks the store, and gets what is damaged or missing from its upstream again.
func (m *Mirror) Repair(ctx context.Context, progress func(done, total int64)) (*maintain.Checked, error) {
	r := restorer{Archives: m.Archives, notAsked: errNotAskedOffline}
	if m.upstreams != nil {
		r.session = m.upstreams.Session(Fetch)
		defer r.session.Close(ctx)
	}
	return maintain.Repair(ctx, m.store, r, progress)
}

// restorer gets damaged content again, for [maintain.Repair].
type restorer struct {
	*Archives
	// session is nil if no upstream may be asked, and notAsked then says why.
	session  *Session
	notAsked error
}

func noSource(why, remedy string) error {
	return problem.New(problem.NoSource, "%s", why).Fix("%s", remedy)
}

var errNotAskedOffline = noSource("the config says offline: true, so it was not fetched", "import what it affects again")

func (r restorer) Origin(repo string) store.Origin {
	if host, ok := r.cfg.Names().Upstream(repo); ok && !r.cfg.Upstreams[host].AllowPush {
		return store.Synced
	}
	return store.Pushed // and so never evicted
}

func (r restorer) Restore(ctx context.Context, loss maintain.Loss) error {
	restore := r.restoreByDigest
	if loss.Chart != nil {
		restore = r.restoreChart
	} else if loss.File != "" {
		restore = r.restoreFile
	}
	err := restore(ctx, loss)
	if errors.Is(err, upstream.ErrNotFound) {
		return noSource("its upstream no longer has it", "import what it affects from another Atoll")
	}
	return err
}

func (r restorer) restoreByDigest(ctx context.Context, loss maintain.Loss) error {
	image := r.cfg.Names().Image(loss.Repo, "", loss.Digest)
	switch {
	case r.cfg.IsAddress(image.Host):
		return maintain.ErrNoSource
	case r.session == nil:
		return r.notAsked
	}
	registry := r.session.registry(image, "")
	if !loss.Manifest {
		n := &graph.Node{Ref: loss.Ref, Source: registry}
		return r.Target(store.Synced).PutBlob(ctx, n, ocispec.Descriptor{Digest: loss.Digest, Size: -1})
	}
	m, err := registry.Fetch(ctx, loss.Digest.String())
	if err != nil {
		return err
	}
	return r.store.PutBytes(ctx, m.Digest, m.Raw)
}

// restoreChart makes a chart's variants again, which gives the same bytes, and keeps the part
// that was lost. The upstream is asked only for a part of the original.
func (r restorer) restoreChart(ctx context.Context, loss maintain.Loss) error {
	from, m, err := r.original(ctx, loss)
	if err != nil {
		return err
	}
	if m.Digest == loss.Digest {
		return r.store.PutBytes(ctx, m.Digest, m.Raw)
	}
	isLost := func(blob ocispec.Descriptor) bool { return blob.Digest == loss.Digest }
	if i := slices.IndexFunc(m.Blobs(), isLost); i >= 0 {
		return r.Target(store.Synced).PutBlob(ctx, &graph.Node{Ref: loss.Ref, Source: from}, m.Blobs()[i])
	}
	archive, err := graph.ReadBlob(ctx, from, m.ChartArchive(), chartfile.MaxSize)
	if err != nil {
		return err
	}
	record := loss.Chart.Record.Chart
	for target := range record.Variants {
		variant, err := r.rewrite(archive, target, record.Aliases)
		if err != nil {
			return err
		}
		if variant == nil {
			continue
		}
		if content, ok := maps.Collect(variant.Parts())[loss.Digest]; ok {
			return r.store.PutBytes(ctx, loss.Digest, content)
		}
	}
	if strings.HasPrefix(record.Repository, "oci://") {
		return r.restoreByDigest(ctx, loss)
	}
	return noSource("making the chart again gives other bytes", "import it from another Atoll")
}

// original returns a damaged chart from the store if only a variant is damaged, and else from its upstream.
func (r restorer) original(ctx context.Context, loss maintain.Loss) (graph.Repository, *store.Manifest, error) {
	stored := graph.StoredRepository{Store: r.store, Name: loss.Repo}
	if m, err := stored.Manifest(ctx, loss.Chart.Digest); err == nil && !slices.Contains(m.Digests(), loss.Digest) {
		if _, err := r.store.Blobs.Check(ctx, loss.Repo, m.ChartArchive()); err == nil {
			return stored, m, nil
		}
	}
	if r.session == nil {
		return nil, nil, r.notAsked
	}
	repo, err := naming.ParseChartRepo(loss.Chart.Record.Chart.Repository)
	if err != nil {
		return nil, nil, err
	}
	name := naming.Chart{Repo: AsConfigured(r.cfg, repo), Name: path.Base(loss.Repo)}
	ref := ChartRef{ChartName: ChartName{Chart: name}, Version: naming.Version(loss.Chart.Tags[0].Name)}
	if loss.Chart.Record.Chart.Pinned { // its tag may have moved or gone
		ref.Digest = loss.Chart.Digest
	}
	if !repo.OCI() {
		ref.Name = r.session.nameInIndex(ctx, name)
	}
	c, err := r.session.fetchChart(ctx, ref)
	if err != nil {
		return nil, nil, err
	}
	return c, c.manifest, nil
}
