package sync

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/sync/internal/selection"
)

// syncImageEntries syncs the images of a round, each host at the same time as the others.
func (p *pass) syncImageEntries(ctx context.Context, images []selection.Image) {
	byHost := map[string][]selection.Image{}
	for _, image := range images {
		byHost[image.Ref.Host] = append(byHost[image.Ref.Host], image)
	}
	var hosts sync.WaitGroup
	for _, ofHost := range byHost {
		hosts.Go(func() { p.syncImagesOfHost(ctx, ofHost) })
	}
	hosts.Wait()
}

// syncImagesOfHost syncs the entries of one host, whose tags all share one pool of workers. With a pool for each
// entry, a thousand goroutines would grow their stacks only to wait for the session.
func (p *pass) syncImagesOfHost(ctx context.Context, images []selection.Image) {
	work := make(chan func(), parallelItems)
	var workers sync.WaitGroup
	for range parallelItems {
		workers.Go(func() {
			for do := range work {
				do()
			}
		})
	}
	parallel.Each(parallelItems, images, func(image selection.Image) { p.queueImageEntry(ctx, image, work) })
	close(work)
	workers.Wait()
}

// queueImageEntry sends the work for each reference of an entry to the workers of its host.
func (p *pass) queueImageEntry(ctx context.Context, image selection.Image, work chan<- func()) {
	by := image.Position.String()
	if image.Need != nil {
		outcome := p.syncNeededImage(ctx, *image.Need, image.NamedBy, by)
		p.noteIfMissing(missingImage{image: outcome, by: by, file: image.Position.File})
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
