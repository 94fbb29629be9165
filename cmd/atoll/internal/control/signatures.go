package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/signature"
)

// addSignatures tells who signed what is under a rule, and of each rule that is for nothing, as a misspelled one is.
func (s *Service) addSignatures(ctx context.Context, status *Status, cfg *config.Config) (err error) {
	gate := signature.NewGate(s.Store, cfg)
	if d := s.daemon.Load(); d != nil {
		gate = d.Mirror.Signatures()
	}
	status.Signatures, err = gate.List(ctx)
	if err != nil {
		return err
	}
	repos, err := s.Store.Catalog.Repositories(ctx)
	for _, rule := range cfg.Signatures {
		if !slices.ContainsFunc(repos, func(repo string) bool { return slices.Contains(gate.RulesOf(repo), rule) }) {
			status.Notes = append(status.Notes, fmt.Sprintf("%s matches nothing that is stored; a name at Atoll begins with its upstream's host", rule))
		}
	}
	return err
}
