package store

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/config/naming"
)

// The media types of a chart, from https://helm.sh/docs/topics/registries/.
const (
	MediaTypeChartConfig     = "application/vnd.cncf.helm.config.v1+json"
	MediaTypeChartArchive    = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	MediaTypeChartProvenance = "application/vnd.cncf.helm.chart.provenance.v1.prov"

	mediaTypeLegacyArchive = "application/tar+gzip"
)

// MaxChartConfigSize bounds a chart's metadata, which indexes keep in memory.
const MaxChartConfigSize = 1 << 20

// IsChart reports whether m claims to be a Helm chart.
func (m *Manifest) IsChart() bool {
	return !m.IsIndex() && m.Config.MediaType == MediaTypeChartConfig && m.ChartArchive().Digest != ""
}

// ChartArchive returns the layer that holds a chart, or the zero descriptor.
func (m *Manifest) ChartArchive() ocispec.Descriptor {
	return m.layer(MediaTypeChartArchive, mediaTypeLegacyArchive)
}

// ChartProvenance returns the layer that holds a chart's .prov file, or the zero descriptor.
func (m *Manifest) ChartProvenance() ocispec.Descriptor { return m.layer(MediaTypeChartProvenance) }

func (m *Manifest) layer(mediaTypes ...string) ocispec.Descriptor {
	for _, layer := range m.Layers {
		if slices.Contains(mediaTypes, layer.MediaType) {
			return layer
		}
	}
	return ocispec.Descriptor{}
}

// Chart is one version of a stored chart. It is shared and must not be changed.
type Chart struct {
	Repo       string
	Manifest   digest.Digest
	Archive    digest.Digest
	Provenance digest.Digest // "" if there is none
	Metadata   *chart.Metadata
	Record     Record

	version   *semver.Version
	strict    string
	strictTag string // "" if no tag can spell it
}

// ParseChart reads a chart's manifest and its config. The result has no repository and no record.
func ParseChart(m *Manifest, config []byte) (*Chart, error) {
	c := &Chart{Manifest: m.Digest, Archive: m.ChartArchive().Digest, Provenance: m.ChartProvenance().Digest}
	if err := c.readMetadata(config); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotChart, err)
	}
	return c, nil
}

func (c *Chart) readMetadata(config []byte) (err error) {
	c.Metadata = &chart.Metadata{APIVersion: chart.APIVersionV1} // as Helm assumes
	if err := json.Unmarshal(config, c.Metadata); err != nil {
		return err
	}
	if err := c.Metadata.Validate(); err != nil {
		return err
	}
	if c.version, err = semver.NewVersion(c.Metadata.Version); err != nil {
		return err
	}
	c.strict = c.version.String()
	if naming.ValidTag(naming.Tag(c.strict)) {
		c.strictTag = naming.Tag(c.strict)
	}
	return nil
}
