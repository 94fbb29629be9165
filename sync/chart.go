package sync

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

var errWithheld = errors.New("withheld")

// root takes one version of a wanted chart, with all that it needs.
func (w *walk) root(ctx context.Context, ref mirror.ChartRef, neededBy string) {
	chart, err := w.loadChart(ctx, ref)
	if err != nil {
		w.fail(chartSubject(ref), err, neededBy)
		return
	}
	w.complete(ctx, chart, neededBy)
}

// complete gathers what root needs, and publishes it only if nothing is missing:
// a cluster that follows a range must never upgrade into missing images.
func (w *walk) complete(ctx context.Context, root *mirror.Chart, neededBy string) {
	f, errs := w.family(ctx, root, allNeeds)
	charts := f.under(root)
	images := map[*mirror.Chart][]store.NeededImage{}
	for _, c := range charts {
		var own []error
		images[c], own = w.member(ctx, c, f)
		for _, err := range own {
			if c != root {
				err = fmt.Errorf("dependency %s %s: %w", c.Ref.Name, c.Ref.Version, err)
			}
			errs = append(errs, err)
		}
	}
	if len(errs) == 0 {
		if err := w.publish(ctx, f, charts, images); err != nil {
			errs = append(errs, err)
		}
	}
	for _, err := range errs {
		if root.New && w.mode == mirror.Fetch {
			err = fmt.Errorf("%w: %w", errWithheld, err)
		}
		w.fail(chartSubject(root.Ref), err, neededBy)
	}
	if len(errs) > 0 {
		return
	}
	for _, parent := range charts {
		for _, l := range f[parent] {
			w.chart(l.chart, chartSubject(parent.Ref))
		}
	}
	if !slices.ContainsFunc(w.entries, func(e *entry) bool { return e.own == root }) {
		w.chart(root, neededBy)
	}
}

// member takes the images of one chart of a family. A dependency is never rendered
// alone, so it has none unless it is also wanted for its own sake.
func (w *walk) member(ctx context.Context, c *mirror.Chart, f family) (images []store.NeededImage, errs []error) {
	w.warn(chartSubject(c.Ref), c.Warnings...)
	var promised []store.NeededImage
	if w.mode == mirror.Local {
		var err error
		if promised, err = w.session.CheckServed(ctx, c); err != nil {
			errs = append(errs, err)
		}
	}
	for _, e := range w.entriesFor(ctx, c) {
		stored, imageErrs := w.chartImages(ctx, c, e, f.unvendored(c), promised)
		images, errs = append(images, stored...), append(errs, imageErrs...)
	}
	return images, errs
}

func (w *walk) publish(ctx context.Context, f family, charts []*mirror.Chart, images map[*mirror.Chart][]store.NeededImage) error {
	for _, c := range charts {
		warnings, err := w.session.Publish(ctx, c, mirror.Publication{Dependencies: f.dependencies(c), Images: images[c]})
		if err != nil {
			return fmt.Errorf("storing %s %s: %w", c.Ref.Name, c.Ref.Version, err)
		}
		w.warn(chartSubject(c.Ref), warnings...)
	}
	return nil
}

// entriesFor returns the entries that select c.
func (w *walk) entriesFor(ctx context.Context, c *mirror.Chart) (entries []*entry) {
	for _, e := range w.entries {
		if e.own == c || e.own == nil && e.Name == c.Ref.Name && e.name.Stored() == c.Ref.Stored() && slices.Contains(w.selected(ctx, e), c.Ref.Version) {
			entries = append(entries, e)
		}
	}
	return entries
}

// chartImages takes the images that c needs as e renders it.
func (w *walk) chartImages(ctx context.Context, c *mirror.Chart, e *entry, subcharts []*mirror.Chart, promised []store.NeededImage) (stored []store.NeededImage, errs []error) {
	if e.Images == config.ImagesNone {
		return nil, nil
	}
	if e.byRecord && len(promised) > 0 && w.importOf(ctx, c.Ref) != nil {
		return promised, w.recordedImages(ctx, c, promised)
	}
	subject := chartSubject(c.Ref)
	found, err := w.session.Discover(ctx, c, e.rendering(), subcharts)
	if err != nil {
		return nil, []error{err}
	}
	w.warn(subject, found.Warnings...)

	type outcome struct {
		ref   naming.Image
		image *mirror.Image
		err   error
	}
	outcomes := mapEach(found.Images, func(found mirror.FoundImage) (o outcome) {
		o.ref, o.err = w.upstreamImage(found.Image)
		if o.err == nil && e.excuses(o.ref, found.Kind) == "" {
			o.image, o.err = w.takeImage(ctx, o.ref, c.Ref.Repo.Host(), subject)
		}
		return o
	})
	for i, o := range outcomes {
		switch image := found.Images[i]; {
		case o.image != nil:
			stored = append(stored, store.NeededImage{Image: o.ref.String(), Kind: string(image.Kind), From: image.From, Digest: o.image.Digest})
		case o.err == nil:
		case essential(o.ref, image.Kind, promised) || errors.Is(o.err, store.ErrFull) || errors.Is(o.err, store.ErrUnavailable):
			errs = append(errs, w.missingImage(image, o.err))
		default:
			w.warn(subject, w.missingImage(image, o.err).Error())
		}
	}
	return stored, errs
}

// excuses says why e does without an image, or returns "".
func (e *entry) excuses(ref naming.Image, kind mirror.Kind) Presence {
	switch {
	case e.Skips(ref):
		return Skipped
	case kind == mirror.KindOptional && e.Images != config.ImagesAll:
		return Unneeded
	default:
		return ""
	}
}

// essential reports whether the lack of an image is an error: a pod names it, or it is
// among those promised, which a sync once stored and so are real.
func essential(ref naming.Image, kind mirror.Kind, promised []store.NeededImage) bool {
	return kind == mirror.KindPod || slices.ContainsFunc(promised, func(n store.NeededImage) bool { return n.Image == ref.String() })
}

func (w *walk) missingImage(image mirror.FoundImage, cause error) error {
	remedy := "; fix the chart's values or add it to skipImages"
	switch {
	case errors.Is(cause, store.ErrFull), errors.Is(cause, store.ErrUnavailable):
		remedy = ""
	case errors.As(cause, new(notLocked)):
		remedy = ", or add it to skipImages"
	case w.mode == mirror.Local:
		remedy = "; sync the chart with these values, or add it to skipImages"
	case mirror.Temporary(cause):
		remedy = "; to do without it, add it to skipImages"
	}
	return fmt.Errorf("image %s (%s, from %s): %w%s", image.Image, image.Kind, image.From, cause, remedy)
}

// upstreamImage reads a rendered reference. Values for an air gap often put Atoll's
// address in front of it already.
func (w *walk) upstreamImage(rendered string) (naming.Image, error) {
	ref, err := naming.ParseImage(rendered)
	if err != nil || !w.cfg.IsAddress(ref.Host) {
		return ref, err
	}
	host, mirrored := w.cfg.UpstreamOf(ref.Path)
	if !mirrored {
		return ref, nil
	}
	return naming.ParseImage(host + strings.TrimPrefix(ref.String(), ref.Host+"/"+naming.First(ref.Path)))
}
