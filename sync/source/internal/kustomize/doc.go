// Package kustomize builds kustomizations.
//
// It follows a kustomization's references itself, and hands kustomize's transformers one object at a time. A whole
// run of kustomize would start git, stop at the first mistake, quote Secrets in its errors, and take a time that
// grows with the square of the number of objects. A test compares the two on random trees.
//
// A build has two phases. Loading reads all files, and turns each folder into a layer of steps. Running applies
// those steps to a set of objects, and reads nothing.
//
// # Keys
//
//   - resources, bases and components may name any file or folder inside the source's root, as with
//     LoadRestrictionsNone.
//   - A Git URL or the URL of a file among them is fetched by a sync, and the overlay is applied to it. A scan lists
//     it as unresolved. The file is served, but the site must still reach the Git repository.
//   - images, all kinds of patches, replacements, vars, names, labels, configurations and openapi are applied, also
//     in the form of builtin transformers.
//   - configMapGenerator and secretGenerator make their objects, with no hash in the names. A value that SOPS has
//     encrypted gets a placeholder.
//   - A chart under helmCharts is mirrored, and rendered with its values. The patches, images and replacements of
//     each kustomization above it apply to what it renders. With no repo, it is read from chartHome.
//   - A plugin that makes Secrets, such as ksops, gives a warning. Any other generator or transformer plugin is
//     unresolved, since none is run.
//   - validators, crds, sortOptions and buildMetadata are not applied.
//
// Where Flux names a folder with no kustomization, its *.yaml and *.yml files are read at any depth, less those that
// .sourceignore or Flux's defaults leave out. A subfolder with a kustomization is built as a whole.
//
// # Mistakes
//
// A broken or missing file, base or component is unresolved at its own line, or at the line that names it. The build
// goes on without it, and a patch whose target may have been in it is no further error. Messages quote no value.
//
// # Differences from kustomize build
//
//   - After a symbolic link to a folder, ".." leads to the link's parent, and not to its target's.
//   - A replacement whose source a chart renders reaches only that chart's objects. There is a warning if it has
//     other targets.
//   - A user's own field specs, and the builtin transformers of names and labels, do not reach a chart's objects.
//   - A chart's apiVersions, nameTemplate and devel are not used.
//
// # Limits
//
// One build may have 200,000 objects and folders, 128 MiB of files and 64 levels. A base counts each time that it is
// named. A JSON patch or a replacement may copy 1 MiB.
package kustomize
