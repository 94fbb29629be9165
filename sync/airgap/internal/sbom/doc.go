// Package sbom describes a bundle in CycloneDX 1.6. It uses only what the bundle's record says or reaches by digest,
// so one bundle always gives the same bytes, and the SBOM holds no time. It does not look inside images.
//
// There is one component for each manifest in the bundle, whose bom-ref is REPO@DIGEST at Atoll. The version of
// metadata.component is the bundle's digest. A subchart with no repository of its own is a part of its parent.
//
//   - An image, each of its platforms and a signature have the purl pkg:oci/NAME@DIGEST, with the qualifiers tag and
//     arch, and with repository_url if the name begins with a host. The hash is that of the manifest.
//   - A chart from a registry, or with no upstream, has the same kind of purl. The hash is that of its archive.
//   - Any other chart has pkg:generic/NAME@VERSION, with repository_url, download_url and checksum, since purl has
//     no type for Helm.
//   - A plain file has pkg:generic/NAME, with download_url and checksum. The hash is that of its content.
//
// Dependencies lead from a chart to its dependencies, images and nested charts, from an index to its platforms, and
// from a Carvel bundle or a plain file to what it names.
//
// Properties say what CycloneDX has no field for:
//
//	atoll:kind      chart, image, file or attachment
//	atoll:tag       each of its tags
//	atoll:platform  its platform
//	atoll:size      the bytes of its blobs
//	atoll:subject   what a signature or another attachment is about
//	atoll:carried   all, some or none of its bytes, since a delta carries only what the receiver lacks
//	atoll:layers    "left out" for a platform of which only the manifest and config travel; its scope is excluded
//	atoll:missing   something that it needs and the bundle lacks; compositions call it incomplete
//	atoll:unknown   why it may need more, as an operator does; compositions call it unknown
package sbom
