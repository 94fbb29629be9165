// Package render turns a chart archive into manifests as helm template does. It uses no cluster, no DNS
// and no values schema. It does not bound time or memory: call it in a sandbox.
//
// # Helm 4
//
// Charts are loaded by Helm 3's library. Helm 4.3 differs in these, which this package and the engine
// make up for:
//
//   - It has mustToYaml, mustToToml, mustToDuration, and durationSeconds with its kin.
//   - .Chart is a mapping, and .Capabilities.HelmVersion is its own.
//   - It merges all the YAML documents of a values file, where Helm 3 reads the first.
//   - It drops the nulls of a chart's own values.
//   - It renders a dependency's subcharts for each alias of that dependency.
//
// # Values files
//
// A source may name values files inside the chart. Flux's valuesFiles take the place of values.yaml,
// which then counts only if it is one of them. Argo CD's valueFiles are merged over it, in their order.
//
// # Values that only the cluster has
//
// A release in a source may take a value from a Secret that Atoll cannot read. With [Values.Incomplete],
// a value without which the chart does not render gets a placeholder, and one warning names the keys.
//
// The key is the empty one that a required, the condition of a fail or a broken action reads, and a
// chart gets 24 more runs to try them (unknown.go). If no key can be told, as with what lookup did not
// find, the render goes on past fail. An action that breaks then yields a placeholder, and a condition,
// a loop or a block that breaks is left out (pastfailures.go).
//
// The release still fails if a part is left out of a template that could write a pod or an installer, if
// a pod's image is then no reference, or if a fail reads only values that the user has given.
package render
