package store

import (
	"context"
	"time"

	"github.com/opencontainers/go-digest"
)

// Retention goes by the times of links, which a folder and a bucket both keep. A copy that
// does not preserve them makes content look newer, so it is kept longer.

// renew writes the link of a manifest again, if it is served, so that [Maintenance.ServedAt] is now.
// The caller holds the lock of the manifest or of a tag that leads to it, either of which a removal waits for.
func (w *nameWriter) renew(ctx context.Context, ref Ref) error {
	if err := w.manifests.Served(ctx, ref); err != nil {
		return ignoreNotFound(err)
	}
	return w.files.write(ctx, linkPath(revisionsPath(ref.Repo), ref.Digest), []byte(ref.Digest))
}

// ServedAt returns when a manifest was stored, last pushed or imported by its digest, or last left by a tag.
func (m *Maintenance) ServedAt(ctx context.Context, repo string, d digest.Digest) (time.Time, error) {
	return m.writtenAt(ctx, linkPath(revisionsPath(repo), d))
}

// TaggedAt returns when a tag was made or last moved.
func (m *Maintenance) TaggedAt(ctx context.Context, repo, tag string) (time.Time, error) {
	return m.writtenAt(ctx, currentPath(repo, tag))
}

// TimesSince returns when the store got its format. Release 0.1.0 and the stock registry did not
// note when a tag left a manifest, so any may have done so as late as this.
//
// That is the time of atoll/format.json. After a copy that did not preserve times, touch that file.
func (m *Maintenance) TimesSince(ctx context.Context) (time.Time, error) {
	return m.writtenAt(ctx, formatPath)
}

// writtenAt takes a file that has just gone for one that has just changed.
func (m *Maintenance) writtenAt(ctx context.Context, file string) (time.Time, error) {
	info, err := m.store.files.stat(ctx, file)
	if err != nil {
		return time.Now(), ignoreNotFound(err)
	}
	return info.ModTime(), nil
}
