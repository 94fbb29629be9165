package discover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
	"github.com/atoll/atoll/mirror/internal/discover/given"
	"github.com/atoll/atoll/mirror/internal/discover/render"
	"github.com/atoll/atoll/mirror/internal/discover/sandbox"
)

// listByHand is the remedy for a chart that Atoll cannot render.
func (in Inputs) listByHand() string {
	if in.Incomplete {
		return "add the release to the source's `skip`, and list its chart with `images: none` and its images by hand"
	}
	return "set `images: none` in the chart's config entry and list its images by hand"
}

var job = sandbox.New("atoll-render", recovering(renderAndScan))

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

// renderAndScan is all that the child does.
func renderAndScan(req request, nextStep func()) (Result, error) {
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
	var lenient *render.Chart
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
			if lenient == nil && chart.ContinuePast(err) {
				lenient = chart
			}
		default:
			rendered = append(rendered, chart)
		}
	}
	if len(rendered) == 0 {
		if err := s.scanPastFailures(lenient, refusal); err != nil {
			return Result{}, err
		}
		rendered = append(rendered, lenient)
	}
	return s.result(rendered, req.ExtraImages)
}
