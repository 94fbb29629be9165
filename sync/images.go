package sync

import (
	"context"
	"errors"
	"fmt"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// Images returns the images that the newest version of target needs, or for a configured
// chart the newest that the lock pins. It stores nothing.
func Images(ctx context.Context, m *mirror.Mirror, target Target) (found mirror.Discovery, err error) {
	sel, err := target.selection(ctx, m.Archives)
	if err != nil {
		return found, err
	}
	entry := sel.Charts[0]
	notes := report.NewCollector(nil)
	if len(sel.Charts) > 1 {
		notes.Warn("chart "+entry.Name, errors.New("the config has several entries for it, and this is the one at "+entry.By))
	}
	var root *graph.Root
	if upstreams, offline := m.Online(); offline != nil || entry.Own != nil {
		root, err = selection.NewPlanner(m.Archives).Newest(ctx, sel)
	} else {
		p := &pass{Collector: notes, Selection: sel, session: upstreams.Session(mirror.Preview)}
		defer p.session.Close(ctx)
		root, err = p.toRender(ctx, entry)
	}
	if err != nil {
		return found, err
	}
	for _, err := range failuresOf(root) {
		notes.Warn(root.Subject, err)
	}
	found, err = m.Render(ctx, root.To, entry.Rendering())
	if err != nil {
		return found, fmt.Errorf("%s: %w", root.Subject, err)
	}
	for _, warning := range notes.Report().Warnings {
		found.Warnings = append(found.Warnings, warning.String())
	}
	return found, nil
}

// toRender returns the newest chart that e selects, with the dependencies that it does not vendor.
func (p *pass) toRender(ctx context.Context, e *selection.Entry) (*graph.Root, error) {
	c, err := p.newestOf(ctx, e)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", e.Name, err)
	}
	root := selection.ChartRoot(e.Ref, c.Ref.Version, e.By)
	root.Found = new(c.Found())
	_, err = graph.Walk(ctx, unvendored{p.dependenciesOf(c)}, []*graph.Root{root}, p.session.Filter())
	return root, err
}

// unvendored is the source of only those dependencies that a render needs.
type unvendored struct{ *dependencies }

func (u unvendored) Resolve(ctx context.Context, e *graph.Edge) (graph.Found, error) {
	if sourceOf(e.From).Need(e).Vendored {
		return graph.Found{}, nil
	}
	return u.dependencies.Resolve(ctx, e)
}
