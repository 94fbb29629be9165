package site

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
)

// AddRecording says that all that a recording lists is needed.
func (s *Scope) AddRecording(file Origin, recording *config.Recording) {
	at := func(position config.Position) Origin {
		return Origin{Position: position, Path: file.Path, Host: file.Host}
	}
	s.site.Rehearsed = append(s.site.Rehearsed, recording.Rehearsed...)
	if s.entry.unlisted {
		return
	}
	for _, chart := range recording.Charts {
		s.addRecordedChart(at(chart.Position), chart)
	}
	for _, file := range recording.Files {
		s.addFile(at(file.Position), file)
	}
	for _, image := range recording.Images {
		switch template := s.entry.Template; {
		case image.Ref.Reference() != "":
			s.AddImage(at(image.Position), image.Ref.String())
		case template.Images == config.ImagesNone || template.Skips(image.Ref):
			s.note(&s.site.Excused, at(image.Position), fmt.Errorf("image %s is left out by the source's entry", image.Ref))
		default:
			s.site.Artifacts = append(s.site.Artifacts, NamedImage{Image: image, NamedBy: file.Host})
		}
	}
}

func (s *Scope) addRecordedChart(at Origin, chart config.Chart) {
	if !s.mayAddRelease() {
		return
	}
	chart = chart.Under(s.entry.Template)
	chart.KubeVersion = cmp.Or(chart.KubeVersion, s.site.cfg.KubeVersion)
	chart.Repo = mirror.AsConfigured(s.site.cfg, chart.Repo)
	r := &Release{
		Chart: chart,
		Rendering: mirror.Rendering{
			Values:      chart.Values,
			KubeVersion: chart.KubeVersion,
			Namespace:   chart.Namespace,
			Release:     chart.Release,
			ExtraImages: chart.ExtraImages,
		},
		NamedBy:  at.Host,
		Source:   s.entry.Position,
		Recorded: true,
		origin:   at,
	}
	if chart.Versions != (config.Versions{}) {
		r.Version = chart.Versions.String()
	}
	source := config.Source{
		Position: chart.Position,
		Vars:     s.entry.Vars,
		Skip:     slices.Concat(s.entry.Skip, chart.Skip),
		Template: chart.Inherited(),
	}
	r.scope = s.site.Scope(s.Context(), source, Checkout{})
	r.scope.cluster += "/" + chart.Name + " " + r.Version
	r.scope.release = r
	s.site.Releases = append(s.site.Releases, r)
}
