package sync

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

const (
	byImport     = "an import"
	importRemedy = "import it again, after atoll check --repair"
)

// imageAt returns the reference by which a session finds a name at Atoll.
func imageAt(cfg *config.Config, name store.Import) naming.Image {
	host, mirrored := cfg.UpstreamOf(name.Repo)
	_, path, _ := strings.Cut(name.Repo, "/")
	ref := naming.Image{Host: host, Path: path, Tag: name.Tag}
	if !mirrored || ref.Name() != name.Repo || cfg.IsAddress(host) {
		ref.Host, ref.Path = cfg.Addresses[0].Host, name.Repo
	}
	if name.Tag == "" {
		ref.Digest = name.Digest
	}
	return ref
}

// imports checks every name that an import gave.
func (w *walk) imports(ctx context.Context) {
	names, err := w.mirror.Store().Imports(ctx)
	if err != nil {
		w.fail("store", err)
	}
	w = w.withLock(nil) // which says nothing of what was imported
	forEach(names, func(name store.Import) {
		if name.Version != "" && name.Tag != "" {
			w.importedChart(ctx, mirror.ChartRef{ChartName: mirror.StoredChart(name.Repo), Version: name.Version})
		} else if err := w.importedImage(ctx, name); err != nil {
			w.fail("image "+imageAt(w.cfg, name).String(), fmt.Errorf("%w; %s", err, importRemedy), byImport)
		}
	})
}

// importedImage checks a signature as well as an image, but does not count it as one.
func (w *walk) importedImage(ctx context.Context, name store.Import) error {
	ref := imageAt(w.cfg, name)
	m, err := w.mirror.Store().Manifest(ctx, name.Repo, name.Digest)
	if naming.AttachmentTag(name.Tag) || err == nil && m.Subject != nil {
		_, err = w.session.Image(ctx, mirror.ImageRequest{Ref: ref})
	} else {
		_, err = w.takeImage(ctx, ref, "", byImport)
	}
	return err
}

// importedChart goes by the chart's record. Its dependencies have notes of their own.
func (w *walk) importedChart(ctx context.Context, ref mirror.ChartRef) {
	chart, err := w.session.Chart(ctx, ref)
	var images []store.NeededImage
	if err == nil {
		images, err = w.session.CheckServed(ctx, chart)
	}
	if err != nil {
		w.fail(chartSubject(ref), fmt.Errorf("%w; %s", err, importRemedy), byImport)
		return
	}
	errs := w.recordedImages(ctx, chart, images)
	if stored := w.importOf(ctx, ref); stored != nil && stored.Record.Chart != nil {
		lacking, err := Lacking(ctx, w.mirror.Store(), stored.Record.Chart.Dependencies)
		if err != nil {
			errs = append(errs, err)
		}
		for _, d := range lacking {
			errs = append(errs, fmt.Errorf("dependency %s %s: %w; import a bundle that has it", d.Name, d.Version, mirror.ErrMissing))
		}
	}
	for _, err := range errs {
		w.fail(chartSubject(ref), err, byImport)
	}
	if len(errs) == 0 {
		w.chart(chart, byImport)
	}
}

// importOf returns a stored chart if it was imported, and else nil.
func (w *walk) importOf(ctx context.Context, ref mirror.ChartRef) *store.Chart {
	if contents, err := w.mirror.Store().Contents(ctx, ref.Stored()); err == nil {
		if chart := contents.Chart(ref.Version); chart != nil && chart.Record.Origin == store.Imported {
			return chart
		}
	}
	return nil
}

// recordedImages checks the images that the exporter stored for a chart, with values
// that this side has never seen.
func (w *walk) recordedImages(ctx context.Context, c *mirror.Chart, images []store.NeededImage) (errs []error) {
	for _, image := range images {
		ref, err := naming.ParseImage(image.Image)
		if err == nil {
			// One that was pushed to the exporter is named by that one's address.
			if _, err := w.mirror.Store().Manifest(ctx, ref.Name(), image.Digest); errors.Is(err, store.ErrNotFound) {
				if _, err := w.mirror.Store().Manifest(ctx, ref.Path, image.Digest); err == nil {
					ref.Host = w.cfg.Addresses[0].Host
				}
			}
			_, err = w.withLock(nil).takeImage(ctx, ref, "", chartSubject(c.Ref))
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("image %s (%s, from %s): %w; %s", image.Image, image.Kind, image.From, err, importRemedy))
		}
	}
	return errs
}
