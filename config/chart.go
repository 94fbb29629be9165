package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

// Chart is one entry of charts.
type Chart struct {
	Position Position
	Repo     naming.ChartRepo
	Name     string
	Versions Versions
	// Digest, if set, pins the chart: see [Chart.Pins].
	Digest digest.Digest
	// Rewrite is "" unless the entry has a style of its own.
	Rewrite Style

	// Values are YAML documents, to be merged in order.
	Values      [][]byte
	KubeVersion string
	// Namespace and Release are "" unless the entry names them.
	Namespace, Release string
	Images             ImagePolicy
	// ExtraImages are templates over .Chart and .Values. They are nil unless the entry has the key.
	ExtraImages []string
	// ExtraImagesByName has those that a source's entry gives its charts.
	ExtraImagesByName map[string][]string
	// Skip holds the patterns of what the chart installs in turn, and that is left out.
	Skip Patterns
	// Path, if set, is the absolute folder or archive of a local chart, which has no Repo and no Name.
	Path string

	skipImages []string // see Skips
	stored     string   // its name at Atoll
}

// ImagePolicy says which of a chart's images are mirrored.
type ImagePolicy string

// The values of a chart's images key.
const (
	ImagesNeeded ImagePolicy = "needed"
	ImagesAll    ImagePolicy = "all"
	ImagesNone   ImagePolicy = "none"
)

// Skips reports whether skipImages covers image, with or without its tag, by its
// full name or the short one that Docker Hub allows.
func (c Chart) Skips(image naming.Image) bool {
	tagged := image
	tagged.Digest = ""
	var spellings []string
	for _, full := range []string{image.String(), tagged.String(), image.Repository()} {
		short := strings.TrimPrefix(full, naming.DockerHub+"/")
		spellings = append(spellings, full, short, strings.TrimPrefix(short, "library/"))
	}
	return slices.ContainsFunc(c.skipImages, func(pattern string) bool {
		return slices.ContainsFunc(spellings, func(s string) bool { return doublestar.MatchUnvalidated(pattern, s) })
	})
}

// Inherited returns what an entry also says of the charts that its chart installs.
func (c Chart) Inherited() Chart {
	return Chart{Position: c.Position, KubeVersion: c.KubeVersion, Images: c.Images, skipImages: c.skipImages}
}

// Named returns the entry for one chart of repo, with all else as c has it.
func (c Chart) Named(repo naming.ChartRepo, name string) (Chart, error) {
	if _, err := parseChartName(name); err != nil {
		return c, err
	}
	c.Repo = repo
	c.Name = name
	c.stored = repo.ChartName(name)
	if !naming.Valid(c.stored) {
		return c, errors.New("its name at Atoll would be longer than the 255 characters that OCI allows")
	}
	return c, nil
}

func (l *loader) chartRepo(s string) (naming.ChartRepo, error) {
	repo, err := naming.ParseChartRepo(s)
	if err != nil {
		return repo, err
	}
	l.listURL(repo.Host(), s)
	return repo, nil
}

// listURL lists the host of a URL that is known to be valid, and keeps its login.
func (l *loader) listURL(host, rawURL string) {
	l.listHost(host)
	u, _ := url.Parse(rawURL) // the caller has parsed it
	l.keepLogin(host, u.User)
}

func (l *loader) alias(e entry) error {
	var repo naming.ChartRepo
	err := scalar(&repo, l.chartRepo)(e.value)
	l.cfg.Aliases[strings.TrimPrefix(e.key.node.Value, "@")] = repo
	return err
}

func parseChartName(s string) (string, error) {
	if err := checkNoDigest(s); err != nil {
		return "", err
	}
	if naming.Segment(s) == "" || strings.ContainsAny(s, "/:@ ") {
		return "", fmt.Errorf("%q is not a chart's name; give the name alone, with its path in repo and its version in versions", s)
	}
	return s, nil
}

// parseImageGlob spells a pattern's host as references are spelled when they are matched.
func parseImageGlob(s string) (string, error) {
	if host, rest, ok := strings.Cut(s, "/"); ok {
		s = naming.Host(host) + "/" + rest
	}
	return s, checkGlob(s)
}

// Under returns an entry of a recording with what its source says of all charts: see [Source.Template].
func (c Chart) Under(template Chart) Chart {
	c.KubeVersion = cmp.Or(c.KubeVersion, template.KubeVersion)
	c.skipImages = slices.Concat(c.skipImages, template.skipImages)
	c.ExtraImagesByName = template.ExtraImagesByName
	if c.Images == ImagesNeeded {
		c.Images = template.Images
	}
	return c
}
