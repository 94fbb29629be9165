package discover

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/mirror/internal/discover/given"
	"github.com/atoll/atoll/mirror/internal/discover/render"
	"github.com/atoll/atoll/mirror/internal/discover/sandbox"
	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// listByHand is the remedy for a chart that Atoll cannot render.
const listByHand = "set `images: none` in the chart's config entry and list its images by hand"

var job = sandbox.New("atoll-render", recovering(examine))

func init() { job.Serve() }

type request struct {
	Archive []byte
	Inputs
}

func (r request) size() int {
	size := len(r.Archive)
	for _, part := range slices.Concat(r.Values, r.Subcharts) {
		size += len(part)
	}
	return size
}

// recovering turns a panic into an error, since the runtime would print whatever value it holds.
func recovering(work sandbox.Func[request, Result]) sandbox.Func[request, Result] {
	return func(req request, nextStep func()) (result Result, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("rendering crashed (%s); %s", given.Cause(fmt.Sprint(cause)), listByHand)
			}
		}()
		return work(req, nextStep)
	}
}

// examine is all that the child does.
func examine(req request, nextStep func()) (Result, error) {
	charts, err := req.readings()
	if err != nil {
		return Result{}, err
	}
	if charts[0].IsLibrary() {
		return Result{Images: []Image{}}, nil
	}
	s := chartScan{scanner: scan.New(), nextStep: nextStep}
	s.scanner.Hosts = req.Hosts
	var rendered []*render.Chart
	var refusal error
	for _, chart := range charts {
		switch err := s.scanManifests(chart); {
		case errors.Is(err, render.ErrLimit):
			return Result{}, fmt.Errorf("%w; look for a template that never ends, or %s", err, listByHand)
		case errors.Is(err, render.ErrHelm4):
			return Result{}, fmt.Errorf("%w; %s", err, listByHand)
		case err != nil:
			refusal = err
		default:
			rendered = append(rendered, chart)
		}
	}
	if len(rendered) == 0 {
		return Result{}, refusal
	}
	for _, chart := range rendered {
		if err := s.scanValues(chart); err != nil {
			return Result{}, err
		}
	}
	return Result{Images: s.scanner.Images(), Warnings: append(s.warnings, s.scanner.Warnings()...)}, nil
}

// readings returns the chart as Helm 3 reads it and, if that differs, as Helm 4 does.
// Nothing says which of them will install it.
func (r request) readings() (charts []*render.Chart, err error) {
	for _, helm := range []render.Helm{render.Helm3, render.Helm4} {
		chart, err := render.Load(r.Archive, r.Subcharts, r.Values, cmp.Or(r.KubeVersion, defaultKubeVersion), helm)
		if err != nil {
			return nil, err
		}
		if charts = append(charts, chart); !chart.Ambiguous() {
			break
		}
	}
	return charts, nil
}

// chartScan gathers the images of one chart.
type chartScan struct {
	scanner  *scan.Scanner
	nextStep func()
	warnings []string
}

func (s *chartScan) warn(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(s.warnings, warning) {
		s.warnings = append(s.warnings, warning)
	}
}

// scanManifests takes the union over every cluster that the chart can tell apart,
// since an API may swap an image as well as add one. It is enough that the chart
// renders on one: many refuse a cluster that lacks an API which they need.
func (s *chartScan) scanManifests(chart *render.Chart) error {
	parts, err := chart.Parts()
	if err != nil {
		return err
	}
	for _, part := range parts {
		s.scanner.NoteLogins(part.Values)
	}
	s.scanner.UseValues(chart.Given())
	for _, name := range chart.Missing() {
		s.warn("dependency %s is enabled but not in the archive, so its images are not listed", name)
	}
	for _, file := range chart.CRDs() {
		if err := s.scanner.Manifest(file.Name, file.Text, Pod); err != nil {
			return err
		}
	}
	var refusal error
	rendered := false
	for _, cluster := range chart.Clusters() {
		strongest := Pod
		if rendered && cluster == render.OpenShift {
			// These often need a subscription, and must not withhold the chart from everyone else.
			strongest = Referenced
		}
		switch err := s.scanCluster(chart, cluster, strongest); {
		case err == nil:
			rendered = true
		case errors.Is(err, render.ErrLimit):
			return err
		case cluster == render.OpenShift: // its demands would only puzzle most users
		case rendered && cluster == render.Extended:
			s.warn("images that only %s needs are not listed: %v", cluster, err)
		default:
			refusal = err
		}
	}
	if rendered {
		return nil
	}
	return refusal
}

func (s *chartScan) scanCluster(chart *render.Chart, cluster render.Cluster, strongest Kind) error {
	s.nextStep()
	files, err := chart.Render(cluster, s.scanner.APIs())
	if err != nil {
		return err
	}
	for _, file := range files {
		source := file.Name
		if cluster != render.Offline {
			source += " on " + cluster.String()
		}
		if err := s.scanner.Manifest(source, file.Text, strongest); err != nil {
			return err
		}
	}
	return nil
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
