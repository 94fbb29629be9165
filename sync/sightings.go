package sync

import (
	"sync"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

// sightings are the charts and images that a pass has come to. A nil one notes nothing.
type sightings struct {
	mu     sync.Mutex
	charts []sightedChart
	images []sightedImage
}

type sightedChart struct {
	entry    *selection.Entry
	node     *graph.Node
	rendered bool
}

type sightedImage struct {
	store.NeededImage
	taken *mirror.Image // nil if it cannot be had
}

func (s *sightings) chart(c sightedChart) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.charts = append(s.charts, c)
	}
}

func (s *sightings) image(image sightedImage) {
	if s != nil && image.Excuse == "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.images = append(s.images, image)
	}
}
