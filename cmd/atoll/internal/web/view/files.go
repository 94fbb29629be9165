package view

import (
	"cmp"
	"context"
	"slices"
	"strings"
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
	Signed

	NeededBy Some[sync.Reason] `json:"neededBy"`
	Commands []Command         `json:"commands"`
}

// Files lists the plain files by their paths. It searches URLs, at the upstream and at Atoll, and digests.
func (v *Views) Files(ctx context.Context, client Client, q Query) (page Page[File], err error) {
	all, err := v.store.Catalog.Files(ctx)
	if err != nil {
		return page, err
	}
	all = auth.Pullable(auth.RightsOf(ctx), all, func(f *store.StoredFile) string { return f.Name.Stored() })
	search := parsePasted(q.text)
	found := filter(all, func(f *store.StoredFile) bool {
		isItsURL := func(word string) bool { return strings.HasSuffix(word, "/"+f.Name.Key()) }
		return q.matches(f.Name.String(), f.Name.Key()) || search.hasDigest(f.Digest) || slices.ContainsFunc(search.words, isItsURL)
	})
	page = pageOf(q, found, func(f *store.StoredFile) File {
		signed, failure := v.signed(ctx, f.Name.Stored(), f.Name.Tag(), f.Manifest)
		err = cmp.Or(err, failure)
		return File{
			URL:      f.Name.String(),
			Path:     f.Name.Served(),
			Size:     f.Size,
			Digest:   f.Digest,
			Origin:   f.Origin,
			Stored:   f.Modified,
			Signed:   signed,
			NeededBy: v.shown(ctx, v.inspector.FileReasons(f.Name, v.lastSync())),
			Commands: client.fileCommands(f.Name, v.needsLogin(f.Name.Stored())),
		}
	})
	return page, err
}
