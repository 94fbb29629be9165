package store

import (
	"cmp"
	"context"
	"path"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/audit"
	"github.com/atoll/atoll/registry/internal/bucket"
)

// actions are for a context that names none.
var actions = map[Origin]audit.Action{PulledThrough: audit.PullThrough, Synced: audit.Sync, Imported: audit.Import, Pushed: audit.Push}

// record calls write once c has its line.
func (w *nameWriter) record(ctx context.Context, c change, write func() error) error {
	w.files.reclaim() // a new name may come with no content
	line := audit.Line{Cause: audit.CauseOf(ctx), Repo: c.repo, Tag: c.tag, Old: c.from, New: c.to}
	line.Actor.Kind = cmp.Or(line.Actor.Kind, audit.Program)
	if c.to == "" {
		line.Action = cmp.Or(line.Action, audit.Delete)
	}
	line.Action = cmp.Or(line.Action, actions[c.origin], audit.Push)
	if c.tag == "" || naming.FileTag(c.tag) {
		oldURL, oldContent := w.plainFile(ctx, Ref{c.repo, c.from})
		newURL, newContent := w.plainFile(ctx, Ref{c.repo, c.to})
		line.File = audit.File{URL: cmp.Or(newURL, oldURL), Old: oldContent, New: newContent}
	}
	return w.audit.Record(ctx, line, func() error {
		err := write()
		if bucket.Unanswered(err) {
			return audit.LateError{Err: err}
		}
		return err
	})
}

// plainFile returns as much as is left to know of the file that a manifest holds, if it holds one.
func (w *nameWriter) plainFile(ctx context.Context, ref Ref) (url string, content digest.Digest) {
	if ref.Digest == "" {
		return "", ""
	}
	record, _ := w.manifests.Record(ctx, ref.Repo, ref.Digest) // with none, the line has the repository and the tag
	if record.File == nil {
		return "", ""
	}
	m, err := w.manifests.Unnamed(ctx, ref.Digest)
	if err != nil || m.FileIn(ref.Repo) == nil {
		return record.File.URL, ""
	}
	return record.File.URL, m.Layers[0].Digest
}

// resolveLine is the log's [audit.Resolver]. It asks past the caches.
func (w *nameWriter) resolveLine(ctx context.Context, line audit.Line) (d digest.Digest, err error) {
	if line.Tag != "" {
		d, err = w.tags.read(ctx, line.Repo, line.Tag)
	} else {
		d = cmp.Or(line.New, line.Old)
		err = w.manifests.Served(ctx, Ref{line.Repo, d})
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
