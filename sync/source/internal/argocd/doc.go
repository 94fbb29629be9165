// Package argocd reads Applications as Argo CD's repo server does, by following its source code. Package appset
// generates those of an ApplicationSet.
//
// The fields source, sources and sourceHydrator.drySource are read. A source that fails drops no other, and the
// Applications that an Application installs are followed.
//
// # Sources
//
//   - A chart in a Helm repository or a registry may be named with oci:// or without. Its targetRevision is a
//     version, a range or a digest.
//   - An oci:// URL with a path is a chart if the path is "." and helm or chart is set. Otherwise it is an artifact,
//     which is mirrored and read like a Git repository.
//   - A path in Git is a kustomization, or else a chart, or else a directory, unless the source says which. The
//     files .argocd-source.yaml and .argocd-source-NAME.yaml in it are applied.
//
// The checkout is read as it is on disk, whatever targetRevision says. Only if it lacks the path, and the revision
// is not HEAD, main or master, does a sync fetch that revision. A source with a ref is fetched only if a file is
// read from it.
//
// # Options
//
//   - Of helm it reads valueFiles, ignoreMissingValueFiles, valuesObject or else values, parameters, fileParameters,
//     releaseName, namespace and kubeVersion. A value file may be relative, /PATH, $REF/PATH, a URL or a glob.
//   - Of kustomize it reads images, patches, components, ignoreMissingComponents, namespace, namePrefix, nameSuffix,
//     commonLabels and commonAnnotations.
//   - Of directory it reads recurse, include and exclude. It takes YAML and JSON, less the files with the mark
//     +argocd:skip-file-rendering.
//
// The variables $ARGOCD_APP_* are filled in. ARGOCD_APP_REVISION is unknown unless the revision is a commit or a
// chart's version, or the source's vars give it.
//
// # What is not seen
//
// The values of a helm-secrets file (secrets://) are unknown, with a warning.
//
// Jsonnet and plugins are unresolved, but a kustomization or a chart in a plugin's folder is still read. A plugin is
// only a warning if the sources define it as nothing but kustomize build, in a ConfigMap or in the values of Argo
// CD's chart. A plugin that finds its own folders, and that no source names, is not noticed.
//
// helm.apiVersions and tagPrefix are not read. Inside a chart from a Helm repository, a glob is unresolved, a file
// parameter is unknown, and .argocd-source.yaml is not read.
//
// A pattern may have 4,096 bytes and 10,000 alternatives.
package argocd
