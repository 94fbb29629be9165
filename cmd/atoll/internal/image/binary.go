package image

import (
	"bytes"
	"debug/buildinfo"
	"debug/elf"
	"fmt"
	"os"
	"slices"

	"github.com/opencontainers/go-digest"
)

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
