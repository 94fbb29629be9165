package upstream

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const defaultLayerSize = 1 << 10

// Image describes a container image that a runtime can unpack. Images with the
// same seed, platform and layer size have their lower layers in common.
type Image struct {
	Seed      string
	Platform  string            // OS/ARCH[/VARIANT]; default linux/amd64
	Layers    int               // the number of random layers; default 1, or none with Files
	LayerSize int               // random bytes in each, which its blob slightly exceeds; default 1 KiB
	Files     map[string]string // one more layer on top
	Labels    map[string]string
	Docker    bool   // Docker's media types rather than OCI's
	Foreign   string // the URL of a foreign layer beneath the others
}

// Windows returns a Windows image whose first layer is foreign, to be found at url.
func Windows(seed, url string) Artifact {
	return Image{Seed: seed, Platform: "windows/amd64", Docker: true, Foreign: url}.Build()
}

// Index returns an index of the image, built for each of platforms.
func (im Image) Index(platforms ...string) Artifact {
	children := make([]Artifact, len(platforms))
	for i, platform := range platforms {
		im.Platform = platform
		children[i] = im.Build()
	}
	return Index(children...)
}

// Attested is Index with BuildKit's attestation behind each image, as Docker's official images have.
func (im Image) Attested(platforms ...string) Artifact {
	var children []Artifact
	for _, image := range im.Index(platforms...).Children {
		attestation := Image{Seed: image.Digest().String(), Platform: "unknown/unknown"}.Build()
		attestation.descriptor.Annotations = map[string]string{
			"vnd.docker.reference.digest": image.Digest().String(),
			"vnd.docker.reference.type":   "attestation-manifest",
		}
		children = append(children, image, attestation)
	}
	return Index(children...)
}

// Build returns the image.
func (im Image) Build() Artifact {
	im.Platform = cmp.Or(im.Platform, "linux/amd64")
	types := im.mediaTypes()
	config := ocispec.Image{
		Platform: parsePlatform(im.Platform),
		Config:   ocispec.ImageConfig{Labels: im.Labels},
		RootFS:   ocispec.RootFS{Type: "layers"},
	}
	var layers []Blob
	for _, files := range im.layerFiles() {
		diff := tarred(files)
		config.RootFS.DiffIDs = append(config.RootFS.DiffIDs, digest.FromBytes(diff))
		layers = append(layers, NewBlob(types.layer, gzipped(diff)))
	}
	if im.Foreign != "" {
		layers[0].mediaType = types.foreign
		layers[0].URLs = []string{im.Foreign}
	}
	a := Manifest{MediaType: types.manifest, Config: NewBlob(types.config, toJSON(config)), Layers: layers}.Build()
	a.descriptor.Platform = &config.Platform
	return a
}

// layerFiles returns the files of each layer, lowest first.
func (im Image) layerFiles() []map[string]string {
	var layers []map[string]string
	if im.Foreign != "" {
		layers = append(layers, im.randomFile("foreign"))
	}
	if im.Layers == 0 && im.Files == nil {
		im.Layers = 1
	}
	for i := range im.Layers {
		layers = append(layers, im.randomFile(fmt.Sprint("layer-", i)))
	}
	if im.Files != nil {
		layers = append(layers, im.Files)
	}
	return layers
}

func (im Image) randomFile(name string) map[string]string {
	seed := sha256.Sum256(toJSON([]string{im.Seed, im.Platform, name}))
	data := make([]byte, cmp.Or(im.LayerSize, defaultLayerSize))
	must(rand.NewChaCha8(seed).Read(data))
	return map[string]string{name: string(data)}
}

type imageMediaTypes struct{ manifest, config, layer, foreign string }

func (im Image) mediaTypes() imageMediaTypes {
	if im.Docker {
		return imageMediaTypes{
			manifest: DockerManifest,
			config:   "application/vnd.docker.container.image.v1+json",
			layer:    "application/vnd.docker.image.rootfs.diff.tar.gzip",
			foreign:  "application/vnd.docker.image.rootfs.foreign.diff.tar.gzip",
		}
	}
	return imageMediaTypes{
		manifest: ocispec.MediaTypeImageManifest,
		config:   ocispec.MediaTypeImageConfig,
		layer:    ocispec.MediaTypeImageLayerGzip,
		foreign:  "application/vnd.oci.image.layer.nondistributable.v1.tar+gzip",
	}
}

// parsePlatform does not normalize, so that a test can spell one platform in
// several ways.
func parsePlatform(text string) ocispec.Platform {
	os, rest, _ := strings.Cut(text, "/")
	arch, variant, _ := strings.Cut(rest, "/")
	return ocispec.Platform{OS: os, Architecture: arch, Variant: variant}
}
