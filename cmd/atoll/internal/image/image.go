// Package image makes Atoll's container image from a binary, with no daemon and no base
// image. The Dockerfile describes the same image, and a test keeps the two alike.
package image

import (
	"archive/tar"
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/opencontainers/go-digest"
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
	if img, err = mutate.AppendLayers(img, layer); err != nil {
		return err
	}
	return tarball.Write(reference, img, w)
}

// File is an entry of a tar. One with nil for content is a folder.
type File struct {
	Name    string
	Mode    int64
	Owner   int
	Time    time.Time
	Content []byte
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

// Tar returns an archive of files, which takes nothing from the system that it is made on.
func Tar(files []File) ([]byte, error) {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, f := range files {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: strings.TrimPrefix(f.Name, "/"), Mode: f.Mode, Uid: f.Owner, Gid: f.Owner, ModTime: f.Time, Size: int64(len(f.Content))}
		if f.Content == nil {
			header.Typeflag = tar.TypeDir
		}
		if err := w.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := w.Write(f.Content); err != nil {
			return nil, err
		}
	}
	err := w.Close()
	return archive.Bytes(), err
}

// Binary is a build of Atoll that runs in an otherwise empty container.
type Binary struct {
	// Version, if set, becomes a label of the image.
	Version string

	// Licences are files that go with the binary, for an image that is passed on to others.
	Licences []string

	content      []byte
	architecture string
}

// ReadBinary reads the file at path, and refuses one that would not run in the image.
func ReadBinary(path string) (*Binary, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	info, err := buildinfo.Read(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s is not a Go program", path)
	}
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if system := settings["GOOS"]; system != "linux" {
		return nil, fmt.Errorf("%s is built for %s, and an image needs a build for Linux", path, system)
	}
	file, err := elf.NewFile(bytes.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		return nil, fmt.Errorf("%s needs this system's C library, and an image needs a build with CGO_ENABLED=0", path)
	}
	return &Binary{content: content, architecture: settings["GOARCH"]}, nil
}

// Digest tells one build from another, even of the same version.
func (b *Binary) Digest() digest.Digest { return digest.FromBytes(b.content) }
