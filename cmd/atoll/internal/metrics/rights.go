package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
)

// restrict leaves out the series that name an upstream from which the caller may not pull everything,
// or an entry of pushTo. No other label holds a part of a repository's name.
func restrict(all prometheus.Gatherer, rights *auth.Rights) prometheus.Gatherer {
	hidden := func(label *dto.LabelPair) bool {
		return label.GetName() == "to" || label.GetName() == "upstream" && !rights.MayPullAllUnder(naming.HostSegment(label.GetValue()))
	}
	return prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := all.Gather()
		for _, family := range families {
			family.Metric = slices.DeleteFunc(family.Metric, func(m *dto.Metric) bool { return slices.ContainsFunc(m.GetLabel(), hidden) })
		}
		return slices.DeleteFunc(families, func(family *dto.MetricFamily) bool { return len(family.Metric) == 0 }), err
	})
}
