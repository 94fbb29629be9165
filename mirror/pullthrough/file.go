package pullthrough

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/relay"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/registry/store"
)

var (
	errFileHeld     = noFile("a sync is in charge of it, but has not stored it: run atoll sync, which says why")
	errFileNotFound = noFile("its upstream does not have it: check its spelling, in which capitals count")
)

func noFile(remedy string) error { return problem.Of(store.ErrNotFound).Fix("%s", remedy) }

// File opens a plain file as it arrives, or returns nil once the store has the answer. All who ask
// for it meanwhile share the one download, if the disk has room for that.
func (p *Cache) File(ctx context.Context, name naming.File) (io.ReadCloser, error) {
	stored, err := p.store.Catalog.File(ctx, name)
	if err != nil && !store.Lost(err) {
		return nil, err
	}
	pin, held := p.heldFile(name)
	switch {
	case stored == nil:
	case stored.Origin != store.PulledThrough: // only a sync or an import changes it, but any client may mend it
		if p.intact(ctx, stored) {
			return nil, nil
		}
		pin = stored.Digest
	case pin != "" && pin != stored.Digest:
		return nil, registry.ErrUnpinned
	case p.intact(ctx, stored):
		if !held {
			p.refreshFile(ctx, stored)
		}
		return nil, nil
	}
	if held && pin == "" { // the sync's URL may have a query, and so other content
		return nil, errFileHeld
	}
	if err := p.permitFile(name); err != nil {
		return nil, err
	}
	content, err := p.openFile(ctx, mirror.FileRequest{Name: name, Pin: pin})
	absent := errors.Is(err, upstream.ErrNotFound)
	switch {
	case p.withholdsLogin(name) && (absent || errors.Is(err, upstream.ErrDenied)): // GitHub says 404 of what is private
		return nil, errFileNeedsLogin
	case absent:
		return nil, errFileNotFound
	case errors.Is(err, store.ErrNotFound):
		return nil, err // with its remedy
	default:
		return content, forClient(err)
	}
}

// heldFile is [Held] for a plain file.
func (p *Cache) heldFile(name naming.File) (pin digest.Digest, held bool) {
	entry, listed := p.cfg.FileAt(name)
	pin, held = p.held(name.Stored(), name.Tag())
	return cmp.Or(entry.Digest, pin), listed || held
}

func (p *Cache) intact(ctx context.Context, file *store.StoredFile) bool {
	_, err := p.store.Blobs.Check(ctx, file.Name.Stored(), file.Blob())
	return !store.Lost(err)
}

// refreshFile asks the upstream whether a stored file has changed, if that is due.
// Clients get the stored one until all of another has come.
func (p *Cache) refreshFile(ctx context.Context, file *store.StoredFile) {
	if p.permitFile(file.Name) != nil {
		return
	}
	_, _ = p.checks.Get(ctx, tagOf(file), tagTimeout, func(ctx context.Context) (digest.Digest, error) {
		err := p.fetchFile(ctx, mirror.FileRequest{Name: file.Name}, nil)
		if errors.Is(err, upstream.ErrNotFound) {
			return file.Manifest, nil // what was once served stays served
		}
		if err != nil && ctx.Err() == nil {
			p.log.Warn("serving a stored file unchecked", "file", file.Name, "error", err)
		}
		return file.Manifest, err
	})
}

func tagOf(file *store.StoredFile) storedTag {
	return tagAt(file.Name.Stored(), file.Name.Tag(), file.Manifest)
}

// openFile returns nil if the file was stored before any of it was passed on.
func (p *Cache) openFile(ctx context.Context, req mirror.FileRequest) (io.ReadCloser, error) {
	asked := reference{repo: req.Name.Served()}
	if _, _, err := p.fetches.Peek(asked); err != nil {
		return nil, err // it was not found a moment ago
	}
	if _, outgrewRoom, _ := p.unstoredTags.Peek(asked); outgrewRoom && req.Pin == "" {
		return p.streamFile(ctx, req.Name)
	}
	key := store.Ref{Repo: "/" + req.Name.Key(), Digest: req.Pin} // no repository begins with a slash
	download := p.share(ctx, key, func(ctx context.Context, r *relay.Blob) error {
		return p.fetchNewFile(ctx, req, r)
	})
	content, err := download.Follow(ctx)
	switch {
	case errors.Is(err, relay.ErrNothingRelayed):
		return nil, nil
	case noRoom(err) && req.Pin == "":
		return p.streamFile(ctx, req.Name)
	}
	return content, err
}
