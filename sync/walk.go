package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
)

// walk goes once over what the config selects.
type walk struct {
	*collector
	mirror  *mirror.Mirror
	cfg     *config.Config
	mode    mirror.Mode
	session *mirror.Session
	lock    *lock // nil if there is none
	entries []*entry

	// getImage is the session's, unless the images are fetched on demand.
	getImage func(context.Context, mirror.ImageRequest) (*mirror.Image, error)
}

// entry is a chart that is wanted for its own sake, and so with its images.
type entry struct {
	config.Chart
	name     mirror.ChartName
	neededBy string

	// own is set for the user's own chart, which is not stored.
	own *mirror.Chart

	// byRecord lets an imported chart's record say what images it needs, in place of a render.
	byRecord bool

	selection sync.Once
	selected  []string
}

func (e *entry) rendering() mirror.Rendering {
	return mirror.Rendering{Values: e.Values, KubeVersion: e.KubeVersion}
}

func newWalk(m *mirror.Mirror, mode mirror.Mode, pins *lock, progress func(Event)) *walk {
	w := &walk{collector: newCollector(progress), mirror: m, cfg: m.Config(), mode: mode, session: m.Session(mode), lock: pins}
	w.getImage = w.session.Image
	for _, chart := range w.cfg.Charts {
		w.entries = append(w.entries, &entry{Chart: chart, name: mirror.ChartName{Repo: chart.Repo, Name: chart.Name}, neededBy: chart.Position.String()})
	}
	return w
}

// walkStore looks for all that the config selects in the store, past its caches. The caller finishes the walk.
func walkStore(ctx context.Context, m *mirror.Mirror) (*walk, error) {
	pins, err := readOptionalLock(m.Config().Lock)
	if err != nil {
		return nil, err
	}
	m.Store().Reread()
	w := newWalk(m, mirror.Local, pins, nil)
	w.all(ctx)
	return w, nil
}

func (w *walk) all(ctx context.Context) {
	var both sync.WaitGroup
	both.Go(func() { w.charts(ctx) })
	forEach(w.cfg.Images, func(image config.Image) { w.configuredImage(ctx, image) })
	both.Wait()
	if w.lock != nil {
		w.restOfLock(ctx)
	}
}

func (w *walk) finish(ctx context.Context) (*Report, error) {
	if err := w.session.Close(ctx); err != nil && ctx.Err() == nil {
		w.fail("store", err)
	}
	return w.report(), context.Cause(ctx)
}

func (w *walk) charts(ctx context.Context) {
	forEach(w.entries, func(e *entry) {
		if e.own != nil {
			w.complete(ctx, e.own, e.neededBy)
			return
		}
		forEach(w.selected(ctx, e), func(version string) {
			w.root(ctx, mirror.ChartRef{ChartName: e.name, Version: version}, e.neededBy)
		})
	})
}

// selected returns the versions that an entry asks for, and reports if it cannot.
func (w *walk) selected(ctx context.Context, e *entry) []string {
	e.selection.Do(func() {
		var err error
		if e.selected, err = w.versions(ctx, e.name, e.Versions); err != nil {
			w.fail("chart "+e.name.Name, err, e.neededBy)
		}
	})
	return e.selected
}

func (w *walk) versions(ctx context.Context, name mirror.ChartName, want config.Versions) ([]string, error) {
	if w.lock.covers(name) {
		return w.lock.chartVersions(name, want)
	}
	versions, warnings, err := w.session.Versions(ctx, name, want)
	w.warn("chart "+name.Name, warnings...)
	return versions, err
}

// versionsOrStored is versions for a caller to whom a stored match is as good.
func (w *walk) versionsOrStored(ctx context.Context, name mirror.ChartName, want config.Versions) ([]string, error) {
	versions, err := w.versions(ctx, name, want)
	if err == nil || w.lock.covers(name) {
		return versions, err
	}
	stored, _, storeErr := w.mirror.Session(mirror.Local).Versions(ctx, name, want)
	if storeErr != nil {
		return nil, err
	}
	w.warn("chart "+name.Name, fmt.Sprintf("the stored %s is used unchecked: %v", stored[0], err))
	return stored, nil
}

func (w *walk) configuredImage(ctx context.Context, image config.Image) {
	neededBy := image.Position.String()
	fail := func(ref naming.Image, err error) {
		if errors.Is(err, mirror.ErrNotUpstream) {
			err = fmt.Errorf("%w; correct the entry under images, or remove it", err)
		}
		w.fail("image "+ref.String(), err, neededBy)
	}
	refs := []naming.Image{image.Ref}
	if image.Ref.Reference() == "" {
		var err error
		if refs, err = w.matchingTags(ctx, image); err != nil {
			fail(image.Ref, err)
		}
	}
	forEach(refs, func(ref naming.Image) {
		if _, err := w.takeImage(ctx, ref, "", neededBy); err != nil {
			fail(ref, err)
		}
	})
}

func (w *walk) matchingTags(ctx context.Context, image config.Image) (refs []naming.Image, err error) {
	var tags []string
	if w.lock != nil {
		tags = w.lock.imageTags(image.Ref)
	} else if tags, err = w.session.Tags(ctx, image.Ref, ""); err != nil {
		return nil, err
	}
	for _, tag := range image.Versions.Select(tags) {
		refs = append(refs, naming.Image{Host: image.Ref.Host, Path: image.Ref.Path, Tag: tag})
	}
	switch {
	case len(refs) > 0:
		return refs, nil
	case w.lock != nil:
		return nil, notLocked{w.lock.file, "a tag that matches " + image.Versions.String()}
	case w.mode == mirror.Local:
		return nil, fmt.Errorf("no stored tag matches %s", image.Versions)
	default:
		return nil, fmt.Errorf("none of its %d tags matches %s; a tag with a suffix, such as -alpine, needs a pattern under tags", len(tags), image.Versions)
	}
}

// takeImage returns an error only if the image is not there whole. An upstream that
// fails while an earlier copy is whole is a failure of its own, and withholds no chart.
func (w *walk) takeImage(ctx context.Context, ref naming.Image, namedBy, neededBy string) (*mirror.Image, error) {
	subject := "image " + ref.String()
	request := mirror.ImageRequest{Ref: ref, NamedBy: namedBy, Progress: func(done, total int64) { w.fetching(subject, done, total) }}
	if w.lock != nil {
		var err error
		if request.Pin, err = w.lock.imageDigest(ref); err != nil {
			return nil, err
		}
	}
	image, err := w.getImage(ctx, request)
	if image.Digest == "" {
		w.gaveUp(subject)
		return nil, err
	}
	if err != nil {
		w.fail(subject, fmt.Errorf("the stored copy could not be checked: %w", err), neededBy)
	}
	for _, part := range slices.Concat([]*mirror.Image{image}, image.Bundled) {
		if err := w.checkForeign(part); err != nil {
			return nil, err
		}
		w.warn("image "+part.Ref.String(), part.Warnings...)
		w.image(part, neededBy)
		neededBy = "bundle " + ref.String()
	}
	return image, nil
}

// checkForeign warns of layers that Atoll cannot hold. To a verification they are missing.
func (w *walk) checkForeign(image *mirror.Image) error {
	if len(image.Foreign) == 0 {
		return nil
	}
	problem := fmt.Sprintf("it is incomplete offline, since clients fetch its foreign layer %s from the internet; "+
		"leave its platform out of platforms, or load that layer on the nodes", image.Foreign[0])
	if w.mode == mirror.Local {
		return errors.New(problem)
	}
	w.warn("image "+image.Ref.String(), problem)
	return nil
}
