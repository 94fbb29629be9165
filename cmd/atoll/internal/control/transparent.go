package control

import (
	"context"

	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/config"
)

// GetTransparent is [Service.Transparent]. With no daemon, it makes the CA that the daemon will have.
var GetTransparent = Op[struct{}, *transparent.Description]{name: "transparent", creates: true, onlyReads: true,
	run: func(ctx context.Context, j job, _ struct{}) (*transparent.Description, error) {
		return j.Transparent(ctx, j.cfg)
	}}

// Transparent describes transparent mode, or returns nil if it is off. The config is the daemon's if there is one, and else cfg.
func (s *Service) Transparent(ctx context.Context, cfg *config.Config) (*transparent.Description, error) {
	return s.transparentMode(cfg).Describe(ctx)
}

func (s *Service) transparentMode(cfg *config.Config) *transparent.Mode {
	if d := s.daemon.Load(); d != nil {
		return d.Transparent
	}
	return transparent.New(cfg, s.Store, cfg.Data, transparent.NewRefused(s.log))
}
