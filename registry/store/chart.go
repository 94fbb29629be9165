package store

import (
	"context"
	"encoding/json"
	"errors"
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

// ErrNotChart means that a manifest is not a chart, or one that Helm would refuse.
var ErrNotChart = errors.New("not a valid Helm chart")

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

// Chart reads the manifest d of repo as a chart, without opening its archive.
func (s *Store) Chart(ctx context.Context, repo string, d digest.Digest) (*Chart, error) {
	m, err := s.Manifest(ctx, repo, d)
	if err != nil {
		return nil, err
	}
	c, err := s.ChartOf(ctx, repo, m)
	if err != nil {
		return nil, err
	}
	c.Record, err = s.Record(ctx, repo, d)
	return c, err
}

// ChartOf is Chart for a manifest whose blobs repo serves, but which may not be stored yet.
func (s *Store) ChartOf(ctx context.Context, repo string, m *Manifest) (*Chart, error) {
	if !m.IsChart() {
		return nil, ErrNotChart
	}
	if info, err := s.blobInfo(ctx, repo, m.Config.Digest); err == nil && info.size > MaxChartConfigSize {
		return nil, fmt.Errorf("%w: its metadata is larger than the limit of %d MiB", ErrNotChart, MaxChartConfigSize>>20)
	}
	config, err := s.ReadBlob(ctx, repo, m.Config.Digest, MaxChartConfigSize)
	if err != nil {
		return nil, err
	}
	c := &Chart{Repo: repo, Manifest: m.Digest, Archive: m.ChartArchive().Digest, Provenance: m.ChartProvenance().Digest}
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
	if c.strict = c.version.String(); naming.ValidTag(naming.Tag(c.strict)) {
		c.strictTag = naming.Tag(c.strict)
	}
	return nil
}
