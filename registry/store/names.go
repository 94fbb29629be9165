package store

import (
	"cmp"
	"context"
	"path"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/internal/feed"
)

// nameWriter makes, moves and removes tags and revisions, each once its line is in the audit log.
type nameWriter struct {
	files     *files
	manifests *Manifests
	tags      *Tags
	catalog   *Catalog
	imports   *Imports
	leases    *leases
	caches    *caches
	audit     *audit.Log

	editing keyedMutex[Ref] // one manifest's record and revision
	tagging keyedMutex[tagKey]
}

// change is what a tag is to lead to in place of what, or with no tag, a manifest that comes or goes.
type change struct {
	repo, tag string
	from, to  digest.Digest // "" for nothing
	origin    Origin        // of what comes
}

// changeTag is the one place where a tag is made, moved or removed. The caller holds its lock.
func (w *nameWriter) changeTag(ctx context.Context, c change) error {
	return w.record(ctx, c, func() error {
		defer w.caches.changed(feed.Change{Kind: changedTag, Repo: c.repo, Name: c.tag})
		if c.to == "" {
			return w.files.remove(ctx, path.Join(tagsPath(c.repo), c.tag))
		}
		// Of distribution's two links, the one that counts comes first, so that the
		// other never lists a target that the tag did not reach.
		for _, file := range []string{currentPath(c.repo, c.tag), linkPath(tagIndexPath(c.repo, c.tag), c.to)} {
			if err := w.files.write(ctx, file, []byte(c.to)); err != nil {
				return err
			}
		}
		w.files.disk.noteRoom()
		return nil
	})
}

// changeRevision lets a repository serve a manifest, or stops that. It gets a line only if it
// stands alone: else that of a tag, or of what it is a part of, tells of it. The caller holds its lock.
func (w *nameWriter) changeRevision(ctx context.Context, c change, alone bool) error {
	d := cmp.Or(c.to, c.from)
	link := linkPath(revisionsPath(c.repo), d)
	write := func() error {
		if c.to == "" {
			return w.files.remove(ctx, path.Dir(link))
		}
		return w.files.write(ctx, link, []byte(d))
	}
	if alone {
		return w.record(ctx, c, write)
	}
	if err := w.audit.SettlePending(ctx, c.repo, d); err != nil {
		return err
	}
	return write()
}
