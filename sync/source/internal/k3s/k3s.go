package k3s

import (
	"cmp"
	"encoding/base64"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

const group = "helm.cattle.io"

// Readers has one for each type that installs something.
var Readers = map[site.Type]site.Reader{{Group: group, Kind: "HelmChart"}: read}

// chartSpec is in https://docs.k3s.io/add-ons/helm
type chartSpec struct {
	valuesSpec
	Repo            string         `json:"repo"`
	Chart           string         `json:"chart"`
	ChartContent    string         `json:"chartContent"`
	Version         string         `json:"version"`
	TargetNamespace string         `json:"targetNamespace"`
	Set             map[string]any `json:"set"`
}

func read(s *site.Scope, o *site.Object) error {
	var spec chartSpec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	if spec.ChartContent == "" && strings.Contains(spec.Chart, "%{KUBERNETES_API}%") {
		s.Warn(o.Origin, problem.New("", "its chart is a file on the k3s server, so its images are not seen").
			Fix("list them under images, unless k3s comes with them"))
		return nil
	}
	values, err := spec.values(s, o)
	if err != nil {
		return err
	}
	chart, err := spec.locate(s, o.Origin)
	if err != nil {
		return err
	}
	chart.Values = values.Documents()
	chart.Release = o.Name
	chart.Namespace = cmp.Or(spec.TargetNamespace, o.Namespace)
	return s.AddChart(o.Origin, chart)
}

func (c chartSpec) locate(s *site.Scope, at site.Origin) (chart site.Chart, err error) {
	switch {
	case c.ChartContent != "":
		chart.Archive, err = base64.StdEncoding.DecodeString(strings.TrimSpace(c.ChartContent))
		if err != nil || len(chart.Archive) == 0 {
			return chart, problem.New("", "its chartContent is not base64").Fix("encode the chart's .tgz")
		}
		return chart, nil
	case strings.HasPrefix(c.Chart, "oci://"):
		chart = site.ChartAt(c.Chart)
	case strings.Contains(c.Chart, "://"):
		return s.DownloadChart(at, c.Chart)
	case c.Repo == "":
		return chart, problem.New("", "its chart %q has no repo", c.Chart).Fix("give it one")
	default:
		chart = site.ChartIn(c.Repo, c.Chart)
	}
	chart.Version = cmp.Or(c.Version, chart.Version)
	return chart, nil
}
