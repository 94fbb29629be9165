package store

import (
	"cmp"
	"context"
	"os"
	"path"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/internal/bucket"
	"github.com/atoll/atoll/registry/internal/feed"
)

// startAudit leaves it to the first change on another user's folder, where a command is yet to be refused.
func (s *Store) startAudit(ctx context.Context, cfg *config.Config) {
	s.Audit.SetMaxSize(cfg.Audit.MaxSize)
	if s.Bucket == nil {
		s.Audit.KeepReserve()
	}
	if s.Bucket.follows() || s.Bucket == nil && CheckOwner(cfg.Data, os.Geteuid()) != nil {
		return
	}
	s.files.driver.Prune(ctx, auditPath)
	s.Audit.Start(ctx)
}

// change is what a tag is to lead to in place of what, or with no tag, a manifest that comes or goes.
type change struct {
	repo, tag string
	from, to  digest.Digest // "" for nothing
	origin    Origin        // of what comes
}

// changeTag is the one place where a tag is made, moved or removed. The caller holds its lock.
func (s *Store) changeTag(ctx context.Context, c change) error {
	return s.record(ctx, c, func() error {
		defer s.changed(feed.Change{Kind: changedTag, Repo: c.repo, Name: c.tag})
		if c.to == "" {
			return s.files.remove(ctx, path.Join(tagsPath(c.repo), c.tag))
		}
		// Of distribution's two links, the one that counts comes first, so that the
		// other never lists a target that the tag did not reach.
		for _, file := range []string{currentPath(c.repo, c.tag), linkPath(tagIndexPath(c.repo, c.tag), c.to)} {
			if err := s.files.write(ctx, file, []byte(c.to)); err != nil {
				return err
			}
		}
		s.Disk.noteRoom()
		return nil
	})
}

// changeRevision lets a repository serve a manifest, or stops that. It gets a line only if it
// stands alone: else that of a tag, or of what it is a part of, tells of it. The caller holds its lock.
func (s *Store) changeRevision(ctx context.Context, c change, alone bool) error {
	d := cmp.Or(c.to, c.from)
	link := linkPath(revisionsPath(c.repo), d)
	write := func() error {
		if c.to == "" {
			return s.files.remove(ctx, path.Dir(link))
		}
		return s.files.write(ctx, link, []byte(d))
	}
	if alone {
		return s.record(ctx, c, write)
	}
	if err := s.Audit.Forestall(ctx, c.repo, d); err != nil {
		return err
	}
	return write()
}

// actions are for a context that names none.
var actions = map[Origin]audit.Action{PulledThrough: audit.PullThrough, Synced: audit.Sync, Imported: audit.Import, Pushed: audit.Push}

// record calls write once c has its line.
func (s *Store) record(ctx context.Context, c change, write func() error) error {
	line := audit.Line{Cause: audit.CauseOf(ctx), Repo: c.repo, Tag: c.tag, Old: c.from, New: c.to}
	line.Actor.Kind = cmp.Or(line.Actor.Kind, audit.Program)
	if c.to == "" {
		line.Action = cmp.Or(line.Action, audit.Delete)
	}
	line.Action = cmp.Or(line.Action, actions[c.origin], audit.Push)
	if c.tag == "" || naming.FileTag(c.tag) {
		oldURL, oldContent := s.plainFile(ctx, Ref{c.repo, c.from})
		newURL, newContent := s.plainFile(ctx, Ref{c.repo, c.to})
		line.File = audit.File{URL: cmp.Or(newURL, oldURL), Old: oldContent, New: newContent}
	}
	return s.Audit.Record(ctx, line, func() error {
		err := write()
		if bucket.Unanswered(err) {
			return audit.LateError{Err: err}
		}
		return err
	})
}

// plainFile returns as much as is left to know of the file that a manifest holds, if it holds one.
func (s *Store) plainFile(ctx context.Context, ref Ref) (url string, content digest.Digest) {
	if ref.Digest == "" {
		return "", ""
	}
	record, _ := s.Manifests.Record(ctx, ref.Repo, ref.Digest) // with none, the line has the repository and the tag
	if record.File == nil {
		return "", ""
	}
	m, err := s.Manifests.Unnamed(ctx, ref.Digest)
	if err != nil || m.FileIn(ref.Repo) == nil {
		return record.File.URL, ""
	}
	return record.File.URL, m.Layers[0].Digest
}

// resolveLine is the log's [audit.Resolver]. It asks past the caches.
func (s *Store) resolveLine(ctx context.Context, line audit.Line) (d digest.Digest, err error) {
	if line.Tag != "" {
		d, err = s.Tags.read(ctx, line.Repo, line.Tag)
	} else {
		d = cmp.Or(line.New, line.Old)
		err = s.Manifests.Served(ctx, Ref{line.Repo, d})
	}
	if err != nil {
		return "", ignoreNotFound(err)
	}
	return d, nil
}

// auditFolder is the log's [audit.Folder].
type auditFolder struct{ files *files }

func (f auditFolder) Read(ctx context.Context, name string) ([]byte, error) {
	return f.files.read(ctx, path.Join(auditPath, name))
}

func (f auditFolder) Write(ctx context.Context, name string, content []byte) error {
	return f.files.write(ctx, path.Join(auditPath, name), content)
}

func (f auditFolder) Remove(ctx context.Context, name string) error {
	return f.files.remove(ctx, path.Join(auditPath, name))
}

func (f auditFolder) List(ctx context.Context) ([]string, error) { return f.files.list(ctx, auditPath) }
