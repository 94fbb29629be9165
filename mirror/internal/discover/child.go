package discover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
	"github.com/atoll/atoll/mirror/internal/discover/given"
	"github.com/atoll/atoll/mirror/internal/discover/operators"
	"github.com/atoll/atoll/mirror/internal/discover/overlay"
	"github.com/atoll/atoll/mirror/internal/discover/render"
	"github.com/atoll/atoll/mirror/internal/discover/sandbox"
	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// listByHand is the remedy for a chart that Atoll cannot render.
func (in Inputs) listByHand() string {
	if in.Incomplete {
		return "add the release to the source's `skip`, and list its chart with `images: none` and its images by hand"
	}
	return "set `images: none` in the chart's config entry and list its images by hand"
}

var job = sandbox.New("atoll-render", recovering(examine))

func init() { job.Serve() }

type request struct {
	Archive []byte
	Inputs
}

func (r request) size() int {
	size := len(r.Archive)
	for _, part := range slices.Concat(r.Values, r.Overlays, r.Subcharts) {
		size += len(part)
	}
	return size
}

// recovering turns a panic into an error, since the runtime would print whatever value it holds.
func recovering(work sandbox.Func[request, Result]) sandbox.Func[request, Result] {
	return func(req request, nextStep func()) (result Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("rendering crashed (%s); %s", given.Cause(fmt.Sprint(cause)), req.listByHand())
			}
		}()
		return work(req, nextStep)
	}
}

// loader is all that a child keeps from one release to the next.
var loader *render.Loader

// examine is all that the child does.
func examine(req request, nextStep func()) (Result, error) {
	s, err := newChartScan(req.Inputs, nextStep)
	if err != nil {
		return Result{}, err
	}
	values := render.Values{
		Documents:  req.Values,
		Files:      req.ValuesFiles,
		Patched:    s.overlays.Values(),
		Incomplete: req.Incomplete,
		Vars:       req.Vars,
	}
	loader = loader.For(req.Archive, req.Subcharts)
	var rendered []*render.Chart
	var excused *render.Chart
	var refusal error
	// Nothing says which Helm will install the chart.
	for _, helm := range []engine.Helm{engine.Helm3, engine.Helm4} {
		if len(rendered) > 0 && !rendered[0].Ambiguous() {
			break
		}
		nextStep()
		chart, err := loader.Load(values, cmp.Or(req.KubeVersion, defaultKubeVersion), helm)
		if err != nil {
			return Result{}, err
		}
		if chart.IsLibrary() {
			return Result{Images: []Image{}}, nil
		}
		s.afterHelm3 = len(rendered) > 0
		err = s.scanManifests(chart)
		switch {
		case errors.Is(err, render.ErrLimit):
			return Result{}, fmt.Errorf("%w; look for a template that never ends, or %s", err, req.listByHand())
		case err != nil:
			refusal = err
			if excused == nil && chart.Excuse(err) {
				excused = chart
			}
		default:
			rendered = append(rendered, chart)
		}
	}
	if len(rendered) == 0 {
		if err := s.scanExcused(excused, refusal); err != nil {
			return Result{}, err
		}
		rendered = append(rendered, excused)
	}
	return s.result(rendered, req.ExtraImages)
}

// scanExcused is the last resort for a chart that misses a value whose key cannot be told.
func (s *chartScan) scanExcused(chart *render.Chart, refusal error) error {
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
