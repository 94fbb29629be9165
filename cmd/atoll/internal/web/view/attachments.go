package view

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
)

const shownAttachments = 50

// Attachment is a stored signature or the like.
type Attachment struct {
	Kind    string        `json:"kind"` // signature, attestation, sbom or other
	Type    string        `json:"artifactType"`
	Digest  digest.Digest `json:"digest"`
	Subject digest.Digest `json:"subject"`
}

func (v *Views) attachedTo(ctx context.Context, subject *graph.Node) (attached []Attachment, err error) {
	referrers, err := subject.Source.Referrers(ctx, subject.Digest)
	tags := map[digest.Digest]string{}
	for _, found := range referrers {
		tag := tags[found.Digest]
		if len(found.Tags) > 0 {
			tag = found.Tags[0].Name
		}
		tags[found.Digest] = tag
	}
	for _, d := range slices.Sorted(maps.Keys(tags)) {
		m, err := subject.Source.Manifest(ctx, d)
		if err != nil || m.IsIndex() && m.Subject == nil {
			continue // the index of a fallback tag only lists the referrers again
		}
		artifactType := m.Descriptor().ArtifactType
		if m.Subject == nil && len(m.Layers) > 0 {
			artifactType = m.Layers[0].MediaType // cosign's tags hold what looks like an image
		}
		hint := cmp.Or(path.Ext(tags[d]), artifactType)
		attached = append(attached, Attachment{Kind: kindOf(hint), Type: artifactType, Digest: d, Subject: subject.Digest})
	}
	return attached, err
}

// kindOf reads an artifact type, or the suffix of cosign's tag.
func kindOf(hint string) string {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(hint, part) })
	}
	switch {
	case has("sbom", "spdx", "cyclonedx"):
		return "sbom"
	case has(".att", "in-toto", "dsse"):
		return "attestation"
	case has(".sig", "signature"):
		return "signature"
	default:
		return "other"
	}
}
