package upstream

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/atoll/atoll/registry/parallel"
)

// outcome is how a number of calls fared at a throttle.
type outcome struct {
	refused, failed int
	took            time.Duration
}

// callThrough makes calls as a sync does, in virtual time, to a host that accepts what allow says.
func callThrough(ctx context.Context, th *throttle, calls int, allow func(call int) bool) (o outcome) {
	const latency = 40 * time.Millisecond
	var mu sync.Mutex
	all := make([]int, calls)
	for i := range all {
		all[i] = i
	}
	began := time.Now()
	parallel.Each(maxBackgroundLookups, all, func(call int) {
		err := New(Options{}).retrier().do(ctx, func() error {
			round, err := th.wait(ctx, true)
			if err != nil {
				return err
			}
			mu.Lock()
			allowed := allow(call)
			if !allowed {
				o.refused++
			}
			mu.Unlock()
			time.Sleep(latency)
			if !allowed {
				return th.refused(round, failure{}.throttled())
			}
			th.accepted(round)
			return nil
		})
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			o.failed++
		}
	})
	o.took = time.Since(began)
	return o
}

func inVirtualTime(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

func TestAThrottleFindsAHostsPaceAndKeepsToIt(t *testing.T) {
	const calls = 1000
	for _, perSecond := range []float64{0.5, 1, 5, 10, 50, 200} {
		for _, burst := range []int{1, 5, 50} {
			inVirtualTime(t, fmt.Sprint(perSecond, " a second, burst ", burst), func(t *testing.T) {
				bucket := rate.NewLimiter(rate.Limit(perSecond), burst)
				o := callThrough(t.Context(), newThrottle(defaultRetryDelay), calls, func(int) bool { return bucket.Allow() })
				ideal := time.Duration(calls / perSecond * float64(time.Second))
				if o.failed > 0 || o.refused > calls/8 || o.took > ideal*5/4+5*time.Second {
					t.Errorf("%+v, where the limit allows %s", o, ideal)
				}
			})
		}
	}
}

func TestRefusalsThatAreNotAboutThePaceCostLittleTime(t *testing.T) {
	const calls = 1000
	for name, refuses := range map[string]func(since time.Duration, random *rand.Rand, call int) bool{
		"one":           func(since time.Duration, _ *rand.Rand, call int) bool { return call == 0 && since == 0 },
		"for 3 seconds": func(since time.Duration, _ *rand.Rand, _ int) bool { return since < 3*time.Second },
		"at random":     func(_ time.Duration, random *rand.Rand, _ int) bool { return random.IntN(8) == 0 },
	} {
		inVirtualTime(t, name, func(t *testing.T) {
			began := time.Now()
			random := rand.New(rand.NewPCG(1, 2))
			o := callThrough(t.Context(), newThrottle(defaultRetryDelay), calls, func(call int) bool { return !refuses(time.Since(began), random, call) })
			if o.failed > 0 || o.took > time.Minute {
				t.Errorf("%+v", o)
			}
		})
	}
}

func TestAHostThatRefusesEveryPaceIsGivenUpOnAndNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := newThrottle(defaultRetryDelay)
		const calls = 2 * maxBackgroundLookups
		o := callThrough(t.Context(), th, calls, func(int) bool { return false })
		if o.failed != calls || o.refused > calls || o.took > 15*time.Second {
			t.Errorf("while it refuses: %+v", o)
		}
		o = callThrough(t.Context(), th, calls, func(int) bool { return true })
		if o.failed > 0 || o.took > 10*time.Second {
			t.Errorf("once it accepts: %+v", o)
		}
	})
}

func TestAClientsRequestGoesBeforeThoseOfASync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		th := newThrottle(defaultRetryDelay)
		bucket := rate.NewLimiter(1, 1)
		var syncing sync.WaitGroup
		syncing.Go(func() { callThrough(t.Context(), th, 100, func(int) bool { return bucket.Allow() }) })
		time.Sleep(30 * time.Second)
		began := time.Now()
		if _, err := th.wait(t.Context(), false); err != nil || time.Since(began) > 5*time.Second {
			t.Errorf("it waited %s (%v)", time.Since(began), err)
		}
		syncing.Wait()
	})
}
