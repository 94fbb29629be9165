package auth

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/atoll/atoll/config"
)

const hashTime = 50 * time.Millisecond

// bench checks passwords in virtual time, where a hash is the password itself.
type bench struct {
	*passwords
	t      *testing.T
	logged bytes.Buffer

	mu            sync.Mutex
	compared      []string
	running, most int
}

func withPasswords(t *testing.T, test func(t *testing.T, b *bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t}
		b.passwords = newPasswords(key("key"), map[string]config.User{"ci": {Hash: "ci-pw"}, "dev": {Hash: "dev-pw"}}, slog.New(slog.NewTextHandler(&b.logged, nil)))
		b.compare = b.slowCompare
		test(t, b)
	})
}

func (b *bench) slowCompare(hash, password []byte) error {
	b.mu.Lock()
	b.running++
	b.compared, b.most = append(b.compared, string(hash)), max(b.most, b.running)
	b.mu.Unlock()
	time.Sleep(hashTime)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running--
	if !bytes.Equal(hash, password) {
		return bcrypt.ErrMismatchedHashAndPassword
	}
	return nil
}

// timed returns how long a login takes, which must end as wanted.
func (b *bench) timed(want bool, client, name, password string) time.Duration {
	b.t.Helper()
	start := time.Now()
	if got := b.check(b.t.Context(), client, name, password); got != want {
		b.t.Errorf("%s with %s from %s: got %t", name, password, client, got)
	}
	return time.Since(start)
}

func TestARightPasswordIsHashedOnceForEachClient(t *testing.T) {
	withPasswords(t, func(t *testing.T, b *bench) {
		var pulls sync.WaitGroup
		for i := range 40 {
			pulls.Go(func() { b.timed(true, fmt.Sprint(i%2), "ci", "ci-pw") })
		}
		pulls.Wait()
		if took := b.timed(true, "0", "ci", "ci-pw"); took != 0 || len(b.compared) != 2 {
			t.Errorf("took %s after %d hashes, want no time after 2", took, len(b.compared))
		}
		b.timed(false, "0", "c", "ici-pw")
	})
}

func TestFailuresSlowKnownAndUnknownNamesAlike(t *testing.T) {
	for _, name := range []string{"ci", "nobody"} {
		withPasswords(t, func(t *testing.T, b *bench) {
			var pauses []int64
			for range 7 {
				pauses = append(pauses, (b.timed(false, "a", name, "wrong") - hashTime).Milliseconds())
			}
			time.Sleep(forgetAfter)
			pauses = append(pauses, (b.timed(false, "a", name, "wrong") - hashTime).Milliseconds())
			if want := []int64{0, 250, 500, 1000, 2000, 4000, 4000, 0}; !slices.Equal(pauses, want) {
				t.Errorf("%s: paused for %v ms, want %v", name, pauses, want)
			}
			if len(slices.Compact(b.compared)) != 1 {
				t.Errorf("%s was compared with several hashes", name)
			}
		})
	}
}

func TestAnUnknownNameFailsWithAnyUsersPasswordAndIsNotLogged(t *testing.T) {
	withPasswords(t, func(t *testing.T, b *bench) {
		b.timed(false, "a", "misplaced-secret", b.decoy("misplaced-secret"))
		b.timed(false, "a", "ci", "wrong-secret")
		if log := b.logged.String(); strings.Contains(log, "secret") || !strings.Contains(log, "client=a user=ci") {
			t.Errorf("the log is:\n%s", log)
		}
	})
}

func TestTheRightPasswordWaitsOnlyOnceAndOnlyWhereTheFailuresCameFrom(t *testing.T) {
	withPasswords(t, func(t *testing.T, b *bench) {
		b.timed(true, "a", "ci", "ci-pw")
		for range 20 {
			b.timed(false, "a", "ci", "wrong")
		}
		time.Sleep(failureGap)
		got := []time.Duration{
			b.timed(true, "b", "ci", "ci-pw"), b.timed(true, "a", "dev", "dev-pw"), b.timed(true, "a", "ci", "ci-pw"), b.timed(true, "a", "ci", "ci-pw"),
		}
		if want := []time.Duration{hashTime, hashTime, longestPause, 0}; !slices.Equal(got, want) {
			t.Errorf("took %v, want %v", got, want)
		}
	})
}

func TestAFloodFromOneClientIsSpacedOutAndHardlyDelaysAnother(t *testing.T) {
	withPasswords(t, func(t *testing.T, b *bench) {
		const tries = 100
		start := time.Now()
		var flood sync.WaitGroup
		for i := range tries {
			flood.Go(func() { b.timed(false, "a", fmt.Sprint(i), "wrong") })
		}
		synctest.Wait()
		other := "b"
		for b.queue.lane(other) == b.queue.lane("a") {
			other += "b"
		}
		if took := b.timed(true, other, "ci", "ci-pw"); took > 2*hashTime {
			t.Errorf("another client waited %s", took)
		}
		b.timed(true, "a", "ci", "ci-pw")
		flood.Wait()
		if took, want := time.Since(start), tries*(hashTime+failureGap); took < want {
			t.Errorf("the flood took %s, want at least %s", took, want)
		}
	})
}

func TestManyClientsShareBoundedWorkAndMayLeaveTheQueue(t *testing.T) {
	withPasswords(t, func(t *testing.T, b *bench) {
		ctx, cancel := context.WithTimeout(t.Context(), hashTime/2)
		defer cancel()
		var flood sync.WaitGroup
		for i := range 2 * lanes {
			flood.Go(func() { b.check(ctx, fmt.Sprint(i), "ci", "wrong") })
		}
		flood.Wait()
		if workers := max(runtime.GOMAXPROCS(0)/2, 1); b.most > workers || len(b.compared) > workers {
			t.Errorf("%d hashes ran, %d at once; want at most %d", len(b.compared), b.most, workers)
		}
		time.Sleep(failureGap)
		for i := range 2 * lanes {
			if took := b.timed(true, fmt.Sprint(i), "ci", "ci-pw"); took != firstPause+hashTime {
				t.Fatalf("after leaving, a client took %s", took)
			}
		}
	})
}

func TestAClientIsAnAddressOrAnIPv6Network(t *testing.T) {
	for remote, want := range map[string]string{
		"192.0.2.1:1000": "192.0.2.1", "[::ffff:192.0.2.1]:1001": "192.0.2.1", "[2001:db8::1:2]:1000": "2001:db8::/64", "[fe80::1%eth0]:1000": "fe80::/64",
	} {
		if got := clientOf(&http.Request{RemoteAddr: remote}); got != want {
			t.Errorf("%s: got %s, want %s", remote, got, want)
		}
	}
}
