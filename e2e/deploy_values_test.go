package e2e

import (
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

func TestTheChartTakesListsOfVersionsAndRefusesWhatHelmWouldChange(t *testing.T) {
	t.Parallel()
	const quoted = `config:
  charts: [{repo: "https://charts.test", name: web, versions: ["1.10", ~2]}]
  sources: [/site, {git: "https://git.test/site.git", ref: "1.10", vars: {COUNTRY: "no"}}]`
	Contains(t, renderConfig(t, "atoll", quoted)["atoll.yaml"], `- "1.10"`, `ref: "1.10"`, `COUNTRY: "no"`)

	helm := NewClient(t, "helm4")
	for values, want := range map[string]string{
		"config: {charts: [{versions: [1.10]}]}":     "/config/charts/0/versions/0",
		"config: {sources: [{ref: 1.10}]}":           "/config/sources/0/ref",
		"config: {sources: {kubeVersion: 1.30}}":     "/config/sources/kubeVersion",
		"config: {sources: [{vars: {COUNTRY: no}}]}": "/config/sources/0/vars/COUNTRY",
	} {
		helm.Exit(1, []string{"template", atollChart, "--values", helm.Write("values.yaml", []byte(values))}, want)
	}
}
