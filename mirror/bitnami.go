package mirror

import (
	"context"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
)

// Bitnami moved all its images with a version, and left its charts naming the old place:
// https://github.com/bitnami/charts/issues/35164
const (
	bitnami       = "bitnami/"
	bitnamiLegacy = "bitnamilegacy/"
)

// explainMove gives the error of an absent image the line to add to the config, if the image is known to
// be elsewhere now. Atoll does not look there by itself, since those images get no more updates.
func (s *Session) explainMove(ctx context.Context, req ImageRequest, err error) error {
	name, isBitnami := strings.CutPrefix(req.Ref.Path, bitnami)
	_, hasSource := s.cfg.ImageSource(req.Ref)
	legacy := naming.Image{Host: naming.DockerHub, Path: bitnamiLegacy + name}
	if req.Ref.Host != naming.DockerHub || !isBitnami || hasSource || !lacks(err) || Temporary(err) || !s.fetches(legacy) {
		return err
	}
	if _, missing := s.Remote(legacy, s.via(req.NamedBy)).Resolve(ctx, req.Ref.Reference()); missing != nil {
		return err
	}
	return problem.Of(err).Fix("%s has it, with no more updates: to take it from there, add imageSources: {docker.io/bitnami: docker.io/bitnamilegacy} to the config", legacy.Repository())
}
