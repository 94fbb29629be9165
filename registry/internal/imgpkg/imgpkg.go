// Package imgpkg reads Carvel's bundles, which are images that list other images.
// See https://carvel.dev/imgpkg/docs/latest/resources/.
package imgpkg

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/naming"
)

const (
	label    = "dev.carvel.imgpkg.bundle"
	listFile = ".imgpkg/images.yml"

	maxListSize = 4 << 20

	// MaxSize bounds a bundle's layer, packed and unpacked.
	MaxSize = 100 << 20
)

// IsBundle reports whether an image's config marks it as a bundle.
func IsBundle(config ocispec.Image) bool {
	_, ok := config.Config.Labels[label]
	return ok
}

// Images returns the images that a bundle's layer lists, each once and by its digest.
func Images(layer io.Reader) ([]naming.Image, error) {
	unzipped, err := gzip.NewReader(layer)
	if err != nil {
		return nil, fmt.Errorf("its layer is no gzip archive: %w", err)
	}
	files := tar.NewReader(io.LimitReader(unzipped, MaxSize))
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil, fmt.Errorf("it is labelled as a Carvel bundle, but has no %s", listFile)
		} else if err != nil {
			return nil, fmt.Errorf("its layer is damaged, or larger than the limit of %d MiB: %w", MaxSize>>20, err)
		}
		if path.Clean("/"+header.Name) != "/"+listFile {
			continue
		}
		if header.Size > maxListSize {
			return nil, fmt.Errorf("its %s is larger than the limit of %d MiB", listFile, maxListSize>>20)
		}
		text, err := io.ReadAll(files)
		if err != nil {
			return nil, fmt.Errorf("its layer is damaged: %w", err)
		}
		return parseList(text)
	}
}

func parseList(text []byte) ([]naming.Image, error) {
	var list struct {
		Images []struct {
			Image string `json:"image"`
		} `json:"images"`
	}
	if err := yaml.Unmarshal(text, &list); err != nil {
		return nil, fmt.Errorf("%s: %w", listFile, err)
	}
	var images []naming.Image
	seen := map[naming.Image]bool{}
	for _, entry := range list.Images {
		image, err := naming.ParseImage(entry.Image)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", listFile, err)
		}
		if image.Digest == "" {
			return nil, fmt.Errorf("%s names %s without a digest, which imgpkg refuses too", listFile, image)
		}
		image.Tag = ""
		if !seen[image] {
			seen[image] = true
			images = append(images, image)
		}
	}
	return images, nil
}
