package view

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

const (
	shownAttachments = 50
	maxImageConfig   = 1 << 20
)

// Platform is one manifest of an image. It is skipped if the config's platforms leave its layers out.
type Platform struct {
	Platform string        `json:"platform"` // "" for an artifact that has none
	Digest   digest.Digest `json:"digest"`
	Size     int64         `json:"size"`
	State    sync.Presence `json:"state"`
}

// Attachment is a stored signature or the like. Atoll does not verify it.
type Attachment struct {
	Kind    string        `json:"kind"` // signature, attestation, sbom or other
	Type    string        `json:"artifactType"`
	Digest  digest.Digest `json:"digest"`
	Subject digest.Digest `json:"subject"`
}

// readParts fills in an image's platforms, size and attachments.
func (v *Views) readParts(ctx context.Context, image *Image, top *store.Manifest) error {
	pieces, err := v.mirror.Pieces(ctx, image.Name, top)
	if err != nil {
		return err
	}
	image.Platforms = []Platform{}
	var attached []Attachment
	sizes := map[digest.Digest]int64{}
	for _, piece := range pieces {
		for _, blob := range piece.Blobs {
			sizes[blob.Digest] = blob.Size
		}
		if subject := attestedBy(top, piece.Digest); subject != "" {
			attached = append(attached, Attachment{Kind: "attestation", Type: "BuildKit", Digest: piece.Digest, Subject: subject})
			continue
		}
		if piece.Manifest == nil || !piece.Manifest.IsIndex() {
			image.Platforms = append(image.Platforms, v.platformOf(ctx, image.Name, piece))
		}
		more, err := v.attachedTo(ctx, image.Name, piece.Digest)
		if err != nil {
			return err
		}
		attached = append(more, attached...) // the top's come last, and matter most
	}
	for _, size := range sizes {
		image.Size += size
	}
	image.Attached = someOf(attached, shownAttachments)
	return nil
}

// attestedBy returns the image that a child of an index is BuildKit's attestation of, if it is one.
func attestedBy(index *store.Manifest, child digest.Digest) digest.Digest {
	for _, desc := range index.Children {
		if desc.Digest == child && desc.Annotations["vnd.docker.reference.type"] == "attestation-manifest" {
			return digest.Digest(desc.Annotations["vnd.docker.reference.digest"])
		}
	}
	return ""
}

func (v *Views) platformOf(ctx context.Context, repo string, piece mirror.Piece) Platform {
	p := Platform{Platform: piece.Platform, Digest: piece.Digest, State: sync.Present}
	for _, blob := range piece.Blobs {
		p.Size += blob.Size
	}
	if lacking := piece.Manifest == nil || len(piece.Lacks) > 0; lacking && piece.Skipped {
		p.State = sync.Skipped
	} else if lacking {
		p.State = sync.Missing
	}
	// A lone manifest tells its platform only in its config.
	if p.Platform == "" && piece.Manifest != nil {
		var config ocispec.Platform
		if content, err := v.store.ReadBlob(ctx, repo, piece.Manifest.Config.Digest, maxImageConfig); err == nil && json.Unmarshal(content, &config) == nil {
			p.Platform = path.Join(config.OS, config.Architecture, config.Variant)
		}
	}
	return p
}

func (v *Views) attachedTo(ctx context.Context, repo string, subject digest.Digest) (attached []Attachment, err error) {
	found, err := v.mirror.Attached(ctx, repo, subject)
	for _, d := range slices.Sorted(maps.Keys(found)) {
		m, err := v.store.Manifest(ctx, repo, d)
		if err != nil || m.IsIndex() && m.Subject == nil {
			continue // the index of a fallback tag only lists the referrers again
		}
		artifactType := m.Descriptor().ArtifactType
		if m.Subject == nil && len(m.Layers) > 0 {
			artifactType = m.Layers[0].MediaType // cosign's tags hold what looks like an image
		}
		hint := cmp.Or(path.Ext(strings.Join(found[d], "")), artifactType)
		attached = append(attached, Attachment{Kind: kindOf(hint), Type: artifactType, Digest: d, Subject: subject})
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
