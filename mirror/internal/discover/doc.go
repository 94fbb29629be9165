// Package discover finds the container images that a Helm chart needs.
//
// A chart is a program from a stranger, so it is loaded, rendered and scanned in a child process with
// limits. The child is this same binary: any program that imports the package can act as one, with no
// wiring.
//
//	sandbox     runs the child
//	render      loads a chart with its values, as Helm 3 or Helm 4 does
//	engine      runs its templates
//	overlay     applies post-renderers to the objects
//	quickyaml   reads them
//	scan        finds the images in them
//	operators   adds what no render shows
//	given       keeps the user's values out of every message
//
// # Which renders are made
//
// Nothing says in which cluster, namespace or Helm a chart will be installed. So the result is the union
// of all the renders that the chart can tell apart, and it is enough that one install renders. Hooks of
// every kind, tests and crds/ count. lookup finds nothing, and values schemas are not checked.
//
//   - A chart that asks about API versions is also rendered with what its version of Kubernetes serves
//     and its own CRDs, with every add-on API, and with OpenShift's. What only OpenShift needs is
//     [Referenced], since it often needs a subscription.
//   - A chart that reads whether it is an upgrade, or its revision, is also rendered as revision 2. If
//     it compares the revision's size, it is also rendered as revision 100.
//   - With no namespace given, a chart that compares its namespace or refuses default is also rendered
//     in other-namespace and in those that it looks for, up to 8 in all. The first that renders gives
//     the [Pod] images, and what the others add is [Referenced].
//   - With no release name given, a chart that refuses release-name is rendered under the names that it
//     looks for and then its own, until one renders.
//   - A chart that Helm 3 refuses, or that may differ in Helm 4, is also rendered as Helm 4 does.
//
// An upgrade never fails a chart. It goes on past fail, required and any action that breaks, as password
// checks do with no cluster to look into. What such a file adds is [Referenced], since a part of a name
// may be missing.
//
// Only the parent's render decides a dependency's images. One that is not vendored is added from
// [Inputs.Subcharts], at any depth.
//
// Whether a post-renderer changes hooks and crds/ depends on the tool and its version. So there the
// changed image is [Pod], and the original [Referenced].
//
// # Extra images
//
// Each of [Inputs.ExtraImages] runs as one of the chart's own templates does, and its images are [Pod]
// images. It may print several, or none under an if, a with or a range. It may ask for a value that is
// not there, but to print one fails the chart. So does a result that is empty, is no reference, or holds
// a login from the values. Only a name with no template in it may leave off its tag.
//
// # What is not found
//
//   - An image whose name is compiled into an operator or computed at run time, unless the operators
//     package knows it.
//   - An image that only other values, or a lookup in a live cluster, would render.
//   - An image that depends on a namespace or a release name that was not given.
//   - The images of custom resources that are created later.
//
// # How well it works
//
// This was measured with atoll images --json ARCHIVE, with default values and Kubernetes 1.34, on
// actions-runner-controller 0.23.7, argo-cd 10.1.1, argo-workflows 1.0.18, cert-manager v1.21.1,
// ingress-nginx 4.15.1, jenkins 5.9.53, kof-operators 1.10.0, kube-prometheus-stack 88.5.3,
// local-path-provisioner 0.0.37, postgres-operator 2.0.1, rabbitmq-cluster-operator 4.4.34 and sentry
// 4.3.3.
//
// All 34 pod images, which a script took from the output of helm template, were found as [Pod]. All 16
// images elsewhere in that output were found as [Pod] or [Referenced]; that list is model-labelled, and
// may be incomplete. There was one other such result, the target allocator that the OpenTelemetry
// operator can start, and 16 [Optional] ones, which were not scored. The twelve took 3 to 8 s, one after
// another, on 2 shared cores of an AMD EPYC.
//
// The rules were written with these charts at hand, and tuned on 388 others from 25 repositories, of
// which 371 rendered. The operators package has figures for charts that they had not met.
package discover
