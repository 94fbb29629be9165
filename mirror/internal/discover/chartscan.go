package discover

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/atoll/atoll/mirror/internal/discover/operators"
	"github.com/atoll/atoll/mirror/internal/discover/overlay"
	"github.com/atoll/atoll/mirror/internal/discover/render"
	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// chartScan gathers the images of one chart.
type chartScan struct {
	scanner  *scan.Scanner
	nextStep func()
	warnings []string
	overlays overlay.Overlays
	overlaid map[documentKey]bool

	installed operators.Install
	unseen    unseen
	notImages []string

	namespace, release string // "" if the user has not said
	giveNamespace      string // the remedy
	afterHelm3         bool   // what is found now, only Helm 4 renders
}

func newChartScan(in Inputs, nextStep func()) (*chartScan, error) {
	overlays, err := overlay.Parse(in.Overlays)
	if err != nil {
		return nil, err
	}
	scanner := scan.New()
	scanner.Hosts = in.Hosts
	scanner.Installs = &scan.Installs{Namespace: cmp.Or(in.Namespace, render.DefaultNamespace)}
	scanner.OnNested = scanner.Installs.Note
	s := &chartScan{
		scanner:       scanner,
		nextStep:      nextStep,
		namespace:     in.Namespace,
		release:       in.Release,
		overlays:      overlays,
		overlaid:      map[documentKey]bool{},
		giveNamespace: in.giveNamespace(),
	}
	scanner.OnObject = s.noteObject
	return s, nil
}

func (s *chartScan) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// scanPastFailures is the last resort for a chart that misses a value whose key cannot be told.
func (s *chartScan) scanPastFailures(chart *render.Chart, refusal error) error {
	if chart == nil {
		return refusal
	}
	if err := s.scanManifests(chart); err != nil {
		return err
	}
	if len(s.scanner.Invalid()) > 0 { // what is missing may be a part of that name
		return refusal
	}
	return nil
}

func (s *chartScan) result(rendered []*render.Chart, extraImages []string) (Result, error) {
	if assumed := rendered[0].Assumed(); assumed != "" {
		s.warn("%s", assumed)
	}
	if err := s.scanUnrendered(rendered[0], extraImages); err != nil {
		return Result{}, err
	}
	for _, chart := range rendered {
		if err := s.scanValues(chart); err != nil {
			return Result{}, err
		}
	}
	return Result{
		Images:   s.images(),
		Warnings: append(s.warnings, s.scanner.Warnings()...),
		Installs: s.scanner.Installs.All(),
		Unseen:   s.unseen.String(),
	}, nil
}

func (s *chartScan) scanValues(chart *render.Chart) error {
	parts, err := chart.Parts()
	if err != nil {
		return err
	}
	s.scanner.UseValues(chart.Given())
	for _, part := range parts {
		s.scanner.Annotations(part.Path+"/Chart.yaml", part.Annotations)
		s.scanner.Values(part.Path+"/values.yaml", part.Values, part.AppVersion, part.Disabled)
	}
	return nil
}
