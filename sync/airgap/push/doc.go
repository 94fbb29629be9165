// Package push fills another registry from the store or from a bundle, when asked and for the config's pushTo. It
// decides what is sent and reports the outcome. Package mirror/destination talks to the registry.
//
// A push takes all that the store serves, with the images that tags have left. Each repository keeps its name at
// Atoll, behind the destination's path. A chart comes after its images and dependencies, and is withheld if one of
// them has failed. Any other failure stops nothing else. Nothing is ever deleted there, and a push can be run again
// after a kill.
//
// A warning names what is left out:
//
//   - plain files, for which a registry has no URL
//   - images that clients have pulled through only in part
//   - what a signatures rule withholds
//   - what was mirrored from the very place that it would go to
//
// Under a platform filter, an index lists platforms that are not stored, and most registries refuse it. Its tag then
// gets a trimmed index with another digest. That is a warning, unless the image is wanted by its digest: it has
// never had a tag, or the last sync named it so. Then it is a failure.
//
// # From a bundle
//
// The bundle may be whole, in parts, compressed or unpacked. All of it is verified before anything is written, with
// the config's trustedKeys as for an import. Its blobs are read where they are, but those of a compressed bundle
// need room in TMPDIR.
//
// What a delta leaves out must be at the registry. Such a blob is looked for in at most 100 of the bundle's
// repositories. A tag stays, with a warning, if the registry has had the bundle's manifest before and the tag has
// since moved to one that the bundle does not know. [Options.Force] moves it.
//
// # pushTo
//
// Each entry gets a push after each sync and each import. An offline daemon also pushes when it starts, when its
// config changes, and on the schedule. A push that has failed is tried again with the pauses of a sync. The store
// remembers the first 100 failures and warnings of each entry's last push.
package push
