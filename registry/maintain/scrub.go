package maintain

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"
	"golang.org/x/time/rate"

	"github.com/atoll/atoll/registry/store"
)

// leastScrubCost is what a small file counts as, so that the rate also bounds the files a second.
const leastScrubCost = 64 << 10

// Scrub rehashes the blobs whose digests follow after, in order, at no more than bytesPerSecond.
// The store records the damage that it meets. done is told of each blob, and of what it counted as.
func Scrub(ctx context.Context, s *store.Store, after digest.Digest, bytesPerSecond int64, done func(d digest.Digest, cost int64)) error {
	limiter := rate.NewLimiter(rate.Limit(bytesPerSecond), 16*leastScrubCost)
	for d, err := range s.Blobs.All(ctx) {
		if err != nil {
			return err
		}
		if d <= after {
			continue
		}
		paced := &pacedWriter{ctx: ctx, limiter: limiter}
		if err := s.Blobs.Rehash(ctx, d, paced); err != nil && !store.Lost(err) {
			return err
		}
		if err := paced.wait(max(0, leastScrubCost-paced.cost)); err != nil {
			return err
		}
		done(d, paced.cost)
	}
	return nil
}

// pacedWriter discards bytes at the limiter's rate.
type pacedWriter struct {
	ctx     context.Context
	limiter *rate.Limiter
	cost    int64
}

func (w *pacedWriter) Write(p []byte) (int, error) {
	for piece := range slices.Chunk(p, leastScrubCost) {
		if err := w.wait(int64(len(piece))); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

func (w *pacedWriter) wait(bytes int64) error {
	w.cost += bytes
	return w.limiter.WaitN(w.ctx, int(bytes))
}
