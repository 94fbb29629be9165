// Package image makes Atoll's container image from a binary, with no daemon and no base
// image. The Dockerfile describes the same image, and a test keeps the two alike.
package image

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// What a container of the image can be relied on to have.
const (
	Port      = "5000"
	User      = 65532
	DataDir   = "/data"
	ConfigDir = "/etc/atoll" // the working directory, so that an atoll.yaml there is found

	// TitleLabel is set to Title, and so tells Atoll's containers from others.
	TitleLabel = "org.opencontainers.image.title"
	Title      = "atoll"
)

const (
	program    = "/usr/local/bin/atoll"
	licenceDir = "/licenses"
)

func (b *Binary) containerConfig() v1.Config {
	labels := map[string]string{TitleLabel: Title, ocispec.AnnotationLicenses: "Apache-2.0"}
	if b.Version != "" {
		labels[ocispec.AnnotationVersion] = b.Version
	}
	user := strconv.Itoa(User)
	return v1.Config{
		Entrypoint: []string{program},
		Cmd:        []string{"serve"},
		User:       user + ":" + user,
		WorkingDir: ConfigDir,
		Env: []string{
			"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
			"ATOLL_LISTEN=:" + Port,
			"ATOLL_DATA=" + DataDir,
		},
		ExposedPorts: map[string]struct{}{Port + "/tcp": {}},
		Volumes:      map[string]struct{}{DataDir: {}},
		Labels:       labels,
		Healthcheck:  &v1.HealthConfig{Test: []string{"CMD", program, "health"}, Interval: 5 * time.Second, Timeout: 5 * time.Second, StartPeriod: time.Minute},
	}
}

// WriteArchive writes b's image under a tag, in the form of docker save. The same binary
// and tag give the same bytes.
func (b *Binary) WriteArchive(w io.Writer, tag string) error {
	reference, err := name.NewTag(tag)
	if err != nil {
		return fmt.Errorf("%q is not an image's name with a tag; write it like atoll:local", tag)
	}
	files, err := b.layer()
	if err != nil {
		return err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(files)), nil }, tarball.WithCompressedCaching)
	if err != nil {
		return err
	}
	img, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{
		OS: "linux", Architecture: b.architecture, Created: v1.Time{Time: time.Unix(0, 0).UTC()},
		RootFS: v1.RootFS{Type: "layers"}, Config: b.containerConfig(),
	})
	if err != nil {
		return err
	}
	img, err = mutate.AppendLayers(img, layer)
	if err != nil {
		return err
	}
	return tarball.Write(reference, img, w)
}

// layer returns the image's one layer.
func (b *Binary) layer() ([]byte, error) {
	files := []File{
		{Name: DataDir, Mode: 0o755, Owner: User}, // a new volume takes on this owner
		{Name: path.Dir(ConfigDir), Mode: 0o755},
		{Name: ConfigDir, Mode: 0o755},
		{Name: "/usr", Mode: 0o755},
		{Name: "/usr/local", Mode: 0o755},
		{Name: path.Dir(program), Mode: 0o755},
		{Name: program, Mode: 0o755, Content: b.content},
	}
	if len(b.Licences) > 0 {
		files = append(files, File{Name: licenceDir, Mode: 0o755})
	}
	for _, source := range b.Licences {
		content, err := os.ReadFile(source)
		if err != nil {
			return nil, err
		}
		files = append(files, File{Name: path.Join(licenceDir, filepath.Base(source)), Mode: 0o644, Content: content})
	}
	return Tar(files)
}
