// Package bundle writes and reads the files that carry content over an air gap. It also reads the archives of other
// tools. This comment specifies the bundle format, whose version is 2.
//
// A bundle is an uncompressed tar of an OCI image layout
// (https://github.com/opencontainers/image-spec/blob/v1.1.1/image-layout.md) with Atoll's record in it. So other
// tools can read it too:
//
//	tar -xOf site.tar atoll/bundle.json | jq .
//	skopeo copy --all oci-archive:site.tar:registry.k8s.io/pause:3.10 oci:copied:3.10
//	oras cp --recursive --from-oci-layout site.tar@sha256:… --to-oci-layout copied:3.10
//
// oras 1.2 cannot be given a name that has a colon, so give it the digest from index.json.
//
// A delta is a bundle that was exported for the inventory of a receiver. It lists every name, but holds only the
// bytes that the inventory does not list, so only Atoll can use it.
//
// A bundle holds no rewritten copy of a chart, no values file and no credential. Charts are the upstream's own
// bytes.
//
// # Entries
//
// The tar has these entries, in this order:
//
//	oci-layout           {"imageLayoutVersion":"1.0.0"}
//	atoll/parts.json     the list of parts; only if the bundle is split
//	atoll/bundle.json    the record
//	atoll/bundle.sig     the signature; only if the bundle is signed
//	index.json           one descriptor for each name whose manifest is in the bundle
//	blobs/ALGORITHM/HEX  each blob once: the manifests sorted by digest, then the others sorted by digest
//
// Every entry is a regular file with mode 0644, owner 0 and time 0. Headers are USTAR, or PAX where a name or a size
// needs it. Equal content and options give equal bytes on any machine, the signature included.
//
// In index.json, the annotation org.opencontainers.image.ref.name is the name at Atoll, as REPO:TAG or REPO@DIGEST.
// The annotation io.containerd.image.name is the same name with the upstream's port spelled as in ":8443".
// Signatures and other referrers are listed beside their subjects. Atoll checks the digest of index.json, and
// otherwise leaves it to other tools.
//
// # The record
//
// atoll/bundle.json is a [Record]. It reaches every later entry by digest, so its own SHA-256 identifies the bundle,
// however that is signed, split or compressed.
//
//	{
//	  "format": 2,
//	  "index": "sha256:…",
//	  "platforms": ["linux/amd64"],
//	  "manifests": [
//	    {"repo": "charts.example/stable/shop", "digest": "sha256:…", "tags": [{"name": "1.0.0"}], "root": true,
//	     "chart": {
//	       "repository": "https://charts.example/stable",
//	       "dependencies": [{"repository": "oci://registry.example/library", "name": "db",
//	                         "version": "1.4.0", "stored": "registry.example/library/db"}],
//	       "images": [{"image": "registry.example/shop:1", "kind": "pod", "from": "Deployment shop …",
//	                   "digest": "sha256:…"}],
//	       "rendered": true}},
//	    {"repo": "registry.example/library/db", "digest": "sha256:…", "tags": [{"name": "1.4.0"}],
//	     "chart": {"repository": "oci://registry.example/library"}},
//	    {"repo": "registry.example/shop", "digest": "sha256:…",
//	     "tags": [{"name": "1", "moves": 1, "earlier": ["sha256:…"]}]},
//	    {"repo": "registry.example/shop", "digest": "sha256:…", "partial": true}
//	  ],
//	  "assumes": [{"repo": "registry.example/library/db", "tag": "1.4.0", "digest": "sha256:…"}],
//	  "blobs": [{"digest": "sha256:…", "size": 491}]
//	}
//
// The record has these fields:
//
//   - format is the version of this format. A reader refuses a version that is newer than it knows.
//   - index is the digest of index.json.
//   - platforms is the exporter's platform filter. If it is absent, there was no filter.
//   - manifests lists every manifest that is to be served, children and referrers too, sorted by repo and digest. In
//     a delta, the receiver may have a manifest's bytes already.
//   - assumes lists the names of which a delta brings no bytes, because the inventory had them complete. Each has a
//     repo, a digest and perhaps a tag.
//   - sources lets a receiver that reads the same sources come to the same verdict. It is described below.
//   - blobs gives the digest and size of each entry that follows index.json, in their order.
//
// An item of manifests has these fields:
//
//   - repo and digest say which manifest it is, by its repository at Atoll.
//   - tags lists its tags. Each has a name. If the tag has moved at the exporter, moves says how often, and earlier
//     has the last 16 digests that it has left, oldest first.
//   - root means that it is wanted for its own sake, so that atoll remove --recursive spares it.
//   - partial means that some of its layers or children are absent on purpose, as those of another platform are.
//   - absent lists the children that its upstream lacks.
//   - warnings lists the problems in fetching its signatures.
//   - chart is set for a mirrored chart, and is described next.
//   - query is set for a plain file that was fetched with a query. It is the first 16 hex digits of the SHA-256 of
//     that query.
//   - needs is what a plain file names. It has the fields images, charts, rendered and warnings, as chart does, and
//     replaces what an earlier bundle said. If it is absent, the receiver searches the file itself.
//
// A chart has these fields:
//
//   - repository is the URL of its upstream, and url is that of its archive. Neither has a login or a query. query
//     is the hash of the archive's query, as for a plain file.
//   - created is the time that its upstream gives it.
//   - dependencies lists the charts that it depends on. Each has a repository, a name, a version, and in stored its
//     repository at Atoll. missing marks one that the chart is stored without, since no install fetches it.
//   - aliases says what each repository alias in the chart stood for.
//   - standInFrom names the parent, if the chart is a vendored fallback.
//   - awaitsProvenance means that its upstream failed on the .prov file.
//   - rewrite is the style that its entry in the config gave it. pinned means that an entry pins this manifest.
//   - versionTags lists those of its tags, such as 2.8, that count as versions.
//   - images lists the images that its renders need, and is described next.
//   - charts lists the charts that its renders install, each in the form of a dependency.
//   - rendered means that images is the full list. noImages means that its entry said "images: none".
//   - warnings lists the problems of the chart and of its renders.
//
// An item of images has these fields:
//
//   - image is the reference, kind says how surely it is needed, and from says where the render names it.
//   - digest is set if the image was stored. Otherwise gap says why it was not, or excuse is "skipped" or
//     "unneeded".
//   - guessed means that a part of its name was guessed.
//   - test means that only helm test runs it.
//   - local means that it was pushed to the exporter.
//   - onlyOn lists the platforms that its pods ask for. otherPlatform means that none of the exporter's platforms
//     runs it.
//   - screened means that it was found by rules that tell a login from an image. An image that is no pod's, and has
//     neither screened nor a digest, may be a login that was taken for an image. The next record of the chart drops
//     it.
//
// The object sources has these fields:
//
//   - gaps says, by reference, what the upstreams said of each image that a source names and does without.
//   - remotes has a digest of the name of each Git revision and remote file that the exporter has read, and that is
//     not in the bundle.
//   - unrecorded has the warning of each operator in plain manifests or in a local chart, with the repos of its
//     pods' images.
//
// A gap, a warning and any other problem is an object with kind, subject, text and remedy.
//
// A plain file is the one layer of a manifest with the artifactType application/vnd.atoll.file.v1, whose annotation
// org.opencontainers.image.url has the file's URL. Its repo follows from that URL. Its tag is "file-" and the first
// 32 hex digits of the SHA-256 of HOST/PATH. An import refuses a manifest under such a tag that is not that file's.
//
// Release 0.1.0 wrote format 1, which is still read. It has no roots, gaps, excuses or tag histories, and what it
// assumes is not among its manifests. An import derives the roots from what the charts need.
//
// # The signature
//
// atoll/bundle.sig is the bare signature of the bytes of atoll/bundle.json. So it is checked before any blob is
// read. It does not name its key.
//
//	Ed25519  signs the bytes
//	ECDSA    signs their SHA-256, by RFC 6979, and is encoded in ASN.1
//	RSA      signs their SHA-256, by PKCS #1 v1.5
//
// OpenSSL checks the first kind with the first command, and the others with the second:
//
//	openssl pkeyutl -verify -pubin -inkey export.pub -rawin -in atoll/bundle.json -sigfile atoll/bundle.sig
//	openssl dgst -sha256 -verify export.pub -signature atoll/bundle.sig atoll/bundle.json
//
// A private key is PEM in PKCS #8, SEC 1 or PKCS #1 form, with no password. A public key is PEM in PKIX form.
//
// # Parts
//
// The parts FILE.001, FILE.002 and so on are the tar cut at every part size, so "cat FILE.[0-9][0-9][0-9]" gives the
// bundle. The first part holds atoll/parts.json, which is padded with spaces to whole blocks of 512 bytes:
//
//	{"parts": [{"size": 4000000000, "digest": "sha256:…"}, {"size": 1000004608, "digest": "sha256:…"}]}
//
// size is that of the file. digest covers the whole file, but in the first part only the bytes after this entry. So
// the parts alone are enough to name one that is damaged, missing or from another export. The list is not signed,
// and what it covers is checked against the record as well.
//
// FILE.sha256 lists the SHA-256 of each whole part, for "sha256sum -c". An import does not read it.
//
// The files of an export get their names only once all of them are on disk. They replace FILE, and the parts that an
// earlier FILE.sha256 lists. An error or an interrupt leaves nothing new behind. What a kill leaves ends in
// .atoll.partial, and the next export to FILE removes it.
//
// # What else is read
//
// A bundle may be compressed or unpacked into a folder. Any tar may be compressed with gzip, zstd, xz or bzip2, and
// another tool's may hold the folder around its layout. These forms are known too:
//
//   - The archive of docker save before Docker 25, of skopeo's docker-archive: and of crane pull has no manifest, so
//     one is made. The image keeps its ID, but not its registry's digest.
//   - The archive of docker save from 25 on gives every image and tag that docker load would. A manifest with the
//     wrong layers is replaced, with a warning. Any other keeps its digest.
//   - An OCI layout may come from ctr export, skopeo's oci: and oci-archive:, oras, or rules_oci. If index.json
//     lists only images with no name, each for another platform, it is taken for one multi-platform image.
//   - Of skopeo's dir:, the sigstore signatures are kept. GPG signatures are left out, since a registry has no place
//     for them.
//   - Of cosign save, the signatures and attestations are kept, be they tags or referrers.
//   - hauler's archive may be whole, in chunks from .001 on, or a store's folder. What has no registry there gets a
//     local name.
//   - A chart's archive, or a folder of them such as ChartMuseum's storage, is only recognized or listed here.
//
// A bare tag, an image's ID, ctr's import-DATE and Docker's moby-dangling never become a repository. A warning names
// each manifest that no list has, and each file that belongs to no image.
//
// The tests run Docker 20.10, ctr 1.6, skopeo, crane, oras 1.2 and cosign 3. For Docker 25, oras backup, hauler and
// rules_oci they use stand-ins: archives that they build as that tool's source does.
//
// # Safety and limits
//
// Nothing is ever written under the name of an entry. Paths that leave the archive, wrong sizes and sparse files are
// refused. A link in a tar is looked up among the archive's own entries, and may not stand for index.json or
// manifest.json. In a folder, only a file under blobs/ may be a link that leads outside, and it must match the
// digest in its name.
//
//	a bundle's record and index.json                 128 MiB each, or about 150,000 images of four layers
//	a bundle's signature                             4 KiB
//	parts                                            999
//	entries in a bundle's tar                        2,000,000
//	entries in another archive, or in a folder       500,000
//	the name of an entry                             1,024 bytes
//	another archive's index.json and manifest.json   32 MiB each
//	an image's config in Docker's layout             8 MiB
//	layers and children that another archive lists   2,000,000
//	a zstd window or an xz dictionary                128 MiB
package bundle
