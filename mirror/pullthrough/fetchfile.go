package pullthrough

import (
	"context"
	"errors"
	"io"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/relay"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// smallFile is the size up to which a client waits until a file is stored. That is
// hardly longer, and gets it the file's validators, or a failure in words.
const smallFile = 64 << 10

// fetchNewFile gets a file that the store cannot serve, and passes it on to r.
func (p *Cache) fetchNewFile(ctx context.Context, req mirror.FileRequest, r *relay.Blob) error {
	if stored, err := p.store.Catalog.File(ctx, req.Name); err == nil && p.intact(ctx, stored) {
		return nil // another client's fetch has just ended
	}
	if err := p.checkNoChart(ctx, req.Name); err != nil {
		return err
	}
	if req.Pin != "" {
		r = nil // no byte of it is served unchecked
	}
	err := p.fetchFile(ctx, req, r)
	if errors.Is(err, upstream.ErrNotFound) {
		p.fetches.Put(reference{repo: req.Name.Served()}, "", err)
	}
	return err
}

// fetchFile stores a file, unless the stored one is up to date. r may be nil.
func (p *Cache) fetchFile(ctx context.Context, req mirror.FileRequest, r *relay.Blob) error {
	s := p.fileSession(req.Name)
	defer s.Close(ctx)
	follower := &follower{cache: p, relay: r, plainFile: true}
	defer follower.release()
	req.Follower = follower
	file, err := s.FetchFile(ctx, req)
	if err == nil {
		err = p.commitFile(ctx, s, file)
	}
	if err == nil || !follower.relayed || ctx.Err() != nil {
		return err
	}
	if noRoom(err) { // its size was not known, and its clients' next try must not end the same way
		p.unstoredTags.Put(reference{repo: req.Name.Served()}, "", nil)
	}
	p.log.Error("a file was not kept", "file", req.Name, "error", err) // clients are only cut off
	return err
}

func (p *Cache) commitFile(ctx context.Context, s *mirror.Session, file *mirror.File) error {
	stored, err := p.store.Catalog.File(ctx, file.Name)
	if err == nil && stored.Origin != store.PulledThrough {
		if stored.Digest != file.Digest {
			return errors.New("a sync or an import has stored other content for it meanwhile; ask again")
		}
		file.Name = stored.Name // with its scheme and escapes, so that its manifest stays
	}
	if err := s.CommitFile(ctx, file); err != nil {
		return err
	}
	stored, err = p.store.Catalog.File(ctx, file.Name)
	if err == nil && file.New {
		p.checks.Put(tagOf(stored), stored.Manifest, nil)
	}
	return err
}

// streamFile passes a file from the upstream to one client.
func (p *Cache) streamFile(ctx context.Context, name naming.File) (io.ReadCloser, error) {
	s := p.fileSession(name)
	defer s.Close(ctx)
	body, size, err := s.StreamFile(ctx, name)
	if err != nil {
		return nil, err
	}
	p.store.Unstored.Note()
	if size < 0 {
		return body, nil
	}
	return relay.NewStream(body, ocispec.Descriptor{Size: size}), nil
}
