// Package k3s reads the HelmCharts of k3s and RKE2 as their Helm controller would. It follows that controller's
// source code, and no test runs it beside k3s.
//
// A HelmChart is read with the HelmChartConfig of the same name. Its chart may be in a repository or a registry, at
// a URL, or in chartContent. One that k3s serves itself gives a warning.
//
// The image of the job that runs Helm comes with k3s, and is not listed.
package k3s
