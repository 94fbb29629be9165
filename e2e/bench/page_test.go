package bench

import (
	"fmt"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// compareFirstPages times the first page that a running daemon serves after a sync. Each figure needs a sync of
// its own, so there is one round.
func compareFirstPages(b *testing.B, small, large []*site) {
	for _, page := range []struct{ work, path string }{{"overview", "/"}, {"list of images", "/ui/images"}} {
		for _, adds := range []bool{false, true} {
			work := "first page after a sync with no change: " + page.work
			if adds {
				work = "first page after a sync that adds a tag: " + page.work
			}
			compareSizes(work, seconds, 1, func(which build) []trial {
				return []trial{small[which].firstPage(b, page.path, adds), large[which].firstPage(b, page.path, adds)}
			})
		}
	}
}

func (s *site) firstPage(b *testing.B, path string, adds bool) trial {
	return func() float64 {
		if adds {
			s.added++
			tag := fmt.Sprint("v", tagsPerRepo+s.added)
			s.up.Push("team/app0", tag, upstream.Image{Seed: tag}.Build())
			defer func() { Contains(b, s.Get("/ui/images"), tag) }()
		}
		s.up.ResetTraffic()
		s.Run("sync")
		return timed(func() { s.Get(path) })
	}
}
