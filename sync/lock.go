package sync

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
)

// lock pins charts and images by digest.
type lock struct {
	file   string
	charts map[chartVersion]chartPin

	// images holds the digest for each reference as the config or a chart gives it.
	images map[naming.Image]digest.Digest
}

type chartVersion struct{ stored, version string }

type chartPin struct {
	mirror.ChartRef
	standIn bool // the digest is that of a parent's vendored copy
}

// notLocked means that the config asks for something that the lock does not pin.
type notLocked struct{ file, what string }

func (e notLocked) Error() string {
	return fmt.Sprintf("the lock %s lacks %s; run atoll lock again", e.file, e.what)
}

// covers reports whether the lock speaks for a chart. A pushed one is not its business.
func (l *lock) covers(name mirror.ChartName) bool { return l != nil && name.HasUpstream() }

// chart returns the pin of one version, which is zero if there is none.
func (l *lock) chart(name mirror.ChartName, version string) chartPin {
	if !l.covers(name) {
		return chartPin{}
	}
	return l.charts[chartVersion{name.Stored(), version}]
}

// chartVersions selects among the pinned versions. As in an index, no stand-in is among them.
func (l *lock) chartVersions(name mirror.ChartName, want config.Versions) ([]string, error) {
	var pinned []string
	stored := name.Stored()
	for key, pin := range l.charts {
		if key.stored == stored && !pin.standIn {
			pinned = append(pinned, key.version)
		}
	}
	switch versions := want.Select(pinned); {
	case len(versions) > 0:
		return versions, nil
	case len(pinned) == 0:
		return nil, notLocked{l.file, "this chart"}
	default:
		return nil, notLocked{l.file, "a version that matches " + want.String()}
	}
}

func (l *lock) imageTags(repo naming.Image) (tags []string) {
	for ref := range l.images {
		if ref.Host == repo.Host && ref.Path == repo.Path && ref.Digest == "" {
			tags = append(tags, ref.Tag)
		}
	}
	return tags
}

func (l *lock) imageDigest(ref naming.Image) (digest.Digest, error) {
	if pin, ok := l.images[ref]; ok {
		return pin, nil
	}
	return "", notLocked{l.file, "this image"}
}

// withLock returns the same walk under another lock, or under none.
func (w *walk) withLock(pins *lock) *walk {
	other := *w
	other.lock = pins
	return &other
}

// restOfLock takes what the lock pins beyond what the config led to.
func (w *walk) restOfLock(ctx context.Context) {
	forEach(slices.Collect(maps.Keys(w.lock.images)), func(ref naming.Image) {
		if !w.hasImage(ref) {
			if _, err := w.takeImage(ctx, ref, "", w.lock.file); err != nil {
				w.fail("image "+ref.String(), err, w.lock.file)
			}
		}
	})
	// The lock does not say whose images these are, so any failure withholds the charts.
	if w.failureCount() > 0 {
		return
	}
	forEach(slices.Collect(maps.Values(w.lock.charts)), func(pin chartPin) {
		if !pin.standIn && !w.hasChart(pin.ChartRef) { // a stand-in comes with its parent
			w.root(ctx, pin.ChartRef, w.lock.file)
		}
	})
}
