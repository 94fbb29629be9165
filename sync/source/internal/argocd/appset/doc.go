// Package appset generates the Applications of an ApplicationSet, as Argo CD's controller does:
// https://argo-cd.readthedocs.io/en/stable/operator-manual/applicationset/
//
// It runs the generators list, git, clusters, matrix and merge, with selector, a generator's template and
// templatePatch, in both template syntaxes. A pattern under git.files takes what either of Argo CD's globbing modes
// would. The other generators ask a service, and are unresolved.
//
// The source's skip takes ApplicationSet/NAME, or Application/NAME for one that a set generates.
//
// # Clusters
//
// A cluster generator takes the first of these that there is:
//
//  1. The cluster Secrets in the sources, and in-cluster where Argo CD adds it. Of their data only name, server and
//     project are read. If one of those is encrypted, the source's vars can give it, as in SECRET.name.
//  2. The cluster that the vars describe, with name, server, project, metadata.labels.KEY and
//     metadata.annotations.KEY. A bare KEY is both a label and an annotation. Once the vars give a label that some
//     set selects by, they are taken to give all labels, and a selector that does not match is only a warning.
//  3. An assumed cluster, with a warning. It has the labels that the selector asks for. A merge gives each variant,
//     so the versions for staging and for production are both stored.
//
// In the last two, any other parameter is unknown. That is unresolved where it reaches the name of a chart or an
// image, or a path that is needed. Three cases are only warnings: a $values repository of unknown URL is taken to be
// the checkout, an unknown base path is taken to be empty, and any other optional value file of unknown path is left
// out.
//
// # Limits
//
// One set may generate 5,000 Applications. All its generators and templates share one budget of package gotemplate.
// Its Go templates may read the clock and be random, as in Argo CD.
package appset
