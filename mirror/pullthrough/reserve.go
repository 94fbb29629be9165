package pullthrough

import (
	"context"
	"errors"
	"io"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/relay"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// Clients choose what is pulled through, so they could fill the disk. Each write here first
// claims its room above the reserve. What has none is served without being stored, and nothing
// is deleted for it: a site may rely on what it once pulled.

// metadataSize is more than the folders, links and record of one manifest take on a disk.
const metadataSize = 128 << 10

// unstoredCharts bounds those whose dependencies clients may still fetch.
const unstoredCharts = 256

// claim returns an error that is [store.ErrReserve] if content of a size has no room.
func (p *Cache) claim(size int64) (release func(), err error) {
	if p.IgnoreReserve || p.store.Bucket != nil {
		return func() {}, nil
	}
	claim, err := p.store.Disk.Claim(p.cfg.DiskReserve, size+metadataSize)
	return claim.Release, err
}

func noRoom(err error) bool {
	return errors.Is(err, store.ErrReserve) || errors.Is(err, store.ErrFull)
}

func (p *Cache) reserve() config.Reserve {
	if p.IgnoreReserve {
		return config.NoReserve()
	}
	return p.cfg.DiskReserve
}

// roomFor returns what it takes to store a manifest with those of its own blobs that are missing.
func (p *Cache) roomFor(ctx context.Context, m *store.Manifest) int64 {
	var missing int64
	for _, blob := range m.Blobs() {
		if _, err := p.store.Blobs.Check(ctx, store.AnyRepo, blob); err != nil && !store.Foreign(blob) {
			missing += max(0, blob.Size)
		}
	}
	return int64(len(m.Raw)) + missing
}

// unstoredTag returns what a tag was served as within tagTTL, if there is still no room to store that.
func (p *Cache) unstoredTag(ctx context.Context, tag reference) (digest.Digest, bool) {
	found, _, _ := p.unstoredTags.Peek(tag)
	m, ok := p.store.Unstored.Manifest(tag.repo, found)
	if !ok {
		return "", false
	}
	if _, ok := p.store.Unstored.Blob(tag.repo, m.ChartArchive().Digest); m.IsChart() && !ok {
		return "", false
	}
	release, err := p.claim(p.roomFor(ctx, m))
	release()
	return found, err != nil
}

// stream passes a blob from the upstream to one client.
func (p *Cache) stream(ctx context.Context, g permission, blob ocispec.Descriptor) (io.ReadSeekCloser, error) {
	response, err := g.remote.Blob(ctx, upstream.BlobRequest{Digest: blob.Digest, Size: blob.Size, Streamed: true})
	if err != nil {
		return nil, err
	}
	body := response.Body
	if response.Size >= 0 {
		blob.Size = response.Size
	} else if blob.Size < 0 {
		blob.Size, err = g.remote.BlobSize(ctx, blob.Digest)
	}
	if err == nil && blob.Size == 0 { // no read would come to its end
		err = store.CopyVerified(io.Discard, blob, body)
	}
	if err != nil {
		return nil, errors.Join(err, body.Close())
	}
	p.store.Unstored.Note()
	return relay.NewStream(body, blob), nil
}

func (p *Cache) serveUnstored(ctx context.Context, c *mirror.Chart) (digest.Digest, error) {
	chart, err := p.upstreams.ServeUnstored(ctx, c)
	if err != nil {
		return "", err
	}
	p.unstoredCharts.Add(store.Ref{Repo: chart.Repo, Digest: chart.Manifest}, chart)
	return chart.Manifest, nil
}
