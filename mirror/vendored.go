package mirror

import (
	"context"
	"errors"

	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// Fallback returns what is served for a dependency after its upstream failed with cause: the stored chart
// of that version, or else parent's vendored copy. With neither it returns cause. Nothing shows that a
// vendored copy is what the upstream published, so it is served only by its exact version, and each sync
// asks the upstream again.
func (s *Session) Fallback(ctx context.Context, parent *Chart, need Need, cause error) (*Chart, error) {
	c, err := s.fallback(ctx, parent, need, cause)
	if err != nil {
		return nil, err
	}
	if _, err := s.gate.Check(ctx, c.stored.Name, c.manifest); err != nil { // a vendored copy has no signature
		return nil, cause
	}
	return c, nil
}

func (s *Session) fallback(ctx context.Context, parent *Chart, need Need, cause error) (*Chart, error) {
	// A parent with no copy of its own may use another's only if the upstream has no chart to give.
	unserved := upstream.Gone(cause) || upstream.Temporary(cause) || errors.Is(cause, store.ErrNotFound)
	if need.Version == "" || LocalFailure(ctx, cause) || !need.Vendored && !unserved {
		return nil, cause
	}
	ref := ChartRef{ChartName: need.ChartName, Version: need.Version}
	c, err := s.fallbacks.Do(ref.Stored()+":"+ref.Version, func() (*Chart, error) { return s.StoredChart(ctx, ref) })
	if !store.Lost(err) {
		return c, err
	}
	if !need.Vendored || !need.HasUpstream() {
		return nil, cause
	}
	return s.fallbacks.Do(ref.Stored()+"@"+ref.Version, func() (*Chart, error) { return s.vendoredChart(ctx, parent, ref) })
}

// vendoredChart takes a chart from parent's charts/ folder.
func (s *Session) vendoredChart(ctx context.Context, parent *Chart, ref ChartRef) (*Chart, error) {
	var archive []byte
	err := s.withArchive(ctx, parent, parent.manifest.ChartArchive(), func(outer []byte) (err error) {
		archive, err = chartfile.Vendored(outer, ref.Name, ref.Version)
		return err
	})
	if err != nil {
		return nil, err
	}
	c := s.newChart(ref)
	c.record.VendoredIn = parent.Ref.Stored() + ":" + parent.Ref.Version
	return c, s.adoptArchive(ctx, c, archive, nil)
}

// VendoredIn names the parent whose charts/ folder the chart was taken from, if it was.
func (c *Chart) VendoredIn() string { return c.record.VendoredIn }
