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
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

const (
	shownAttachments = 50
)

// Platform is one manifest of an image. It is skipped if the config's platforms leave its layers out.
type Platform struct {
	Platform string        `json:"platform"` // "" for an artifact that has none
	Digest   digest.Digest `json:"digest"`
	Size     int64         `json:"size"`
	State    sync.Presence `json:"state"`
}

// Attachment is a stored signature or the like.
type Attachment struct {
	Kind    string        `json:"kind"` // signature, attestation, sbom or other
	Type    string        `json:"artifactType"`
	Digest  digest.Digest `json:"digest"`
	Subject digest.Digest `json:"subject"`
}

// readParts fills in an image's platforms, size and attachments.
func (v *Views) readParts(ctx context.Context, image *Image) error {
	root := &graph.Root{Edge: graph.Edge{Repo: image.Name, Digest: image.Digest}}
	filter := graph.Filter{Platforms: v.cfg.Platforms, Only: []graph.Kind{graph.Child}}
	g, err := graph.Walk(ctx, graph.Stored(v.store), []*graph.Root{root}, filter)
	if err = cmp.Or(err, g.Check(ctx, graph.Served(v.store))); err != nil {
		return err
	}
	image.Platforms = []Platform{}
	var attached []Attachment
	sizes := map[digest.Digest]int64{}
	for _, part := range root.To.Parts() {
		for _, blob := range part.Blobs {
			if blob.Err == nil {
				sizes[blob.Digest] = blob.Size
			}
		}
		if subject := part.Attests(); subject != "" {
			attached = append(attached, Attachment{Kind: "attestation", Type: "BuildKit", Digest: part.Digest, Subject: subject})
			continue
		}
		if !part.Index {
			image.Platforms = append(image.Platforms, platformOf(ctx, part))
		}
		more, err := v.attachedTo(ctx, part.Node)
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

func platformOf(ctx context.Context, part graph.Part) Platform {
	if !part.ForPlatform() {
		part.Platform = part.ReadPlatform(ctx) // a lone manifest tells it only in its config
	}
	p := Platform{Platform: part.PlatformName(), Digest: part.Digest, State: sync.Present}
	for _, blob := range part.Blobs {
		if blob.Err == nil {
			p.Size += blob.Size
		}
	}
	switch {
	case part.Complete():
	case part.Skipped():
		p.State = sync.Skipped
	default:
		p.State = sync.Missing
	}
	return p
}

func (v *Views) attachedTo(ctx context.Context, subject *graph.Node) (attached []Attachment, err error) {
	referrers, err := subject.Source.Referrers(ctx, subject.Digest)
	tags := map[digest.Digest]string{}
	for _, found := range referrers {
		tags[found.Digest] = cmp.Or(append(found.Tags, store.Tag{})[0].Name, tags[found.Digest])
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
