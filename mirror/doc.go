// Package mirror brings charts, images and plain files from their upstreams into a store.
//
// Data flows one way. A [Session] makes the upstreams a source for the graph, graph.Copy moves what that
// leads to, and a [Target] commits it. [Archives] does all that needs a look inside a chart, and needs
// no upstream.
//
// A source can name a Git repository, a file or an OCI artifact. For each, a method of [Session] fetches
// it, and hides a method of [Archives] that reads what was last fetched. So verify, export and gc need
// no connection.
//
// # Images
//
// Any OCI or Docker manifest is copied byte for byte with all that it names, and a tag moves only once
// all of its new image is stored.
//
//   - An unchanged tag is checked by HEAD. If that answers 404, or names a digest that is not served,
//     the tag is asked for by GET.
//   - A tag that the upstream has removed stays served, with a warning. One that has moved to an image
//     that lacks a part stays at the old image, and is a failure.
//   - A layer whose size the manifest has wrong is taken by its digest, as Docker does. The manifest
//     stays as it is, so containerd may still refuse it.
//   - A foreign layer is copied if the registry itself holds it.
//   - Of app:1.4@sha256:…, the digest decides what is stored and the tag points at it. If plain app:1.4
//     is needed too, the tag follows the upstream.
//   - Where pulls are counted or held back, the manifests of other platforms come last. An image that
//     lacks only those is complete: kubelets, Docker and crane do not read them, though ctr pull does. A
//     manifest that a dry run or a failed sync has pulled is kept in the cache, so no pull is spent
//     twice.
//   - Signatures, attestations and SBOMs are found by the referrers API or its fallback tag, and by
//     cosign's tags. lookups.go says which of those lookups a sync skips.
//
// # Charts
//
// A stored version is never downloaded again, since clients cache a chart by its name and version. If
// the upstream republishes it with other bytes, the first stays, with a warning. In a classic repository
// that shows only if the entry has a digest and no oci:// URL. A version that is delisted stays served
// too.
//
// A classic repository's index is fetched once in a [Session], and later ones ask whether it has
// changed. An entry's URLs are tried in turn, and may be on another host or in a registry. An archive
// whose digest, name or version is not its entry's fails, and no setting overrides that. The archive is
// wrapped as helm push would, with its .prov file. If that file cannot be had for now, the chart is
// stored without it, and its tag later moves to a manifest that has it.
//
// A chart from a registry keeps its manifest, whatever else that has. Under a tag that holds an index of
// a chart and images, the chart is taken. The tag is the version, as it is for Helm, even if the archive
// says another. Of v1.2.3 and 1.2.3 the latter is taken. A tag such as 2.8 or 20240101 is a version only
// if the repository has no full ones, or if it is asked for as written and no full one matches. An exact
// version needs no tag list, which some registries refuse.
//
// An entry's digest is that of the manifest in a registry, and that of the archive in a classic
// repository. It decides the version, which must be one that the entry allows. If the upstream's tag has
// moved or gone, the chart is fetched by its digest. A version that is stored with the same archive
// under another manifest moves to the pinned one, and one with another archive fails until it is
// removed.
//
// # Dependencies
//
// A dependency is taken at the version that the chart's lock pins, else at the vendored one, else at the
// newest in its range. A repository that is written @name or alias:name means the first of these, which
// is then stored with the chart and does not change:
//
//   - the URL in the chart's lock
//   - the config's aliases
//   - the user's helm repo list
//   - for stable and incubator, Helm's archives at charts.helm.sh
//
// Helm installs a chart with the copies under its charts/ folder, and asks no repository for them. So a
// chart is served whatever the repository of a vendored dependency does, and that copy is served in the
// dependency's place: see [Session.Fallback].
//
// # Rewriting
//
// A chart names its dependencies by URL, so helm dependency build fails where those cannot be reached. A
// mirrored chart therefore gets a variant for each of Atoll's addresses, in which they point there. A
// variant is made once and then kept, even by a newer Atoll. It has another digest and no provenance, so
// the upstream's bytes stay stored beside it.
//
// A chart with nothing to rewrite and a pushed chart have no variant. Empty and file:// repositories
// stay. A name that no oci:// URL can carry, such as jobRunner, gets the classic form, and one that no
// index can list keeps its repository.
//
// # Plain files
//
// A file with a pin is checked before it is served, and is not asked for once it is stored. Any other is
// asked for with its ETag or Last-Modified, and new content replaces the old. An HTML page is refused in
// place of an archive, a YAML or JSON file, or what was not text before. A server that sends neither a
// length nor chunks cannot be told from one that broke off, so only a pin protects its files.
//
// A blob or a file of 32 MiB or more arrives in one partial file, which is hashed in order as it fills.
// Content with a digest is resumed from there after a failure or a kill.
package mirror
