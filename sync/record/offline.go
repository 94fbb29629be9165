package record

import (
	"cmp"
	"context"
	"path"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap"
)

// offline adds the misses that are still unmet. A pull knows better than its miss what was asked for.
func (g *gathering) offline(ctx context.Context, pulls []store.NamedPull, misses []airgap.Miss) error {
	var unmet []store.NamedPull
	// The file of a classic chart is a miss for each way to split its name, and all of them join alike.
	asked := map[string]bool{}
	for _, pull := range pulls {
		asked[pull.Repo+"-"+pull.Reference] = true
		if pull.Outcome == store.Served {
			continue
		}
		_, err := g.mirror.Store().Catalog.Resolve(ctx, pull.Repo, pull.Reference)
		if store.Lost(err) {
			unmet = append(unmet, pull)
		} else if err != nil {
			return err
		}
	}
	for _, miss := range misses {
		repo, tag, d := miss.Split()
		name := store.PulledName{Repo: repo, Reference: cmp.Or(tag, d.String())}
		switch {
		case name.Reference == "":
			g.warnOfVersionless(miss)
		case !asked[name.Repo+"-"+name.Reference]:
			unmet = append(unmet, store.NamedPull{PulledName: name, Time: miss.Asked, Outcome: store.NotAllowed})
		}
	}
	return g.addAll(ctx, unmet)
}

func (g *gathering) warnOfVersionless(miss airgap.Miss) {
	p := problem.New("", "a client missed this list of tags, which names no version").About(miss.Name).
		Fix("add %s to charts or images by hand, with the version that you need", path.Base(miss.Name))
	if miss.Kind == airgap.MissOfIndex {
		p = problem.New("", "a client missed this index, which names no chart").About(miss.Name + "/index.yaml").
			Fix("add the chart that you need to charts by hand")
	}
	g.warn(p)
}
