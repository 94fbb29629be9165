// Package operators knows what operators start that no render of their charts shows.
//
// An operator starts pods whose images are named in its code, or follow from the user's resources. A
// chart and each of its enabled subcharts are judged apart, and so is each file of plain manifests.
//
// # Known operators
//
// The facts are in operators.yaml, whose head gives their format. An entry fits by the chart's name
// together with its home, its sources or a text in its files. So it fits a mirrored copy and a subchart
// under an alias, and not a stranger's chart of that name.
//
// The data may be out of date. So its images are only referenced, and a template that fails on some
// version or values fails no chart, but leaves it with the warning. To add an operator, add an entry,
// and run:
//
//	go test ./mirror/internal/discover/operators
//	go run ./cmd/atoll images db-operator-1.4.0.tgz
//
// # The general rule
//
// Any other chart may start images if all of these hold:
//
//   - It runs a pod: any workload but a hook's Job or Pod.
//   - It may create workloads: a role lets it create pods, Deployments, StatefulSets, DaemonSets,
//     ReplicaSets, Jobs or CronJobs, or it is bound to cluster-admin, admin or edit. A role does not
//     count if only hooks have it, or if it is only aggregated to users.
//   - It has custom resources: CRDs of its own, even if values turn them off, or those of a subchart or
//     a sibling that runs no pod. The right to create CRDs counts too, as does the right to watch and
//     update, or to write the status of, the resources of an API group outside Kubernetes.
//
// The rule does not see a webhook that adds a container to the user's pods, or an application that
// starts pods and has no custom resources. Nor can it tell an operator whose render already shows all.
//
// # How well it works
//
// This was measured with atoll images --json ARCHIVE on 24 charts that neither the rules nor the data
// were written for: AWX, Bank-Vaults, Chaos Mesh, Dragonfly, EMQX, Fluent, Jaeger, k6, K8ssandra,
// Kamaji, Kiali, Koperator, KServe, KubeRay, MOCO, MySQL, NGINX Gateway Fabric, OpenSearch, Redpanda,
// Scylla, Solr, Spark, Submariner and Trident. The images that each pulls, for its default values and
// the first resource of its quick start, are model-labelled from its maker's source. No registry was
// asked and no operator was run.
//
// All 48 images that a render shows, whole or in parts, were found, and no name that the labels lack.
// None was found of the 32 that only the operator's code or files name, or of the 12 that the user's
// resource names, which was not given. All 21 incomplete charts got the warning, and so did the 3
// complete ones.
package operators
