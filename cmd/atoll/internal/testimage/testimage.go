// Package testimage serves an empty image from memory. A pull of it shows that a runtime
// gets to Atoll, whatever Atoll holds, and leaves no trace in the store.
package testimage

import (
	"bytes"
	"encoding/json"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

const (
	// repository is under a reserved name, so nothing can be pushed to it.
	repository = "api/atoll-test-image"
	tag        = "1"

	// Name is the image's name, less the host.
	Name = repository + ":" + tag

	// Path is where its routes begin. It answers 200 itself, which no Atoll without the image does.
	Path = "/v2/" + repository + "/"
)

// architectures are those that Kubernetes is built for.
var architectures = []string{"amd64", "arm64", "arm", "ppc64le", "s390x", "riscv64"}

// Asked reports whether r is for the image.
func Asked(r *http.Request) bool {
	return strings.HasPrefix(r.URL.Path, Path) && (r.Method == http.MethodGet || r.Method == http.MethodHead)
}

// Handler answers the requests for the image.
func Handler() http.Handler {
	routes := sync.OnceValue(build)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		found, ok := routes()[strings.TrimPrefix(r.URL.Path, Path)]
		if !ok {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", found.MediaType)
		w.Header().Set("Docker-Content-Digest", found.Digest.String())
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(found.content))
	})
}

type blob struct {
	ocispec.Descriptor
	content []byte
}

// routes holds each answer under the rest of its path.
type routes map[string]blob

func build() routes {
	version := specs.Versioned{SchemaVersion: 2}
	all := routes{}
	index := ocispec.Index{Versioned: version, MediaType: ocispec.MediaTypeImageIndex}
	for _, architecture := range architectures {
		platform := ocispec.Platform{OS: "linux", Architecture: architecture}
		config := ocispec.Image{Platform: platform, RootFS: ocispec.RootFS{Type: "layers", DiffIDs: []digest.Digest{}}}
		manifest := ocispec.Manifest{
			Versioned: version,
			MediaType: ocispec.MediaTypeImageManifest,
			Config:    all.add("blobs", ocispec.MediaTypeImageConfig, encode(config)),
			Layers:    []ocispec.Descriptor{}, // so that a runtime has nothing to unpack
		}
		child := all.add("manifests", manifest.MediaType, encode(manifest))
		child.Platform = &platform
		index.Manifests = append(index.Manifests, child)
	}
	root := all.add("manifests", index.MediaType, encode(index))
	all["manifests/"+tag] = all["manifests/"+root.Digest.String()]
	all[""] = all["manifests/"+tag]
	return all
}

func (r routes) add(kind, mediaType string, content []byte) ocispec.Descriptor {
	descriptor := ocispec.Descriptor{MediaType: mediaType, Digest: digest.FromBytes(content), Size: int64(len(content))}
	r[kind+"/"+descriptor.Digest.String()] = blob{descriptor, content}
	return descriptor
}

func encode[T ocispec.Image | ocispec.Manifest | ocispec.Index](document T) []byte {
	content, _ := json.Marshal(document) // these types always encode
	return content
}
