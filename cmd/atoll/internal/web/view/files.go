package view

import (
	"context"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

// File is a plain file.
type File struct {
	URL    string        `json:"url"`
	Path   string        `json:"path"` // at Atoll
	Size   int64         `json:"size"`
	Digest digest.Digest `json:"digest"`
	Origin store.Origin  `json:"origin"`
	Stored time.Time     `json:"storedAt"`

	NeededBy Some[sync.Reason] `json:"neededBy"`
	Commands []Command         `json:"commands"`
}

// Files lists the plain files by their paths. It searches URLs, and digests where one is asked for.
func (v *Views) Files(ctx context.Context, client Client, q Query) (Page[File], error) {
	all, err := v.store.Catalog.Files(ctx)
	if err != nil {
		return Page[File]{}, err
	}
	all = auth.Pullable(auth.RightsOf(ctx), all, func(f *store.StoredFile) string { return f.Name.Stored() })
	found := filter(all, func(f *store.StoredFile) bool {
		return q.matches(f.Name.String(), f.Name.Key()) || q.byDigest() && q.matches(f.Name.String(), f.Digest.String())
	})
	last := v.service.Scheduler.State().Last
	return pageOf(q, found, func(f *store.StoredFile) File {
		return File{
			URL: f.Name.String(), Path: f.Name.Served(), Size: f.Size, Digest: f.Digest, Origin: f.Origin, Stored: f.Modified,
			NeededBy: v.shown(ctx, v.inspector.FileReasons(f.Name, last)), Commands: client.fileCommands(f.Name, !v.anonymous.MayPull(f.Name.Stored())),
		}
	}), nil
}
