package selection

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/report"
)

// The versions of the lock file. One with no files is written so that release 0.1.0 reads it.
const (
	lockFormat             = 2
	lockFormatWithoutFiles = 1
)

// lockFile is a lock as it is written.
type lockFile struct {
	Format int           `yaml:"format"`
	Charts []lockedChart `yaml:"charts"`
	Images []lockedImage `yaml:"images"`
	Files  []lockedFile  `yaml:"files,omitempty"`
}

type lockedChart struct {
	Repo     string        `yaml:"repo"`
	Name     string        `yaml:"name"`
	Version  string        `yaml:"version"`
	Digest   digest.Digest `yaml:"digest"`             // of the archive
	Manifest digest.Digest `yaml:"manifest,omitempty"` // finds it in a registry after its tag has moved
	Fallback bool          `yaml:"standIn,omitempty"`
}

type lockedImage struct {
	Image  string        `yaml:"image"`
	Digest digest.Digest `yaml:"digest"` // of the index, if it has one
}

// EncodeLock returns the lock file for the report of a pass that pins.
func EncodeLock(result *report.Report) ([]byte, error) {
	file := lockFile{Format: lockFormatWithoutFiles}
	for _, c := range result.Charts {
		if c.Repo != "" { // a pushed chart has no upstream to be pinned at
			file.Charts = append(file.Charts, lockedChart{c.Repo, c.Name, c.Version, c.Digest, c.Manifest, c.VendoredFallback})
		}
	}
	for _, image := range result.Images {
		file.Images = append(file.Images, lockedImage{image.Image, image.Digest})
	}
	for _, f := range result.Files {
		file.Format = lockFormat
		file.Files = append(file.Files, lockedFile{f.URL, f.Digest.Encoded()})
	}
	text := bytes.NewBufferString("# Written by atoll lock. Run it again to update this file.\n")
	encoder := yaml.NewEncoder(text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(file), encoder.Close())
	return text.Bytes(), err
}

// ReadLock reads the lock at path, and returns nil for no path.
func ReadLock(path string) (*Lock, error) {
	if path == "" {
		return nil, nil
	}
	var l *Lock
	text, err := config.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = errors.New("there is no such lock file; write it with atoll lock")
	} else if _, placed := errors.AsType[*config.Error](err); placed {
		return nil, err
	} else if err == nil {
		l, err = parseLock(text)
	}
	if err != nil {
		return nil, &config.Error{Position: config.Position{File: path}, Problem: err.Error()}
	}
	l.File = path
	return l, nil
}

func parseLock(text []byte) (*Lock, error) {
	var file lockFile
	err := file.decode(text)
	if file.Format > lockFormat { // which explains any key that is not known
		return nil, fmt.Errorf("the lock has format %d, and this Atoll reads up to %d; upgrade Atoll", file.Format, lockFormat)
	}
	l := &Lock{charts: map[chartVersion]ChartPin{}, images: map[naming.Image]digest.Digest{}, files: map[string]config.File{}}
	for _, c := range file.Charts {
		err = cmp.Or(err, c.addTo(l))
	}
	for _, image := range file.Images {
		err = cmp.Or(err, image.addTo(l))
	}
	for _, f := range file.Files {
		err = cmp.Or(err, f.addTo(l))
	}
	if err != nil {
		return nil, fmt.Errorf("not a valid lock: %w; write it again with atoll lock", err)
	}
	return l, nil
}

func (f *lockFile) decode(text []byte) error {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	decoder.KnownFields(true)
	err := decoder.Decode(f)
	mistakes, mistyped := errors.AsType[*yaml.TypeError](err)
	switch {
	case mistyped:
		// The others often follow from the first, and a Go type means nothing to the reader.
		first, _, _ := strings.Cut(mistakes.Errors[0], " in type ")
		return errors.New(first)
	case err != nil && !errors.Is(err, io.EOF):
		return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
	case f.Format < 1:
		return errors.New("it has no format")
	case f.Charts == nil || f.Images == nil:
		return errors.New("it lacks charts or images, so it may be cut off")
	case f.Format == lockFormat && f.Files == nil:
		return errors.New("it lacks files, so it may be cut off")
	}
	var rest any
	if err := decoder.Decode(&rest); rest != nil || err != nil && !errors.Is(err, io.EOF) {
		return errors.New("it has more than one YAML document")
	}
	return nil
}

func (c lockedChart) addTo(l *Lock) error {
	repo, err := naming.ParseChartRepo(c.Repo)
	ref := mirror.ChartRef{
		ChartName: mirror.ChartName{Chart: naming.Chart{Repo: repo, Name: c.Name}},
		Version:   c.Version,
		Pin:       c.Digest,
		Manifest:  c.Manifest,
	}
	key := chartVersion{ref.Stored(), c.Version}
	_, badVersion := semver.NewVersion(c.Version)
	switch other, repeated := l.charts[key]; {
	case err != nil:
		return fmt.Errorf("%s has no repository URL", report.ChartSubject(c.Name, c.Version))
	case naming.Segment(c.Name) == "" || !naming.Valid(ref.Stored()) || badVersion != nil:
		return fmt.Errorf("%s has no valid name and version", report.ChartSubject(c.Name, c.Version))
	case c.Digest.Validate() != nil || c.Manifest != "" && c.Manifest.Validate() != nil:
		return fmt.Errorf("%s has no valid digest", report.ChartSubject(c.Name, c.Version))
	case repeated && other.Pin != c.Digest:
		return fmt.Errorf("%s is pinned to two digests", report.ChartSubject(c.Name, c.Version))
	}
	l.charts[key] = ChartPin{ref, c.Fallback}
	return nil
}

func (image lockedImage) addTo(l *Lock) error {
	ref, err := naming.ParseImage(image.Image)
	switch {
	case err != nil:
		return fmt.Errorf("%q is not an image reference", image.Image)
	case image.Digest.Validate() != nil:
		return fmt.Errorf("image %s has no valid digest", image.Image)
	case cmp.Or(ref.Digest, l.images[ref], image.Digest) != image.Digest:
		return fmt.Errorf("image %s is pinned to two digests", image.Image)
	}
	l.images[ref] = image.Digest
	return nil
}
