package maintain

import (
	"context"
	"errors"
	"slices"

	"github.com/opencontainers/go-digest"
	"golang.org/x/time/rate"

	"github.com/atoll/atoll/registry/store"
)

// leastScrubCost is what a small file counts as, so that the rate also bounds the files a second.
const leastScrubCost = 64 << 10

// Scrubbed is a blob that the scrub has come to.
type Scrubbed struct {
	Digest digest.Digest
	// Cost is the bytes that it counted as.
	Cost int64
	// Err says why it could not be read, if that is no sign of damage.
	Err error
}

// Scrub rehashes the blobs whose digests follow after, in order, at no more than bytesPerSecond.
// The store records the damage that it meets. done is told of each blob.
func Scrub(ctx context.Context, s *store.Store, after digest.Digest, bytesPerSecond int64, done func(Scrubbed)) error {
	limiter := rate.NewLimiter(rate.Limit(bytesPerSecond), 16*leastScrubCost)
	for d, err := range s.Blobs.All(ctx) {
		if err != nil {
			return err
		}
		if d <= after {
			continue
		}
		paced := &pacedWriter{ctx: ctx, limiter: limiter}
		failure := s.Blobs.Rehash(ctx, d, paced)
		if stopsReading(ctx, failure) {
			return failure
		} else if store.Lost(failure) {
			failure = nil
		}
		if err := paced.wait(max(0, leastScrubCost-paced.cost)); err != nil {
			return err
		}
		done(Scrubbed{Digest: d, Cost: paced.cost, Err: failure})
	}
	return nil
}

// stopsReading reports whether the failure to read one blob holds for the others too.
func stopsReading(ctx context.Context, err error) bool {
	return err != nil && (ctx.Err() != nil || errors.Is(err, store.ErrUnavailable))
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
