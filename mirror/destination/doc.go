// Package destination is another registry as the target of a copy.
//
// A repository at Atoll keeps its name there, behind the destination's path. Nothing is ever deleted,
// nothing that is there is sent again, a blob that another repository there has is mounted, and each
// manifest that is written is read back. Blobs go first, then an index's children, the index, its
// signatures and its tags.
//
// Referrers go by the referrers API, or else are added to the list under the fallback tag. cosign's .sig
// and .att tags keep the signatures that the site has added.
//
// # Charts
//
// A mirrored chart's dependencies are rewritten to the destination, to the same bytes from a store or a
// bundle. That copy has the annotations vnd.atoll.original.digest and vnd.atoll.rewritten.for. The
// upstream's own bytes of a chart that is rewritten or signed go under original/. A chart that was
// pushed to Atoll goes byte for byte. A version v1.2.3 also gets the tag 1.2.3.
//
// # Indexes with absent platforms
//
// Under the config's platforms, an index lists manifests whose layers are not stored. Each push offers
// it all the same, since its digest and signatures then hold. Most registries refuse it, and the tag
// then gets a trimmed index, which lists only what is there. That has the original's digest and bytes in
// the annotations vnd.atoll.original.digest and vnd.atoll.original.index.
//
// A pull by tag or by one platform's digest then works, and one by the index's digest fails. So a chart
// whose pods pin that digest is withheld. The index's signatures are pushed, but do not cover the new
// digest.
//
// The stock registry takes the real index with validation.manifests.indexes.platforms: none. From a
// registry that has taken it, the ctr pull of containerd 2 needs --skip-metadata.
//
// # Limits
//
//   - A layer that was under way at a kill is sent again from its start.
//   - A registry has no lock on a tag, so a signature that someone adds to the same image during a push
//     can be lost from the list.
//   - A manifest that is there is taken to have its blobs.
//   - A trimmed index is found only under a tag that the push names too.
//   - A dry run only reads, so it does not show that the login may write.
package destination
