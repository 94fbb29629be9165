package control

import (
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/parallel"
)

const (
	parallelProbes = 8
	probeTimeout   = 2 * time.Minute
)

// Probe is one question to an upstream, and how it went.
type Probe struct {
	Upstream string         `json:"upstream"`
	Asked    string         `json:"asked"`
	Problem  *problem.Error `json:"problem,omitempty"`

	ask func(context.Context, *mirror.Session) error
}

// ProbeUpstreams asks each chart repository and each registry of the config for its first
// entry, with the logins and the network that a sync would have, and stores nothing.
var ProbeUpstreams = Op[struct{}, []Probe]{name: "probe", run: func(ctx context.Context, j job, _ struct{}) ([]Probe, error) {
	return withMirror(ctx, j, func(ctx context.Context, m *mirror.Mirror) ([]Probe, error) {
		upstreams, err := m.Online()
		if err != nil {
			return nil, err
		}
		session := upstreams.Session(mirror.Pin)
		limited, cancel := context.WithTimeout(ctx, probeTimeout)
		defer cancel()
		probes := parallel.Map(parallelProbes, probesOf(m.Config()), func(p Probe) Probe {
			if err := p.ask(limited, session); err != nil {
				p.Problem = problem.Of(err)
			}
			return p
		})
		return probes, session.Close(ctx)
	})
}}

func probesOf(cfg *config.Config) []Probe {
	probes := []Probe{}
	add := func(p Probe) {
		if !slices.ContainsFunc(probes, func(other Probe) bool { return other.Upstream == p.Upstream }) {
			probes = append(probes, p)
		}
	}
	for _, chart := range cfg.Charts {
		add(Probe{Upstream: chart.Repo.String(), Asked: "chart " + chart.Name, ask: func(ctx context.Context, s *mirror.Session) error {
			_, _, err := s.Versions(ctx, mirror.ChartName{Chart: cfg.Names().Chart(chart.Repo, chart.Name)}, chart.Versions)
			return err
		}})
	}
	for _, glob := range cfg.ChartGlobs {
		add(Probe{Upstream: glob.Repo.String(), Asked: "charts " + glob.Name, ask: func(ctx context.Context, s *mirror.Session) error {
			_, err := s.ChartNames(ctx, glob.Repo)
			return err
		}})
	}
	for _, image := range cfg.Images {
		add(Probe{Upstream: image.Ref.Host, Asked: "image " + image.Ref.String(), ask: func(ctx context.Context, s *mirror.Session) (err error) {
			if image.Ref.Reference() == "" {
				_, err = s.Tags(ctx, image.Ref, "")
			} else {
				_, err = s.Image(ctx, mirror.ImageRequest{Ref: image.Ref})
			}
			return err
		}})
	}
	return probes
}
