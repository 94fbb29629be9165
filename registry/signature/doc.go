// Package signature holds content to the signatures rules of the config.
//
// A [Policy] judges a manifest by the signatures that some source has for it. A [Gate] adds
// what a store has, and says what may be served. No verdict is stored, so a new rule holds for
// old content, and none travels, so each side of an air gap judges for itself. No check needs a network.
//
// Any one signer meets a rule, and every rule that matches a repository must be met. These count:
//
//   - A cosign signature in the same repository, under the tag sha256-DIGEST.sig or as a Sigstore
//     bundle among the referrers. It must name this very digest. As in cosign, it says nothing of the
//     repository or the tag. Attestations do not count, and Notation's signatures are not checked.
//   - A .prov file for the archive's bytes and the chart's name.
//   - The signature of an index for the manifests that it lists, that of a Carvel bundle for the
//     images beside it, and that of a chart for its rewritten variants.
//
// Signatures, attestations and SBOMs need none themselves, unless they have a tag of their own. A
// plain file can have none, so under a rule it is served only if the config pins its sum.
//
// A signature that could not be read for now is a failure to retry, and never means unsigned.
package signature
