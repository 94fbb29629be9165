package auth

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/bcrypt"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config"
)

// newLookalikes returns the checker of passwords that look like tokens. Nearly all are tokens that
// were refused, so it has pauses and a queue of its own, where they hold up no other login.
func newLookalikes(key key, users map[string]config.User) *passwords {
	p := newPasswords(key, users, slog.New(slog.DiscardHandler)) // the token's refusal is logged
	p.queue.workers = semaphore.NewWeighted(1)
	p.passTime = waitAsLongAsBcrypt
	return p
}

// waitAsLongAsBcrypt does no work, and still keeps the time of an answer from telling which users exist.
func waitAsLongAsBcrypt(hash, _ []byte) {
	if cost, err := bcrypt.Cost(hash); err == nil {
		time.Sleep(cheapestBcrypt() << (cost - bcrypt.MinCost))
	}
}

// cheapestBcrypt is how long a hash of the least cost takes on this machine. Each step of cost doubles that.
var cheapestBcrypt = sync.OnceValue(func() time.Duration {
	var times [5]time.Duration
	for i := range times {
		start := time.Now()
		_, _ = bcrypt.GenerateFromPassword(nil, bcrypt.MinCost) // only its time matters
		times[i] = time.Since(start)
	}
	return slices.Min(times[:])
})
