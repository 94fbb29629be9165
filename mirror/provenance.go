package mirror

import (
	"bytes"
	"cmp"
	"context"
	"net/url"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// provenanceBeside returns the .prov file of the archive that request asks for, or nil. Most
// charts have none, and servers have many ways to say so, so no failure keeps the chart back.
func (s *Session) provenanceBeside(ctx context.Context, c *Chart, request upstream.Request) []byte {
	request.URL = withSuffix(*request.URL, ".prov")
	provenance, err := s.getContent(ctx, request, store.MaxProvenanceSize)
	c.record.AwaitsProvenance = upstream.Temporary(err)
	if c.record.AwaitsProvenance {
		c.Notices = append(c.Notices, problem.New(problem.Temporary, "it is stored without a provenance file for now: %w", err))
	}
	if !bytes.HasPrefix(provenance, []byte("-----BEGIN PGP SIGNED MESSAGE-----")) {
		return nil
	}
	return provenance
}

func withSuffix(u url.URL, suffix string) *url.URL {
	u.Path += suffix
	if u.RawPath != "" {
		u.RawPath += suffix
	}
	return &u
}

// withProvenance asks again for the provenance that a stored chart awaits. The archive comes
// too, since a signature of other bytes is of no use.
func (s *Session) withProvenance(ctx context.Context, stored *Chart) *Chart {
	again, _ := s.fetchAgain(ctx, stored) // after a failure it is served as it is
	return cmp.Or(again, stored)
}

// fetchAgain returns nil unless the upstream still has the archive of a stored chart.
func (s *Session) fetchAgain(ctx context.Context, stored *Chart) (*Chart, error) {
	again, err := s.fetchChart(ctx, stored.Ref)
	if err != nil || again.Archive() != stored.Archive() {
		return nil, err
	}
	again.New = false
	again.record.Aliases = stored.record.Aliases
	again.record.Rewrite = stored.record.Rewrite
	return again, nil
}
