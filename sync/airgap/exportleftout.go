package airgap

import (
	"context"

	"github.com/dustin/go-humanize"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// maxSearchedOthers bounds the manifests outside a bundle among which an export looks for what to name.
// So a small bundle takes the same time from any large store.
const maxSearchedOthers = 5000

// unselectedOrigins has the words for how content came that nothing has selected.
var unselectedOrigins = map[store.Origin]string{store.Pushed: "pushed", store.PulledThrough: "pulled through"}

// warnOfLeftOut warns of what was pushed or pulled through, and is not in g.
func (e *export) warnOfLeftOut(ctx context.Context, g *graph.Graph) error {
	s := e.archives.Store()
	if !e.dryRun {
		tooMany, err := s.Catalog.HasMoreThan(ctx, g.Len()+maxSearchedOthers)
		if err != nil {
			return err
		}
		if tooMany {
			const text = "it leaves out more than %s stored manifests, with whatever was pushed or pulled through and is not selected"
			e.Warn("bundle", problem.New("", text, humanize.Comma(maxSearchedOthers)).Fix("--dry-run names that, and --all takes it too"))
			return nil
		}
	}
	leftOut, err := namesLeftOut(ctx, s, g)
	for origin, how := range unselectedOrigins {
		if names := leftOut[origin]; len(names) > 0 {
			e.Warn("bundle", problem.New("", "it leaves out what was %s and is not selected: %s", how, problem.List(names)).
				Fix("--all takes that too"))
		}
	}
	return err
}

func namesLeftOut(ctx context.Context, s *store.Store, g *graph.Graph) (map[store.Origin][]string, error) {
	mayBeNamed := func(ref store.Ref) bool {
		if g.Node(ref) != nil {
			return false
		}
		record, err := s.Manifests.Record(ctx, ref.Repo, ref.Digest)
		return err != nil || unselectedOrigins[record.Origin] != ""
	}
	leftOut := map[store.Origin][]string{}
	return leftOut, graph.EachTopBeside(ctx, s, mayBeNamed, func(tops []*graph.Root) error {
		walked, err := graph.Walk(ctx, graph.Stored(s), tops, graph.Only())
		for _, n := range walked.Nodes() {
			if g.Node(n.Ref) == nil && !n.Attachment() {
				leftOut[n.Record.Origin] = append(leftOut[n.Record.Origin], n.Names()...)
			}
		}
		return err
	})
}
