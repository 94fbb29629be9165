package airgap

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
	"github.com/atoll/atoll/sync/internal/selection"
)

// An offline Atoll cannot tell a plain file NAME-VERSION.tgz from a chart, so a chart meets such a miss too.

// chartMisses returns the charts that a miss of a file may stand for.
func chartMisses(miss inventory.Miss) (misses []inventory.Miss) {
	name, _ := miss.File()
	for _, c := range registry.ChartsAt(name) {
		misses = append(misses, inventory.ManifestMiss(c.Repo, naming.Tag(c.Version)))
	}
	return misses
}

func servesFile(ctx context.Context, s *store.Store, miss inventory.Miss) (bool, error) {
	name, _ := miss.File()
	_, err := s.Catalog.File(ctx, name)
	if !errors.Is(err, store.ErrNotFound) {
		return err == nil, err
	}
	return slices.ContainsFunc(registry.ChartsAt(name), func(c registry.ChartVersion) bool { return c.Stored(ctx, s) }), nil
}

// manifestMisses returns the misses of manifests of which any meets a miss of a file.
func manifestMisses(miss inventory.Miss) []inventory.Miss {
	name, _ := miss.File()
	return append(chartMisses(miss), inventory.ManifestMiss(name.Stored(), name.Tag()))
}

// file fetches what a client would get at a file's path, which may be a chart.
func (f missFetcher) file(ctx context.Context, miss inventory.Miss) (*graph.Root, error) {
	name, _ := miss.File()
	catalog := f.archives.Store().Catalog
	if _, err := catalog.File(ctx, name); err != nil {
		for _, chart := range chartMisses(miss) {
			repo, tag, _ := chart.Split()
			if _, err := f.pull(ctx, repo, tag); err == nil {
				return f.fetch(ctx, chart)
			}
		}
	}
	arriving, err := f.cache.File(ctx, name)
	if arriving != nil {
		defer arriving.Close()
		_, err = io.Copy(io.Discard, arriving) // its last byte comes once it is stored
	}
	if errors.Is(err, store.ErrNotFound) {
		return nil, problem.New(problem.Absent, "not found").Fix("%s", problem.Of(err).Remedy)
	} else if err != nil {
		return nil, err
	}
	if _, err := catalog.File(ctx, name); err != nil {
		return nil, store.ErrFull // it was only streamed
	}
	root := selection.FileRoot(name, byMiss)
	root.Unselected = true // the client asked for the file, which is of use without what it names
	selection.NewPlanner(f.archives).SearchFile(ctx, root, name)
	root.Needs.Images = f.images(ctx, root.Needs.Images)
	return root, nil
}
