// Package flux reads the objects of Flux and its operator as their controllers would, by following their source
// code. It reads every API version since v1beta1 and v2beta1. Suspended objects count, and so do those for a remote
// cluster.
//
// # Objects
//
//   - Of a Kustomization it reads path, components, images, all three kinds of patches, targetNamespace, namePrefix,
//     nameSuffix and postBuild.
//   - Of a HelmRelease it reads chart or chartRef, values, valuesFrom, valuesFiles, postRenderers, releaseName and
//     targetNamespace.
//   - Of a GitRepository it reads ref and include. A source of any kind that is named flux-system, and one with a
//     URL of the checkout, mean the checkout as it is on disk. For a path that is not there, a ref other than main
//     or master is fetched.
//   - An OCIRepository or a HelmChart that nothing uses is mirrored, but not rendered or searched.
//   - Of an ArtifactGenerator it reads copy and exclude. pathPattern and the strategies Merge and Extract are
//     unresolved.
//   - Of a FluxInstance it reads sync. The operator chooses the controllers' images, so there is a warning to list
//     them.
//   - Of a ResourceSet it reads resources, resourcesTemplate and steps, with inputs and Static providers. Other
//     providers are unresolved.
//   - An ImageRepository names nothing. The tag that a policy chooses is read where Flux writes it.
//   - A Bucket, and an ExternalArtifact that no generator makes, are unresolved.
//
// A source's ignore is not read. A .sourceignore file counts only in a folder that has no kustomization: see package
// kustomize. If all valuesFiles of a chart in Git lie outside it, they are laid over its values.yaml, where Flux
// would drop that.
//
// # Variables
//
// Variables are substituted where Flux would do it. The source's vars outrank substitute, and that outranks
// substituteFrom.
//
//   - A variable that SOPS has encrypted becomes a placeholder.
//   - If the sources have all objects of substituteFrom, an undefined variable becomes its default, or empty. If
//     that breaks the value of a key such as image, tag or version, it becomes a placeholder.
//   - If they lack one of those objects, an undefined variable becomes its default, or else a placeholder. A default
//     in the value of such a key gives a warning.
//
// A placeholder is unresolved only if it reaches the name of a chart, an image or a path.
//
// # Values that cannot be read
//
//   - A Secret in valuesFrom that is absent or encrypted gives a warning. With a targetPath it gives a placeholder
//     instead, which is named for valuesKey, or else for the Secret.
//   - A ConfigMap or a key that is absent and not optional is unresolved, and the chart is rendered without it.
//
// # Limits
//
//	sources that one source includes or copies from    64
//	files and folders that one artifact's rules match  1,000
//	an object after substitution                       16 MiB
//	all that a ResourceSet generates                   16 MiB
//	a ResourceSet's templates times its inputs         10,000
//
// The templates of one ResourceSet share a budget of package gotemplate, and have no function that reads the clock
// or is random.
package flux
