package selection

import (
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync/report"
)

// Kept is a chart's version, an image at a digest, or a plain file.
type Kept struct {
	Chart   string        `json:"chart,omitempty"`
	Version string        `json:"version,omitempty"`
	Image   string        `json:"image,omitempty"`
	Digest  digest.Digest `json:"digest,omitempty"`
	File    string        `json:"file,omitempty"`
}

// KeptOf returns what a sync has stored.
func KeptOf(result *report.Report) (kept []Kept) {
	for _, chart := range result.Charts {
		kept = append(kept, Kept{Chart: chart.Stored, Version: chart.Version})
	}
	for _, image := range result.Images {
		kept = append(kept, Kept{Image: image.Image, Digest: image.Digest})
		for _, signer := range image.Signers {
			if signer.Signed != image.Digest { // without that index it would be withheld
				kept = append(kept, Kept{Image: image.Image, Digest: signer.Signed})
			}
		}
	}
	for _, file := range result.Files {
		kept = append(kept, Kept{File: file.URL})
	}
	return kept
}

// KeptRoots returns a root for each of kept. by says who wants them.
func KeptRoots(names naming.Resolver, kept []Kept, by string) (roots []*graph.Root) {
	for _, k := range kept {
		if k.Chart != "" {
			roots = append(roots, ChartRoot(naming.LocalChart(k.Chart), k.Version, by))
		} else if name, err := naming.ParseFile(k.File); err == nil {
			roots = append(roots, FileRoot(name, by))
		} else if ref, err := naming.ParseImage(k.Image); err == nil {
			ref.Digest = k.Digest
			roots = append(roots, ImageRoot(names, ref, by))
		}
	}
	return roots
}
