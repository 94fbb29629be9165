// Package airgap carries content over an air gap. It has the export, the import, the inventory, the inbox, and the
// names that the clients of an offline Atoll have missed. The packages internal/bundle and internal/inventory
// specify the files.
//
// # Export
//
// A bundle holds what verify checks: the config's charts with their dependencies and images, its images and files,
// what its lock pins, and what was imported. Signatures, other referrers and the images of Carvel bundles come
// along. Under a platform filter, other platforms' layers stay behind even if they are stored.
//
// An export does not sync. If verify would fail, it names what is missing and writes nothing. Every blob is checked
// against its digest as it is written.
//
// A warning names what was pushed or pulled through and stays behind. If the store has over 5,000 manifests more
// than the bundle, only a dry run gives those names. So the time of an export depends on the bundle, and not on the
// rest of the store.
//
// With [ExportOptions.All], or if the config selects nothing, the bundle also holds what was pushed or pulled
// through, tagged or not. Pull-through stores only what clients use, so:
//
//   - An image goes with those of its platforms that are complete, and a warning. With none, it is left out with a
//     warning.
//   - A chart goes with a warning for each dependency and image that is not stored. The receiver counts the chart as
//     wanted, so its verify fails on those. The same holds for the images that a YAML file names.
//   - A Carvel bundle goes with its images. If it lacks one, it is left out with a warning.
//
// # The inventory and misses
//
// An inventory goes by the files in storage. A blob that is lost, cut short or known to be damaged is left out, so
// the next bundle brings it again.
//
// An offline Atoll remembers the last 1,000 upstream names that clients asked for and did not get. They outlast a
// restart, and are forgotten once they are stored. A platform that is missing from a stored image is not noted, nor
// is a chart that is missing from an index which is there.
//
// [ExportOptions.Wanted] treats that list as untrusted. It fetches a name only if a client could have pulled it
// through the exporter's onDemand, and with the same logins. That holds for the images that a chart, a Carvel bundle
// or a YAML file names, too. Any client's typo is a miss, so one that is refused or fails does not stop the export.
//
//   - An image comes for the config's platforms, with its signatures.
//   - A chart comes with its dependencies, and with the images that its default values need.
//   - A miss of a list of tags gets the newest stable version.
//   - A miss of an index.yaml is refused, since it does not say which chart is wanted.
//   - NAME-VERSION.tgz may be a chart or a plain file, so a chart meets the miss of such a file.
//
// # Import
//
// An import verifies every byte before it names anything, and a chart appears only after its dependencies and
// images. What is not complete is withheld and reported. Importing again restores a blob that is lost or damaged.
// The blobs of a refused file stay unnamed until the garbage collector takes them.
//
//   - A bundle's content gets the names that it had at the exporter, and its charts are rewritten for this side.
//   - Another tool's images get the names in the file, where nginx:1 is docker.io/library/nginx:1.
//     [ImportOptions.Name] is for an image that has no name, or only a tag. With no tag from either, the image is
//     served by its digest. If nothing in a file can be named, it is refused.
//   - Signatures and other referrers go to the repositories of their images, where cosign and oras look for them.
//   - If a file gives one tag to two images, the later gets it, as in docker load. The other is served by its
//     digest.
//   - An index with only some of its platforms keeps its digest, with a warning.
//   - A chart's archive is served byte for byte as charts/NAME, with the .prov file beside it.
//   - A folder's charts are served as charts/NAME, or under the path of their subfolder, as ChartMuseum does. They
//     count as pushed. A broken archive fails alone, and a version that is stored already stays as it is.
//
// Imports add up. If two exporters send one chart with different values, it needs the images of both until it is
// removed. For a gap, an excuse or a warning, the later import decides.
//
// An import that is killed, or that withholds something, is unfinished. Verify and export fail until an import
// brings the same names, or [Abandon] gives it up.
//
// A tag ends at the digest that the file names, and no clock is involved. One exception keeps an old bundle from
// undoing a newer one: a tag goes back to an image that it has pointed at before only if the bundle's history of
// that tag shows a later rollback from the present image. Otherwise it stays, with a warning that verify repeats,
// unless [ImportOptions.Force] is set. A chart's version never changes, even then. Only a vendored fallback is
// replaced.
//
// If the config has trustedKeys, only a bundle that one of them has signed is taken. Any other file is refused
// before anything is stored.
//
// # The dry run
//
// The dry run of an import is the import itself, and then verify, on a rehearsal of the store whose writes are
// thrown away. So it checks every byte. It needs temporary room for the file's blobs of up to 4 MiB, for any larger
// chart, and for a copy of the data folder's cache. It foresees a disk that is too small, but no other write that
// would fail.
//
// # The inbox
//
// The daemon lists the inbox every second, reads a file once two lists agree on it, and never writes there. It
// ignores folders, hidden files and the temporary files of copying tools. A .prov file must be there before its
// chart.
//
//   - A file that ends early, or lacks parts, is waiting. It is read again when it changes, or when the daemon
//     restarts or reloads.
//   - A file that has failed is read again at the same times. A delta is also read again after another import, and a
//     file that found the disk full after 5 minutes.
//   - A file that was imported is read again only if its size or its modification time changes.
//
// The inbox may hold 10,000 files.
package airgap
