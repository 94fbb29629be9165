// Package overlay changes rendered objects with kustomize, as a post-renderer of Flux does, or a
// kustomization above a chart. That comes before the search for images, so a replaced one is not listed.
//
//   - Patches, images, replacements, a namespace, prefixes, suffixes, labels and annotations apply. An
//     overlay opens no file or URL.
//   - A patch whose target the chart does not render is passed over. One that does not fit its target
//     fails.
//   - A replacement whose source the chart does not render is left out, and the caller is told.
//   - CRDs, roles and role bindings are left as they are.
package overlay
