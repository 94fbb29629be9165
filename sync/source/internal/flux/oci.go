package flux

import (
	"cmp"
	"strings"

	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/source/internal/site"
)

type ociSpec struct {
	URL string `json:"url"`
	Ref struct {
		Digest       string `json:"digest"`
		Semver       string `json:"semver"`
		SemverFilter string `json:"semverFilter"`
		Tag          string `json:"tag"`
	} `json:"ref"`
	LayerSelector struct {
		MediaType string `json:"mediaType"`
	} `json:"layerSelector"`
}

func artifactOf(o *site.Object) (site.Artifact, error) {
	var spec ociSpec
	err := decodeSource(o, &spec)
	// Flux puts the tag after the URL unchecked, so TAG@DIGEST works, and Renovate writes it.
	tag, pinned, _ := strings.Cut(spec.Ref.Tag, "@")
	artifact := site.Artifact{
		URL:       strings.TrimRight(spec.URL, "/"),
		Digest:    spec.Ref.Digest,
		MediaType: spec.LayerSelector.MediaType,
	}
	if spec.Ref.Semver != "" {
		artifact.Semver = spec.Ref.Semver
		artifact.Filter = spec.Ref.SemverFilter
	} else {
		artifact.Tag = tag
		artifact.Digest = cmp.Or(artifact.Digest, pinned)
	}
	return artifact, err
}

func chartOfArtifact(artifact site.Artifact) site.Chart {
	chart := site.ChartAt(artifact.URL)
	chart.Digest = artifact.Digest
	chart.Filter = artifact.Filter
	chart.Version = cmp.Or(artifact.Semver, artifact.Tag)
	chart.IsTag = artifact.Semver == ""
	if chart.Digest == "" {
		chart.Version = cmp.Or(chart.Version, "latest")
	}
	return chart
}

// readOCIRepository lists an OCIRepository that nothing uses, since Flux fetches it all the same.
func readOCIRepository(s *site.Scope, o *site.Object) error {
	if (&resolver{scope: s}).isCheckout(o) {
		return nil
	}
	unused, err := s.Unused(o)
	if !unused {
		return err
	}
	artifact, err := artifactOf(o)
	if err != nil {
		return err
	}
	if artifact.MediaType != store.MediaTypeChartArchive {
		return s.AddArtifact(o.Origin, artifact)
	}
	chart := chartOfArtifact(artifact)
	chart.Uninstalled = true
	return s.AddChart(o.Origin, chart)
}
