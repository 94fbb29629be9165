package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// syncNeededImage returns an image with what became of it.
func (p *pass) syncNeededImage(ctx context.Context, image store.NeededImage, namedBy string, neededBy ...string) store.NeededImage {
	var taken *mirror.Image
	image = selection.FetchImage(image, func(wanted naming.Image) (_ *mirror.Image, err error) {
		// A lock leaves out what the upstream lacks, and that is no fault for as long as it does.
		if _, unpinned := p.Lock.ImageDigest(wanted); (unpinned != nil || p.locks) && !image.Essential() {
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

// classifyGap returns what is known of a missing image. Some resolvers deny every name while the
// network is cut. So an unknown host means an absent image only if another upstream has
// answered, and if none has, what that image's upstream said earlier still holds.
func classifyGap(now, earlier *problem.Error, networkIsUp bool) *problem.Error {
	if !networkIsUp && now.Kind == problem.Temporary {
		return cmp.Or(earlier, now)
	}
	if mirror.UnknownHost(now) {
		return problem.New(problem.Absent, "%w", now)
	}
	return now
}

// queueImageEntry sends the work for each reference of an entry to the workers of its host.
func (p *pass) queueImageEntry(ctx context.Context, image selection.Image, work chan<- func()) {
	by := image.Position.String()
	if image.Need != nil {
		p.noteIfMissing(missingImage{image: p.syncNeededImage(ctx, *image.Need, image.NamedBy, by), by: by, file: image.Position.File})
		return
	}
	remedy := "correct it in the source, or leave that out with skip"
	if image.InConfig {
		remedy = "correct the entry under images, or remove it"
	}
	fail := func(ref naming.Image, err error) {
		if value := problem.Of(err); value.Kind == problem.Absent && value.Remedy == "" {
			err = value.Fix("%s", remedy)
		}
		p.Fail("image "+ref.String(), err, by)
		p.files.noteFailure(image.Position.File, fmt.Errorf("image %s: %w", ref, err))
	}
	refs, err := p.imageRefs(ctx, image)
	if err != nil {
		fail(image.Ref, err)
	}
	take := func(ref naming.Image) {
		_, err := p.syncImage(ctx, ref, image.NamedBy, by)
		if err != nil {
			fail(ref, err)
		}
		if ref != image.Ref {
			p.noteOutcome(p.session.Config().Names().Repository(ref), ref.Tag, err)
		}
	}
	for _, ref := range refs {
		work <- func() { take(ref) }
	}
}

// imageRefs returns the references that an entry stands for, newest first, or else an error.
func (p *pass) imageRefs(ctx context.Context, image selection.Image) ([]naming.Image, error) {
	var tags []string
	refs, err := p.Lock.ImageRefs(image.Image, func() (_ []string, err error) {
		tags, err = p.session.Tags(ctx, image.Ref, image.NamedBy)
		return tags, err
	})
	if len(refs) > 0 {
		return refs, nil
	}
	return nil, cmp.Or[error](err, problem.New("", "none of its %d tags matches %s", len(tags), image.Versions).
		Fix("a tag with a suffix, such as -alpine, needs a pattern under tags"))
}

// syncImage returns an error only if the image is not there complete. An upstream that fails
// while an earlier copy is complete is a failure of its own, and withholds no chart.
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
	return report.Image{Image: image.Ref.String(), Digest: image.Digest, Result: report.Result{New: image.New, Size: image.Size, Fetched: image.Fetched, Signers: image.Signers}}
}

// syncOtherPlatforms spends what can be spared on the manifests that no wanted platform needs.
// It returns the images that still lack some.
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
