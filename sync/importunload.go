package sync

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/bundle"
)

const (
	// parallelParcels bounds the manifest trees that are in memory at once.
	parallelParcels = 4

	// shownMissing is how many digests a failure spells out.
	shownMissing = 5
)

// unloading names a file's content, once all its bytes are verified and stored.
type unloading struct {
	*importJob
	partial map[store.Ref]bool // has every manifest of a bundle

	// These are under the collector's lock. lost holds the subject of each failure, by
	// its digest and by REPOSITORY:TAG.
	waiting []*parcel
	lost    map[string]string
}

// unload goes in the order of need: signatures, images, dependencies, and the charts that need those.
func (j *importJob) unload(ctx context.Context, parcels []*parcel) {
	u := &unloading{importJob: j, partial: map[store.Ref]bool{}, lost: map[string]string{}}
	if j.record != nil {
		for _, m := range j.record.Manifests {
			u.partial[store.Ref{Repo: m.Repo, Digest: m.Digest}] = m.Partial
		}
		fewAtOnce(ctx, j.record.Assumes, func(a bundle.Assumed) { u.checkAssumed(ctx, a) })
	}
	var first, last []*parcel
	for _, p := range parcels {
		if slices.ContainsFunc(p.Tags, func(tag bundle.Tag) bool { return !naming.AttachmentTag(tag.Name) }) {
			last = append(last, p)
		} else {
			first = append(first, p)
		}
	}
	for _, group := range [][]*parcel{first, last} {
		fewAtOnce(ctx, group, func(p *parcel) {
			if err := u.take(ctx, p); err != nil {
				u.lose(p, err)
			}
		})
	}
	u.unloadCharts(ctx)
}

func fewAtOnce[T any](ctx context.Context, items []T, do func(T)) {
	inParallel(parallelParcels, items, func(_ int, item T) {
		if ctx.Err() == nil {
			do(item)
		}
	})
}

// checkAssumed makes sure of something that a delta left out.
func (u *unloading) checkAssumed(ctx context.Context, a bundle.Assumed) {
	p := &parcel{Manifest: bundle.Manifest{Repo: a.Repo, Digest: a.Digest}}
	delivery, err := u.mirror.Delivered(ctx, a.Digest, func(d digest.Digest) (listed, partial bool) {
		record, err := u.store.Record(ctx, a.Repo, d)
		return err == nil && record.Origin == store.Imported, record.Partial
	}, u.sink.hold)
	if err == nil {
		p.delivery = delivery
		_, err = u.store.Manifest(ctx, a.Repo, a.Digest)
	}
	if a.Tag != "" {
		if p.Tags = []bundle.Tag{{Name: a.Tag}}; err == nil {
			_, err = u.store.Resolve(ctx, a.Repo, a.Tag)
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		err = errors.New("the bundle counts on it being here, and it is not" + baseRemedy)
	} else if err == nil {
		err = u.checkMissing(delivery)
	}
	if err != nil {
		u.lose(p, err)
	}
}

const baseRemedy = "; import the earlier bundle first, or export again for a new inventory"

func (u *unloading) checkMissing(d *mirror.Delivery) error {
	if len(d.Missing) == 0 {
		return nil
	}
	var names []string
	for _, missing := range d.Missing[:min(len(d.Missing), shownMissing)] {
		names = append(names, missing.String())
	}
	list := strings.Join(names, ", ")
	if more := len(d.Missing) - len(names); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	if u.record == nil {
		return fmt.Errorf("neither the file nor the store has %s; pull the image whole, and save it again", list)
	}
	return fmt.Errorf("neither the bundle nor the store has %s%s", list, baseRemedy)
}

// take serves an image, and sets a chart aside.
func (u *unloading) take(ctx context.Context, p *parcel) error {
	var promise mirror.Promise
	if u.record != nil {
		promise = func(d digest.Digest) (listed, partial bool) {
			if partial, listed = u.partial[store.Ref{Repo: p.Repo, Digest: d}]; !listed {
				record, _ := u.store.Record(ctx, p.Repo, d) // an unreadable one excuses nothing
				partial = record.Partial
			}
			return listed, partial
		}
	}
	delivery, err := u.mirror.Delivered(ctx, p.Digest, promise, u.sink.hold)
	if err != nil {
		return err
	}
	if err := u.checkMissing(delivery); err != nil {
		return err
	}
	if delivery.Version == "" {
		return u.unloadImage(ctx, p, delivery)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	p.delivery, u.waiting = delivery, append(u.waiting, p)
	return nil
}

func (u *unloading) unloadImage(ctx context.Context, p *parcel, delivery *mirror.Delivery) error {
	_, unknown := u.store.Manifest(ctx, p.Repo, p.Digest)
	if err := delivery.Accept(ctx, p.Repo); err != nil {
		return err
	}
	for _, name := range p.names() {
		served, changed, err := u.give(ctx, name)
		if err != nil {
			return err
		}
		if !served || naming.AttachmentTag(name.Tag) || delivery.Manifest().Subject != nil {
			continue
		}
		image := &mirror.Image{Ref: imageAt(u.mirror.Config(), name), Digest: p.Digest, Size: delivery.Size, New: changed || unknown != nil}
		if u.record == nil && len(delivery.Absent) > 0 {
			u.warn("image "+image.Ref.String(), fmt.Sprintf("only %s is here, of the %d platforms in its index",
				strings.Join(delivery.Platforms, " and "), len(delivery.Platforms)+len(delivery.Absent)))
		}
		u.image(image, u.opts.File)
	}
	return nil
}

// lose reports that p is not served, and remembers that for the charts that need it.
func (u *unloading) lose(p *parcel, err error) {
	for _, name := range p.names() {
		subject := "image " + imageAt(u.mirror.Config(), name).String()
		if p.Chart != nil || p.delivery != nil && p.delivery.Version != "" {
			subject = strings.TrimSpace("chart " + path.Base(p.Repo) + " " + naming.Version(name.Tag))
		} else if p.delivery != nil && p.delivery.Size == 0 {
			subject = strings.TrimPrefix(subject, "image ") // nothing is left to tell its kind by
		}
		u.fail(subject, err)
		u.mu.Lock()
		u.lost[p.Digest.String()], u.lost[p.Repo+":"+name.Tag] = subject, subject
		u.mu.Unlock()
	}
}

// give points a name at its manifest, unless that could move a tag back.
func (u *unloading) give(ctx context.Context, name store.Import) (served, changed bool, err error) {
	if name.Tag == "" {
		return true, false, u.store.NoteImport(ctx, name)
	}
	current, err := u.store.Resolve(ctx, name.Repo, name.Tag)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return false, false, err
	}
	last, err := u.store.LastImport(ctx, name) // with none, the tag has no time
	if errors.Is(err, store.ErrUnavailable) {
		return false, false, err
	}
	if current == name.Digest && last.MovedAt.After(name.MovedAt) {
		name.MovedAt = last.MovedAt
	} else if current != name.Digest && current != "" {
		if why, err := u.whyKeep(ctx, name, current, last); why != "" || err != nil {
			u.warn("tag "+name.Repo+":"+name.Tag, fmt.Sprintf("it stays at %s, since %s", current, why))
			return false, false, err
		}
	}
	if err := u.store.Tag(ctx, name.Repo, name.Tag, name.Digest); err != nil {
		return false, false, err
	}
	if current != name.Digest && current != "" {
		u.mu.Lock()
		u.moved = append(u.moved, MovedTag{Name: name.Repo + ":" + name.Tag, From: current, To: name.Digest})
		u.mu.Unlock()
	}
	return true, current != name.Digest, u.store.NoteImport(ctx, name)
}

// whyKeep says why a tag must not move from current, if there is a reason.
func (u *unloading) whyKeep(ctx context.Context, name store.Import, current digest.Digest, last store.Import) (string, error) {
	if chart, err := u.store.Chart(ctx, name.Repo, current); errors.Is(err, store.ErrUnavailable) {
		return "it cannot be read", err
	} else if err == nil && naming.Tag(chart.Metadata.Version) == name.Tag {
		if chart.Record.Provisional() && name.Version != "" {
			return "", nil
		}
		return "a chart's version never changes", nil
	}
	if u.opts.Force || name.MovedAt.After(last.MovedAt) {
		return "", nil
	}
	before, err := u.store.OnceTagged(ctx, name.Repo, name.Tag, name.Digest)
	if !before && last.MovedAt.IsZero() {
		return "", err
	}
	return fmt.Sprintf("the file's %s may be older; to move it, import with --force", name.Digest), err
}
