package airgap

import (
	"context"
	"io"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
)

// Offline returns the upstream of an offline Atoll. It fetches nothing, and calls missed for each name that s cannot
// serve.
func Offline(s *store.Store, missed func(Miss)) registry.Upstream {
	return missRecorder{store: s, missed: missed}
}

// missRecorder is asked for every name of an upstream before the store is, and notes those that the store lacks.
type missRecorder struct {
	registry.NoUpstream
	store  *store.Store
	missed func(Miss)
}

func (l missRecorder) Manifest(ctx context.Context, repo, reference string) (digest.Digest, error) {
	// Clients probe for signatures that may not exist. Those that do come with their image.
	if !naming.AttachmentTag(reference) {
		l.note(ctx, inventory.ManifestMiss(repo, reference))
	}
	return l.NoUpstream.Manifest(ctx, repo, reference)
}

func (l missRecorder) Tags(ctx context.Context, repo string) ([]string, error) {
	l.note(ctx, inventory.Miss{Kind: inventory.Tags, Name: repo})
	return l.NoUpstream.Tags(ctx, repo)
}

func (l missRecorder) Charts(ctx context.Context, folder string) (registry.Listing, error) {
	l.note(ctx, inventory.Miss{Kind: inventory.Index, Name: folder})
	return l.NoUpstream.Charts(ctx, folder)
}

func (l missRecorder) File(ctx context.Context, name naming.File) (io.ReadCloser, error) {
	l.note(ctx, inventory.FileMiss(name))
	return l.NoUpstream.File(ctx, name)
}

func (l missRecorder) note(ctx context.Context, miss inventory.Miss) {
	met, err := isServed(ctx, l.store, miss)
	if !met && err == nil && miss.Valid() {
		l.missed(Miss{Miss: miss})
	}
}
