// Package k0rdent reads the objects of k0rdent's cluster manager, KCM, as its controllers would. It follows their
// source code, and no test runs it beside KCM.
//
// A ServiceTemplate, a ClusterTemplate or a ProviderTemplate is rendered with the values of each
// MultiClusterService, ServiceSet, ClusterDeployment or Management that names it. One that nothing names is rendered
// with its defaults. Services are read as Sveltos deploys them.
//
// A Release brings the chart kcm-templates, and so all its templates. Values that the controller adds, such as
// global.registry, are not seen.
//
// KCM makes the HelmRepository kcm-templates itself. Its URL is taken from the first of these that there is:
//
//  1. A HelmRepository of that name in the sources.
//  2. controller.templatesRepoURL in the Management's config, or in the values of a release in the sources.
//  3. The default, oci://ghcr.io/k0rdent/kcm/charts, with a warning.
package k0rdent
