package selection

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

func (p *Planner) imageRoots(ctx context.Context, sel *Selection, image Image) (roots []*graph.Root) {
	names := p.Config().Names()
	if image.Need != nil {
		return []*graph.Root{sourceImageRoot(names, sel, image)}
	}
	var withheld map[string]error
	refs, err := sel.Lock.ImageRefs(image.Image, func() ([]string, error) {
		contents, err := p.Store().Contents(ctx, names.Repository(image.Ref))
		if err != nil {
			return nil, err
		}
		withheld = sel.Withheld.notIn(names.Repository(image.Ref), contents.ListedTags)
		return slices.AppendSeq(slices.Clone(contents.ListedTags), maps.Keys(withheld)), nil
	})
	if len(refs) == 0 {
		root := ImageRoot(names, image.Ref, image.Position.String())
		root.Err = cmp.Or[error](err, problem.New(problem.NotStored, "no stored tag matches %s", image.Versions))
		return []*graph.Root{root}
	}
	for _, ref := range refs {
		root := ImageRoot(names, ref, image.Position.String())
		root.Pin, err = sel.Lock.ImageDigest(ref)
		root.Err = cmp.Or(err, withheld[ref.Tag])
		roots = append(roots, root)
	}
	return roots
}

// sourceImageRoot returns a root that is judged as a chart's image is.
func sourceImageRoot(names naming.Resolver, sel *Selection, image Image) *graph.Root {
	root := ImageRoot(names, image.Ref, image.Position.String())
	root.Image = new(*image.Need)
	root.Image.Gap = sel.Synced.Gaps[root.Image.Image]
	if !sel.Lock.pinsImages() {
		return root
	}
	sel.Lock.pin(root.Image)
	root.Pin = root.Image.Digest
	if root.Pin == "" {
		root.Err = root.Image.Gap
	}
	return root
}

// ImageRoot returns the root of an image.
func ImageRoot(names naming.Resolver, ref naming.Image, by string) *graph.Root {
	edge := graph.Edge{
		Repo:   names.Repository(ref),
		Tag:    ref.Tag,
		Digest: ref.Digest,
		Image:  &store.NeededImage{Image: ref.String()},
	}
	return &graph.Root{Edge: edge, By: by, Subject: "image " + ref.String()}
}
