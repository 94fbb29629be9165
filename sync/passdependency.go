package sync

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// dependencies is the upstreams as the source of one chart's dependencies.
type dependencies struct {
	*pass
	root *mirror.Chart

	mu sync.Mutex
	// required holds the charts without which Helm cannot install root.
	required map[*mirror.Chart]bool
}

func (p *pass) dependenciesOf(root *mirror.Chart) *dependencies {
	return &dependencies{pass: p, root: root, required: map[*mirror.Chart]bool{root: true}}
}

func (d *dependencies) Resolve(ctx context.Context, e *graph.Edge) (graph.Found, error) {
	parent := sourceOf(e.From)
	need := parent.Need(e)
	c, err := d.find(ctx, parent, need)

	d.mu.Lock()
	defer d.mu.Unlock()
	required := d.required[parent] && !need.Optional
	switch {
	case err == nil:
		d.required[c] = d.required[c] || required
		return c.Found(), nil
	case required || mirror.LocalFailure(ctx, err):
		return graph.Found{}, err
	}
	subject := report.ChartSubject(parent.Ref.Name, parent.Ref.Version)
	d.reportUnfetched(subject, fmt.Errorf("it is served without its %s, which no install fetches: %w", e, err))
	return graph.Found{}, nil
}

// find returns the chart that meets a need: the upstream's, or else parent's vendored copy.
func (d *dependencies) find(ctx context.Context, parent *mirror.Chart, need mirror.Need) (*mirror.Chart, error) {
	pin := d.Lock.Chart(need.Chart, need.Version)
	need.Version = cmp.Or(pin.Version, need.Version) // so that a fallback is known as what the lock pins
	if pin.Fallback {                                // even if the upstream has the chart again
		c, err := d.session.Fallback(ctx, parent, need, store.ErrNotFound)
		if err == nil && c.Archive() != pin.Pin {
			return nil, problem.New("", "it has the digest %s, but the lock pins a vendored copy with %s", c.Archive(), pin.Pin).
				Fix("run atoll lock again")
		}
		return c, err
	}
	c, cause := d.fromUpstream(ctx, need)
	if cause == nil {
		return c, nil
	}
	c, err := d.session.Fallback(ctx, parent, need, cause)
	if err != nil {
		return nil, err
	}
	if d.Lock.Covers(need.Chart) && c.Archive() != pin.Pin {
		return nil, cause
	}
	if c.VendoredIn() != "" {
		d.reportUnfetched(report.ChartSubject(c.Ref.Name, c.Ref.Version),
			fmt.Errorf("the copy vendored in %s is its fallback, and is served by exact version only: %w", c.VendoredIn(), cause))
	}
	return c, nil
}

func (d *dependencies) fromUpstream(ctx context.Context, need mirror.Need) (*mirror.Chart, error) {
	want, err := need.Wanted()
	if err != nil {
		return nil, err
	}
	return d.newest(ctx, need.ChartName, want)
}

// reportUnfetched warns of a dependency that its upstream did not give, and that the next sync asks for again. A
// lock would make the absence final, so for a lock a temporary problem is a failure.
func (d *dependencies) reportUnfetched(subject string, err error) {
	// Some resolvers deny every name while the network is cut.
	networkIsUp := d.root.New || d.root.Reached
	mayPass := mirror.Temporary(err) && (!mirror.UnknownHost(err) || !networkIsUp)
	if d.locks && mayPass {
		d.Fail(subject, problem.Of(err).Fix("a lock would make that final, so run atoll lock again when the repository answers"))
		return
	}
	d.Warn(subject, err)
}

// newest returns the newest version that want selects. If the upstream cannot say, a stored one is as good.
func (p *pass) newest(ctx context.Context, name mirror.ChartName, want config.Versions) (*mirror.Chart, error) {
	versions, err := p.versions(ctx, name, want)
	if err != nil && !p.Lock.Covers(name.Chart) {
		contents, failure := p.session.Store().Contents(ctx, name.Stored())
		if failure == nil {
			versions = want.Select(contents.Versions())
		}
		if len(versions) > 0 {
			p.Warn("chart "+name.Name, fmt.Errorf("the stored %s is used unchecked: %w", versions[0], err))
		}
	}
	if len(versions) == 0 {
		return nil, err
	}
	return p.load(ctx, mirror.ChartRef{ChartName: name, Version: versions[0]})
}

// toRender returns the newest chart that e selects, with the dependencies that it does not vendor.
func (p *pass) toRender(ctx context.Context, e *selection.Entry) (*graph.Root, error) {
	c, err := p.newestOf(ctx, e)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", cmp.Or(e.Name, e.By), err)
	}
	root := &graph.Root{By: e.By, Subject: report.ChartSubject(c.Ref.Name, c.Ref.Version)}
	if e.Own == nil {
		root = selection.ChartRoot(e.Ref, c.Ref.Version, e.By)
	}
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
