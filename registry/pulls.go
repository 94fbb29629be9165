package registry

import "context"

// Pull is a client's request for something under an upstream's name.
type Pull struct {
	Kind PullKind

	// Stored means that the store had it when the client asked.
	Stored bool
}

// PullKind says what a [Pull] is for.
type PullKind string

// A chart is one that is asked of a classic repository. From a registry it is a manifest and blobs.
const (
	PullManifest PullKind = "manifest"
	PullBlob     PullKind = "blob"
	PullChart    PullKind = "chart"
)

func (h *handler) pulled(at location, kind PullKind, stored bool) {
	if h.Pulled != nil && at.mirrored {
		h.Pulled(Pull{kind, stored})
	}
}

// pullingManifest must come before the upstream is asked, which stores what it finds.
func (h *handler) pullingManifest(ctx context.Context, at location, reference string) {
	if h.Pulled == nil || !at.mirrored {
		return
	}
	_, err := h.store.Catalog.Resolve(ctx, at.repo, reference)
	h.pulled(at, PullManifest, err == nil)
}
