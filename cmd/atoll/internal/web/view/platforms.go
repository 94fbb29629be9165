package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync"
)

// Platform is one manifest of an image. It is skipped if the config's platforms leave its layers out.
type Platform struct {
	Platform string        `json:"platform"` // "" for an artifact that has none
	Digest   digest.Digest `json:"digest"`
	Size     int64         `json:"size"`
	State    sync.Presence `json:"state"`
}

// Incomplete reports whether a part of the image is missing.
func (i *Image) Incomplete() bool {
	return slices.ContainsFunc(i.Platforms, func(p Platform) bool { return p.State == sync.Missing })
}

// readParts fills in an image's platforms, size and attachments.
func (v *Views) readParts(ctx context.Context, image *Image) error {
	edge := graph.Edge{Repo: image.Name, Digest: image.Digest}
	if err := v.uncache(ctx, &graph.Root{Edge: edge}); err != nil {
		return err
	}
	root := &graph.Root{Edge: edge}
	filter := graph.Filter{Platforms: v.cfg.Platforms, Only: []graph.Kind{graph.Child}}
	g, err := graph.Walk(ctx, graph.Stored(v.store), []*graph.Root{root}, filter)
	if err := cmp.Or(err, g.Check(ctx, graph.Served(v.store))); err != nil {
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
