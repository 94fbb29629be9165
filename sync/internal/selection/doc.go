// Package selection turns what is wanted into the roots of the graph: the config's entries and sources, its lock,
// what was imported, and the charts that nothing selects.
//
// A [Selection] is what a config asks for. A [Planner] finds its roots in the store, with no network, and proves
// that they are complete.
//
// # The lock file
//
// A lock pins every chart, image and plain file that the config selects. It is YAML of at most 16 MiB:
//
//	# Written by atoll lock. Run it again to update this file.
//	format: 2
//	charts:
//	  - repo: oci://registry.example/library
//	    name: db
//	    version: 1.0.0
//	    digest: sha256:c8f2…
//	    manifest: sha256:83bb…
//	images:
//	  - image: registry.example/web:stable
//	    digest: sha256:81c8…
//	files:
//	  - url: https://example.com/install.yaml
//	    sha256: 9f86…
//
// It has these keys, and any other is an error:
//
//   - format is 2 if the lock has files. Otherwise it is 1, so that release 0.1.0 can read it.
//   - charts lists the selected charts and their dependencies at every depth. digest is that of the upstream's
//     archive, before any rewriting. A chart in a registry also has the manifest by which it is fetched. standIn is
//     true if the digest is that of a parent's vendored copy.
//   - images lists the selected images and those that the charts render. The digest of a multi-platform image is
//     that of its index, so one lock serves any platform filter.
//   - files gives the url of each plain file, less its query, and the sha256 of its content.
//
// Entries are sorted. The file has no time, local path or credential, so locking twice gives the same bytes.
//
// A Carvel bundle is one entry, since it pins its own images. Signatures, pushed charts and Git refs are not pinned.
// An image whose absence only warns is left out if its upstream lacks it.
//
// # A sync with a lock
//
//   - Images and charts in registries are fetched by digest and stored under their tags, even if those have moved or
//     gone. A classic repository cannot be asked by digest, so a chart whose archive has changed there fails.
//   - Ranges and tag patterns select among what the lock pins.
//   - What the config asks for and the lock lacks is an error. For an image that only warns, and that its upstream
//     still lacks, it is a warning.
//   - An entry with a digest of its own needs a lock with that digest.
//   - What the lock pins is stored even if the config no longer asks for it.
//   - A vendored fallback that the lock pins stays, even if the upstream has the chart again. If a pinned dependency
//     cannot be fetched, a parent's vendored copy takes its place only if it has the pinned digest.
//
// If two parents vendor different bytes for one dependency, either may become the fallback, and a sync with the lock
// can fail on the other's digest.
//
// # State in the store
//
// The store keeps what no chart's record can say, under these names:
//
//	withheld      the versions and tags that the last sync selected and could not store
//	sources       what the last sync made of the sources
//	sources-kept  what the sources are taken to name while they cannot be read
//	importing     the imports that were killed or have withheld something
//	unrecorded    the warnings of operators that bundles have brought
//
// # Sources inside an air gap
//
// No bundle holds the Git revisions and the unserved remote files that a source reads. An offline Atoll with the same
// sources warns of each one that its exporter has read, and checks what that led to among its imports. It does not
// see what a later edit would change in that part, and fails where a local file refers to an object that stands only
// there.
package selection
