package sync

import (
	"sync"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

// visited collects the charts and images that a pass has come to. A nil one collects nothing.
type visited struct {
	mu     sync.Mutex
	charts []visitedChart
	images []visitedImage
}

type visitedChart struct {
	entry    *selection.Entry
	node     *graph.Node
	rendered bool
}

type visitedImage struct {
	store.NeededImage
	taken *mirror.Image // nil if it cannot be had
}

func (s *visited) addChart(c visitedChart) {
	if s != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.charts = append(s.charts, c)
	}
}

func (s *visited) addImage(image visitedImage) {
	if s != nil && image.Excuse == "" {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.images = append(s.images, image)
	}
}
