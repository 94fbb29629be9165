package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// syncNeededImage syncs an image that a chart or a source needs, and returns it with its digest or its gap.
func (p *pass) syncNeededImage(ctx context.Context, image store.NeededImage, namedBy string, neededBy ...string) store.NeededImage {
	var taken *mirror.Image
	image = selection.FetchImage(image, func(wanted naming.Image) (_ *mirror.Image, err error) {
		// A lock leaves out what the upstream lacks, and that is no fault for as long as it does.
		_, unpinned := p.Lock.ImageDigest(wanted)
		if (unpinned != nil || p.locks) && !image.Essential() {
			if err := cmp.Or(p.session.Exists(ctx, wanted, namedBy), unpinned); err != nil {
				return nil, err
			}
		}
		taken, err = p.syncImage(ctx, wanted, namedBy, neededBy...)
		return taken, err
	})
	p.visited.addImage(visitedImage{image, taken})
	return image
}

// syncImage syncs one image. It returns an error only if the image is not stored complete. If the upstream fails
// while an earlier copy is complete, that is reported here, and withholds no chart.
func (p *pass) syncImage(ctx context.Context, ref naming.Image, namedBy string, neededBy ...string) (*mirror.Image, error) {
	pin, err := p.Lock.ImageDigest(ref)
	if err != nil {
		return nil, err
	}
	subject := "image " + ref.String()
	progress := func(done, total int64) { p.Fetching(subject, done, total) }
	image, err := p.session.Image(ctx, mirror.ImageRequest{Ref: ref, Pin: pin, NamedBy: namedBy, Progress: progress})
	if image == nil {
		p.EndProgress(subject)
		return nil, err
	}
	switch {
	case errors.Is(err, graph.ErrUnverified):
		p.Fail(subject, fmt.Errorf("the stored copy stays, and the upstream's is %w: %w", graph.ErrWithheld, err), neededBy...)
	case err != nil:
		p.Fail(subject, fmt.Errorf("the stored copy could not be checked: %w", err), neededBy...)
	case image.New || ref.Digest == "" && pin == "" && !p.session.Config().IsAddress(ref.Host):
		p.networkIsUp.Store(true)
	}
	for _, warning := range image.Warnings {
		p.failOrWarn(warning.Subject, warning.About(""))
	}
	p.Image(resultOf(image), neededBy...)
	for _, listed := range image.Listed {
		p.Listed(resultOf(listed), ref.String())
	}
	return image, nil
}

func resultOf(image *mirror.Image) report.Image {
	return report.Image{
		Image:  image.Ref.String(),
		Digest: image.Digest,
		Result: report.Result{New: image.New, Size: image.Size, Fetched: image.Fetched, Signers: image.Signers},
	}
}

// syncOtherPlatforms fetches the manifests that no wanted platform needs, as far as the upstreams' quotas allow. It
// returns the images that still lack some.
func (p *pass) syncOtherPlatforms(ctx context.Context) (deferred []string) {
	lacking, warnings := p.session.OtherPlatforms(ctx)
	for _, warning := range warnings {
		p.Warn(warning.Subject, warning.About(""))
	}
	for _, image := range lacking {
		deferred = append(deferred, image.String())
	}
	slices.Sort(deferred)
	return slices.Compact(deferred)
}
