package push

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/destination"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// Options say where to push, and how. Only To is needed.
type Options struct {
	To     config.Destination `json:"to"`
	DryRun bool               `json:"dryRun,omitempty"`
	// Force moves tags even where a bundle may be older than what they point at.
	Force bool `json:"force,omitempty"`
	// PlainHTTP and CAFile replace what the config says of the registry's host.
	PlainHTTP bool   `json:"plainHTTP,omitempty"`
	CAFile    string `json:"caFile,omitempty"`

	UserAgent string             `json:"-"`
	Progress  func(report.Event) `json:"-"`

	synced *report.Report // the last sync's, or nil
}

// Result is the outcome of a push. Its lists are sorted, and never nil.
type Result struct {
	To string `json:"to"`
	// Report has the charts and images that are there now. Their Fetched counts the bytes that were sent.
	report.Report
	Sent  int64              `json:"sentBytes"`
	Moved []destination.Move `json:"moved"` // the tags that had other content there
	// Rewritten has the charts, and Trimmed the images, that have another digest there.
	Rewritten []destination.Move `json:"rewritten"`
	Trimmed   []destination.Move `json:"trimmed"`
}

// kinds leaves out variants, which point at Atoll.
var kinds = []graph.Kind{graph.Child, graph.Referrer, graph.Dependency, graph.Image, graph.CarvelImage, graph.NestedChart}

// job is one push.
type job struct {
	*report.Collector
	cfg      *config.Config
	opts     Options
	registry *destination.Registry
	result   Result
}

// content is what a push takes from the store or a bundle.
type content struct {
	source graph.Source
	stored bool // it is the store's, and no bundle's
	// roots are unselected, so that each image counts for the platforms that it has.
	roots  []*graph.Root
	filter graph.Filter
	check  graph.BlobCheck
	// checkSignatures holds it to the config's rules.
	checkSignatures func(context.Context, *graph.Graph) error
	// pinned reports whether something is known to want an image by its digest.
	pinned func(context.Context, *graph.Node) bool
}

// finder returns the content for a registry.
type finder func(*destination.Registry) (content, error)

// run pushes what find returns. The only error is that ctx has ended.
func run(ctx context.Context, cfg *config.Config, opts Options, blame func(context.Context, store.Ref) error, find finder) (*Result, error) {
	j := &job{Collector: report.NewCollector(opts.Progress), cfg: cfg, opts: opts}
	j.result = Result{
		To:        opts.To.String(),
		Moved:     []destination.Move{},
		Rewritten: []destination.Move{},
		Trimmed:   []destination.Move{},
	}
	var sent atomic.Int64
	registry, err := destination.Open(ctx, cfg, opts.To, destination.Options{
		DryRun:    opts.DryRun,
		PlainHTTP: opts.PlainHTTP,
		CAFile:    opts.CAFile,
		UserAgent: opts.UserAgent,
		Blame:     blame,
		Sent:      func(n int64) { j.Fetching("to "+j.result.To, sent.Add(n), 0) },
	})
	if err == nil {
		defer registry.Close()
		j.registry = registry
		err = j.copy(ctx, find)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		j.Fail(j.result.To, err)
	}
	return j.finish(), nil
}

func (j *job) copy(ctx context.Context, find finder) error {
	c, err := find(j.registry)
	if err != nil {
		return err
	}
	c.filter.Only = kinds
	c.filter.Repository = j.cfg.Names().Repository
	g, err := graph.Walk(ctx, c.source, j.leaveOut(c.roots), c.filter)
	if err != nil {
		return err
	}
	if err := g.Check(ctx, c.check); err != nil {
		return err
	}
	if err := c.checkSignatures(ctx, g); err != nil {
		return err
	}
	g.Roots = slices.DeleteFunc(g.Roots, j.leaveOutUnfinished)
	if c.stored {
		g.Roots = slices.DeleteFunc(g.Roots, j.leaveOutUnsigned)
	}
	for _, root := range g.Roots {
		root.Unselected = mayLack(root)
	}
	outcomes, err := j.registry.Copy(ctx, g)
	j.EndProgress("to " + j.result.To)
	if err != nil {
		return err
	}
	j.reportOutcomes(ctx, c, g, outcomes)
	return nil
}

// mayLack reports whether a root goes without what it needs, as it is served at Atoll too.
// Any other is withheld until all that it needs is at the registry.
func mayLack(root *graph.Root) bool {
	if root.To == nil {
		return false
	}
	record := root.To.Record
	proved := record.Needs().Known() && (record.Origin == store.Synced || record.Origin == store.Imported)
	return !proved && slices.ContainsFunc(root.Gaps(), graph.Gap.Fetchable)
}

func (j *job) finish() *Result {
	j.result.Report = *j.Report()
	j.result.DryRun = j.opts.DryRun
	for _, moves := range [][]destination.Move{j.result.Moved, j.result.Rewritten, j.result.Trimmed} {
		slices.SortFunc(moves, func(a, b destination.Move) int { return cmp.Compare(a.Name, b.Name) })
	}
	return &j.result
}
