package upstream

import (
	"context"
	"net/url"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/atoll/atoll/mirror/internal/upstream/cached"
)

func TestTheCallsToOneHostAreBoundedByKind(t *testing.T) {
	lookUp := func(background bool) func(*slots) takeSlot {
		return func(s *slots) takeSlot {
			return func(ctx context.Context) (func(), error) { return s.lookUp(ctx, background) }
		}
	}
	large := func(s *slots) takeSlot { return s.transfer }
	small := func(s *slots) takeSlot { return s.smallTransfer }
	for name, test := range map[string]struct {
		first, then         func(*slots) takeSlot
		wantFirst, wantThen int32
	}{
		"large downloads leave half to small ones":   {large, small, 16, 16},
		"small downloads can take all":               {small, large, 32, 0},
		"a sync's lookups leave some to clients":     {lookUp(true), lookUp(false), 32, 4},
		"downloads take nothing from other requests": {small, lookUp(false), 32, 36},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				pool := Pool{slots: cached.NewTable[string, slots](maxHosts)}
				s := pool.slotsOf(target{url: &url.URL{Scheme: "https", Host: "registry.example"}})
				first := countSlots(t.Context(), test.first(s))
				then := countSlots(t.Context(), test.then(s))
				if first != test.wantFirst || then != test.wantThen {
					t.Errorf("%d and %d calls began, want %d and %d", first, then, test.wantFirst, test.wantThen)
				}
			})
		})
	}
}

// countSlots begins more calls than any bound allows, and returns how many did not have to wait.
func countSlots(ctx context.Context, take takeSlot) int32 {
	var taken atomic.Int32
	for range 100 {
		go func() {
			if _, err := take(ctx); err == nil {
				taken.Add(1)
			}
		}()
	}
	synctest.Wait()
	return taken.Load()
}
