package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// The media types of a chart, from https://helm.sh/docs/topics/registries/.
const (
	MediaTypeChartConfig     = "application/vnd.cncf.helm.config.v1+json"
	MediaTypeChartArchive    = "application/vnd.cncf.helm.chart.content.v1.tar+gzip"
	MediaTypeChartProvenance = "application/vnd.cncf.helm.chart.provenance.v1.prov"

	mediaTypeLegacyArchive = "application/tar+gzip"
)

// Bounds on the blobs of a chart.
const (
	MaxChartSize       = 100 << 20
	MaxChartConfigSize = 1 << 20 // indexes keep it in memory
	MaxProvenanceSize  = 1 << 20
)

// IsChart reports whether m claims to be a Helm chart.
func (m *Manifest) IsChart() bool {
	return m.ChartConfig().Digest != "" && m.ChartArchive().Digest != ""
}

// mayBeChart reports whether a manifest's bytes may hold the media type of a chart's config, however JSON might spell it.
func mayBeChart(raw []byte) bool {
	return bytes.Contains(raw, []byte(path.Base(MediaTypeChartConfig))) || bytes.Contains(raw, []byte(`\u`))
}

// ChartConfig returns the blob that holds a chart's metadata, or the zero descriptor. Helm goes
// by the media type alone, and so also takes one that oras has pushed as a layer.
func (m *Manifest) ChartConfig() ocispec.Descriptor {
	switch {
	case m.IsIndex():
		return ocispec.Descriptor{}
	case m.Config.MediaType == MediaTypeChartConfig:
		return *m.Config
	default:
		return m.layer(MediaTypeChartConfig)
	}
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

// WrappedChart is what a chart's archive needs around it to be stored.
type WrappedChart struct {
	Manifest *Manifest
	Config   []byte
	Metadata *chart.Metadata
}

// Chart is one version of a stored chart. It is shared and must not be changed.
type Chart struct {
	Repo       string
	Manifest   digest.Digest
	Archive    digest.Digest
	Provenance digest.Digest // "" if there is none
	// Metadata is the config's. It may lack a name and a version, unless it came from [Chart.Under].
	Metadata *chart.Metadata
	Record   Record

	version   *semver.Version
	strict    string
	strictTag string // "" if no tag can spell it
}

// ParseChart reads a chart's manifest and its config. The result has no repository and no record.
// Helm installs from the archive, and asks no more of the config than that it decodes.
func ParseChart(m *Manifest, content []byte) (*Chart, error) {
	claimed := chart.Metadata{APIVersion: chart.APIVersionV1} // as Helm assumes
	if err := json.Unmarshal(content, &claimed); err != nil {
		return nil, fmt.Errorf("%w: its config: %w", ErrNotChart, err)
	}
	return &Chart{Manifest: m.Digest, Archive: m.ChartArchive().Digest, Provenance: m.ChartProvenance().Digest, Metadata: listable(claimed)}, nil
}

// listable returns as much of claimed as Helm would load from an index, once that has a name and a version.
func listable(claimed chart.Metadata) *chart.Metadata {
	if _, err := semver.NewVersion(claimed.Version); err != nil {
		claimed.Version = ""
	}
	checked := claimed
	checked.Name = cmp.Or(claimed.Name, "unnamed")
	checked.Version = cmp.Or(claimed.Version, "0.0.0")
	if checked.Validate() != nil {
		return &chart.Metadata{APIVersion: chart.APIVersionV1, Version: claimed.Version}
	}
	if claimed.Name == "" {
		checked.Name = ""
	}
	checked.Version = claimed.Version
	return &checked // Validate has cleaned its text
}

// Identity returns what the config knows the chart by.
func (c *Chart) Identity() config.ChartVersion {
	return config.ChartVersion{Version: c.Metadata.Version, Manifest: c.Manifest, Archive: c.Archive}
}

// Style returns how cfg has the chart rewritten.
func (c *Chart) Style(cfg *config.Config) config.Style {
	return c.Record.Style(cfg, c.Repo, c.Identity())
}

// Under returns the chart as clients know it by one of its tags, or nil if that gives it no version.
func (c *Chart) Under(tag string) *Chart {
	text := c.Record.VersionUnder([]string{tag}, c.Metadata.Version)
	version, err := semver.NewVersion(text)
	if err != nil {
		return nil
	}
	tagged := *c
	tagged.Metadata = new(*c.Metadata)
	tagged.Metadata.Name = cmp.Or(c.Metadata.Name, path.Base(c.Repo))
	tagged.Metadata.Version = text
	tagged.version = version
	if text != c.Metadata.Version && !naming.FullVersion(text) {
		tagged.strict = text // the tag 2.8 does not make it 2.8.0, which may be another chart
		return &tagged
	}
	tagged.strict = version.String()
	if naming.ValidTag(naming.Tag(tagged.strict)) {
		tagged.strictTag = naming.Tag(tagged.strict)
	}
	return &tagged
}

// StrictTag returns the tag by which Helm's ranges see a chart that came from [Chart.Under], or "".
func (c *Chart) StrictTag() string { return c.strictTag }

// hasVersionTag reports whether tag spells the very version that it gives the chart.
func (c *Chart) hasVersionTag(tag string) bool {
	return naming.Tag(c.Record.VersionUnder([]string{tag}, c.Metadata.Version)) == tag
}

// VersionUnder returns the version by which clients know a chart that has these tags, and that
// calls itself own. Helm picks a registry's chart by its tag and never compares the two, so the
// first tag that is a version decides.
func (r Record) VersionUnder(tags []string, own string) string {
	i := slices.IndexFunc(tags, r.isVersion)
	if i < 0 || spells(tags[i], own) {
		return own
	}
	return naming.Version(tags[i])
}

// isVersion tells a version from another name for one, such as latest or 1.2 beside 1.2.3.
func (r Record) isVersion(tag string) bool {
	return naming.FullVersion(tag) || r.Chart != nil && slices.Contains(r.Chart.VersionTags, tag)
}

// spells reports whether tag is version, give or take a leading "v" and build metadata that the tag leaves out.
func spells(tag, version string) bool {
	tagged, tagErr := semver.NewVersion(naming.Version(tag))
	own, ownErr := semver.NewVersion(version)
	if tagErr != nil || ownErr != nil {
		return false
	}
	return tagged.Equal(own) && (tagged.Metadata() == "" || tagged.Metadata() == own.Metadata())
}
