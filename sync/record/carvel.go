package record

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// asCarvelBundles turns each pull of an image beside a Carvel bundle into a pull of the Carvel bundle, as a
// client last asked for it. The upstream may have no such image there, and the Carvel bundle brings it.
func asCarvelBundles(ctx context.Context, a *mirror.Archives, pulls []store.NamedPull) ([]store.NamedPull, error) {
	byTime := slices.SortedFunc(slices.Values(pulls), func(a, b store.NamedPull) int { return a.Time.Compare(b.Time) })
	byTime = slices.DeleteFunc(byTime, func(pull store.NamedPull) bool { return pull.File != "" || pull.Outcome != store.Served })
	var roots []*graph.Root
	for _, pull := range byTime {
		roots = append(roots, rootOf(pull))
	}
	if _, err := graph.Walk(ctx, graph.Stored(a.Store()), roots, a.CarvelFilter()); err != nil {
		return nil, err
	}
	bundleOf := map[string]string{}
	for i, root := range roots {
		if !root.To.ListsImages() {
			continue
		}
		for _, listed := range root.To.CarvelImages() {
			bundleOf[imageName(root.Repo, listed.Digest.String())] = byTime[i].Reference
		}
	}
	pulls = slices.Clone(pulls)
	for i := range pulls {
		pull := &pulls[i]
		for bundleOf[imageName(pull.Repo, pull.Reference)] != "" { // a Carvel bundle may itself be listed by another
			pull.Reference = bundleOf[imageName(pull.Repo, pull.Reference)]
		}
	}
	return pulls, nil
}

func rootOf(pull store.NamedPull) *graph.Root {
	edge := graph.Edge{Repo: pull.Repo, Tag: pull.Reference}
	if naming.IsDigest(pull.Reference) {
		edge = graph.Edge{Repo: pull.Repo, Digest: digest.Digest(pull.Reference)}
	}
	return &graph.Root{Edge: edge, Unselected: true}
}
