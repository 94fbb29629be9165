package sbom

import (
	"cmp"
	"path"
	"slices"
	"strconv"
	"strings"

	cdx "github.com/CycloneDX/cyclonedx-go"
	"github.com/containerd/platforms"
	"github.com/opencontainers/go-digest"
	"github.com/package-url/packageurl-go"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

var algorithms = map[digest.Algorithm]cdx.HashAlgorithm{
	digest.SHA256: cdx.HashAlgoSHA256,
	digest.SHA384: cdx.HashAlgoSHA384,
	digest.SHA512: cdx.HashAlgoSHA512,
}

func (x *index) component(it Item, n needs) cdx.Component {
	c, kind := x.identify(it)
	c.BOMRef = n.ref
	var notes properties
	notes.add("kind", kind)
	if it.Node.File == nil {
		notes.add("tag", it.TagNames()...)
	}
	if part := x.parts[it.Ref()]; part.ForPlatform() {
		notes.add("platform", platforms.Format(*part.Platform))
	}
	notes.add("subject", x.subjectOf(it).String())
	notes.add("size", strconv.FormatInt(it.Node.TotalSize(), 10))
	notes.add("carried", x.carriedOf(it))
	if it.Partial && !it.Node.Index {
		c.Scope = cdx.ScopeExcluded
		notes.add("layers", "left out")
	}
	notes.addGaps(n)
	c.Properties = notes.list()
	return c
}

func (x *index) identify(it Item) (c cdx.Component, kind string) {
	switch {
	case it.Node.File != nil:
		return plainFile(*it.Node.File), "file"
	case it.Node.Archive != nil:
		return chart(it), "chart"
	case x.subjectOf(it) != "":
		return x.artifact(it, cdx.ComponentTypeFile), "attachment"
	default:
		return x.artifact(it, cdx.ComponentTypeContainer), "image"
	}
}

// subjectOf returns what a signature, an attestation or an SBOM is about, and "" for anything else.
func (x *index) subjectOf(it Item) digest.Digest {
	if it.Node.Attachment() {
		return cmp.Or(it.Node.Subject, naming.SubjectOf(cmp.Or(it.TagNames()...)))
	}
	return x.parts[it.Ref()].Attests()
}

func (x *index) carriedOf(it Item) string {
	carried := func(d digest.Digest) bool { return x.carried[d] }
	switch left := slices.DeleteFunc(slices.Clone(it.Files), carried); len(left) {
	case 0:
		return "all"
	case len(it.Files):
		return "none"
	default:
		return "some"
	}
}

func (x *index) artifact(it Item, kind cdx.ComponentType) cdx.Component {
	name, mirrored := bundle.UpstreamName(it.Repo)
	tag := cmp.Or(it.TagNames()...)
	qualifiers := map[string]string{"tag": tag}
	if mirrored {
		qualifiers["repository_url"] = name
	}
	if part := x.parts[it.Ref()]; part.ForPlatform() {
		qualifiers["arch"] = part.Platform.Architecture
	}
	return cdx.Component{
		Type:       kind,
		Name:       name,
		Version:    cmp.Or(tag, it.Digest.String()),
		Hashes:     hashes(it.Digest),
		PackageURL: purl(packageurl.TypeOCI, path.Base(it.Repo), it.Digest.String(), qualifiers),
	}
}

// chart gives pkg:generic where the upstream has no such manifest, since purl has no type for Helm.
func chart(it Item) cdx.Component {
	name := path.Base(it.Repo)
	archive := it.Node.Archive.Digest
	c := cdx.Component{Type: cdx.ComponentTypeApplication, Name: name, Version: it.Version, Hashes: hashes(archive)}
	from := cmp.Or(it.Chart, &store.ChartRecord{})
	registry, inRegistry := strings.CutPrefix(from.Repository, "oci://")
	if from.Repository != "" && (!inRegistry || from.VendoredIn != "") {
		qualifiers := map[string]string{"repository_url": from.Repository, "download_url": from.URL, "checksum": archive.String()}
		c.PackageURL = purl(packageurl.TypeGeneric, name, it.Version, qualifiers)
		return c
	}
	qualifiers := map[string]string{"tag": cmp.Or(it.TagNames()...)}
	if slices.Contains(it.TagNames(), naming.Tag(it.Version)) {
		qualifiers["tag"] = naming.Tag(it.Version)
	}
	if inRegistry {
		qualifiers["repository_url"] = registry + "/" + name
	}
	c.PackageURL = purl(packageurl.TypeOCI, name, it.Digest.String(), qualifiers)
	return c
}

func plainFile(file store.File) cdx.Component {
	url := file.Name.String()
	qualifiers := map[string]string{"download_url": url, "checksum": file.Digest.String()}
	return cdx.Component{
		Type:       cdx.ComponentTypeFile,
		Name:       url,
		Hashes:     hashes(file.Digest),
		PackageURL: purl(packageurl.TypeGeneric, path.Base(file.Name.URL().Path), "", qualifiers),
	}
}

// purl follows https://github.com/package-url/purl-spec, which allows no empty qualifier.
func purl(kind, name, version string, qualifiers map[string]string) string {
	sorted := slices.DeleteFunc(packageurl.QualifiersFromMap(qualifiers), func(q packageurl.Qualifier) bool { return q.Value == "" })
	return packageurl.NewPackageURL(kind, "", name, version, sorted, "").ToString()
}

func hashes(d digest.Digest) *[]cdx.Hash {
	return &[]cdx.Hash{{Algorithm: algorithms[d.Algorithm()], Value: d.Encoded()}}
}
