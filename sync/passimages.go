package sync

import (
	"context"
	"sync"

	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/sync/internal/selection"
)

// syncImageEntries takes the images of a round, each host beside the others.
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

// syncImagesOfHost lets the tags of all entries share their workers. With its own for each entry, a
// thousand goroutines would grow their stacks only to wait for the session.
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
