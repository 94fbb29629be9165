package record

import (
	"cmp"
	"context"
	"path"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap"
)

// offline adds the misses that are still unmet. The record of a pull says more than its miss does, so a miss is used
// only if it names no version, or if an older Atoll noted it.
func (g *gathering) offline(ctx context.Context, pulls []store.NamedPull, misses []airgap.Miss) error {
	var unmet []store.NamedPull
	// The file of a classic chart is a miss for each way to split its name, and all of them join alike.
	asked := map[string]bool{}
	for _, pull := range pulls {
		asked[pull.Repo+"-"+pull.Reference] = true
		if pull.Outcome == store.Served {
			continue
		}
		if err := g.lookUp(ctx, pull.PulledName); store.Lost(err) {
			unmet = append(unmet, pull)
		} else if err != nil {
			return err
		}
	}
	for _, miss := range misses {
		repo, tag, d := miss.Split()
		name := store.PulledName{Repo: repo, Reference: cmp.Or(tag, d.String())}
		switch {
		case miss.Kind == airgap.MissOfIndex:
			g.notes.Warn(repo+"/index.yaml", problem.New("", "a client missed this index, which names no chart").
				Fix("add the chart that you need to charts by hand"))
		case miss.Kind == airgap.MissOfTags:
			g.notes.Warn(repo, problem.New("", "a client missed this list of tags, which names no version").
				Fix("add %s to charts or images by hand, with the version that you need", path.Base(repo)))
		case miss.Kind == airgap.MissOfManifest && !asked[name.Repo+"-"+name.Reference]:
			unmet = append(unmet, store.NamedPull{PulledName: name, Time: miss.Asked, Outcome: store.NotAllowed})
		}
	}
	return g.addAll(ctx, unmet)
}

// lookUp returns nil if the store has a name.
func (g *gathering) lookUp(ctx context.Context, name store.PulledName) error {
	catalog := g.mirror.Store().Catalog
	if name.File == "" {
		_, err := catalog.Resolve(ctx, name.Repo, name.Reference)
		return err
	}
	file, err := naming.ParseFile(name.File)
	if err == nil {
		_, err = catalog.File(ctx, file)
	}
	return err
}
