// Package sveltos reads the profiles of Sveltos as its addon controller would. It follows that controller's source
// code, and no test runs it beside Sveltos.
//
// A Profile or a ClusterProfile gives its helmCharts, policyRefs and kustomizationRefs.
//
// Its templates run once, for a cluster of which nothing is known. Each field that they read is a placeholder:
// .Cluster.metadata.labels.version shows as ${CLUSTER_VERSION}, which the source's vars can give. getResource and
// getField see the ConfigMaps and Secrets in the sources. The templates of one profile share a budget of package
// gotemplate.
//
// There is a warning for a template that chooses by the cluster. There is also one for a template that fails without
// the cluster, of which only the plain text is read.
//
// patchesFrom is not applied, nor are patches to the objects under policyRefs. The first gives a warning, and so
// does the second if it may change an image. Lua, and a kustomization in an archive, are unresolved.
package sveltos
